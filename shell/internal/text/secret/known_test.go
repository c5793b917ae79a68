package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/text/secret"
)

func TestAKnownValueIsMaskedInEveryForm(t *testing.T) {
	var m secret.Masker
	m.Learn(`p@ss "w<rd"`)
	m.Learn("Bearer eyJhbGciOiJIUzI1NiJ9")
	m.Learn("chalk")
	m.Learn("guest")
	m.Learn("abc")
	m.LearnLogin("billing", "billing")
	for text, want := range map[string]string{
		`got p@ss "w<rd" back`:           "got *** back",
		`"p@ss \"w<rd\""`:                `"***"`,
		`{"a":"p@ss \"w\u003crd\""}`:     `{"a":"***"}`,
		"?p=p%40ss+%22w%3Crd%22":         "?p=***",
		"no user eyJhbGciOiJIUzI1NiJ9":   "no user ***",
		"x:eyJhbGci… (20 bytes)":         "x:***… (20 bytes)",
		"differs at …IUzI1NiJ9 end":      "differs at …*** end",
		"chalk on a chalkboard":          "*** on a chalkboard",
		`"a\nchalk\u003cchalk\x00chalk"`: `"a\n***\u003c***\x00***"`,
		"?p=a%20chalk":                   "?p=a%20***",
		"ff 63 68 61 6c 6b 00":           "ff *** 00",
		"ff 63 68 61 …":                  "ff *** …",
		"guest billing abc":              "guest billing abc",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTheFirstAndTheLatestSecretsOutlastAFloodOfOthers(t *testing.T) {
	var m secret.Masker
	for i := range 5000 {
		m.Learn(fmt.Sprintf("token-%04d", i))
	}
	if got := m.Text("token-0000 token-4999"); got != "*** ***" {
		t.Error(got)
	}
}

func TestNothingThatWithoutWouldMaskIsPlain(t *testing.T) {
	type inner struct{ Text string }
	type record struct {
		inner
		Lines []string
		More  any
	}
	var m secret.Masker
	m.Learn("known1")
	for _, value := range []any{
		record{inner: inner{"known1"}},
		record{Lines: []string{"", "amqp://u:hunter2@h"}},
		record{More: "known1"},
		&inner{"known1"},
		[]byte("known1"),
		map[string]string{"a": "known1"},
		frames.Headers{{Name: "passcode", Value: "hunter2"}},
		broker.Table{{Name: "password"}},
	} {
		if m.IsPlain(value) {
			t.Errorf("%+v is plain", value)
		}
	}
	var ordinary any = record{inner: inner{"sent"}, Lines: []string{"q"}}
	if !m.IsPlain(ordinary) || testing.AllocsPerRun(10, func() { m.IsPlain(ordinary) }) > 0 {
		t.Errorf("%+v is not found plain without a copy", ordinary)
	}
}

func TestWithoutMasksACopyAtAnyDepth(t *testing.T) {
	type inner struct{ Text string }
	type record struct {
		inner
		Headers broker.Table
		Body    []byte
		Next    *record
		Groups  map[string][]any
	}
	login := broker.Table{{Name: "password", Value: broker.String("hunter2")}}
	next := &record{inner: inner{"known1"}, Body: []byte("amqp://u:hunter2@h")}
	original := record{
		Headers: broker.Table{{Name: "hops", Value: broker.Array{login}}}, Next: next, Groups: map[string][]any{"a": {"known1"}},
	}
	describe := func(r record) string { return fmt.Sprint(r.Headers, r.Next.Text, string(r.Next.Body), r.Groups) }
	var m secret.Masker
	m.Learn("known1")
	before := describe(original)
	if got := describe(secret.Without(&m, original)); strings.Count(got, secret.Mask) != 4 {
		t.Error(got)
	}
	if describe(original) != before {
		t.Error("the original was changed")
	}
}
