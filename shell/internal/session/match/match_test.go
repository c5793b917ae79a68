package match_test

import (
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/match"
)

func parse(t *testing.T, flags string) *match.Filter {
	t.Helper()
	var words []syntax.Word
	for _, word := range strings.Fields(flags) {
		words = append(words, syntax.Plain(word))
	}
	spec := params.Spec{Name: "test", Flags: match.Flags}
	call, err := spec.Bind(words, false)
	if err != nil {
		t.Fatal(err)
	}
	args, err := call.Expand(nil)
	if err != nil {
		t.Fatal(err)
	}
	return match.Parse(args, body.Codec{})
}

func TestMismatch(t *testing.T) {
	const body = `{"id":9007199254740993,"n":5,"s":"5","o":{"a":1,"b":2}}`
	m := event.Message{Frame: frames.Frame{Body: []byte(body), Headers: frames.Headers{
		{Name: "type", Value: "order"},
		{Name: "correlation-id", Value: "request-1-abcdefg234"},
	}}}
	for flags, want := range map[string]string{
		"":                            "",
		"--body " + body:              "",
		"--body other":                "body " + body,
		"--match 9007":                "",
		"--match ^9007":               "body " + body,
		"-H type:order":               "",
		"-H type:refund -H rush:yes":  "header type:order and no header rush",
		"-H correlation-id:request-1": "",
		"--json n=50e-1":              "",
		"--json n=-5":                 "JSON n=5",
		"--json s=5":                  "",
		"--json s:=5":                 `JSON s="5"`,
		"--json id=9007199254740992":  "JSON id=9007199254740993",
		`--json o={"b":2,"a":1}`:      "",
		"--json none=1":               "no JSON at none in body " + body,
	} {
		if got, _ := parse(t, flags).Mismatch(m); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestADifferenceShowsAllOfTheWantedValue(t *testing.T) {
	m := event.Message{Frame: frames.Frame{Body: []byte(`{"id":1,"a:b":1}`), Headers: frames.Headers{{Name: "type", Value: "a:b"}}}}
	for flags, want := range map[string]string{
		`--body {"id":2}`: `.json.id is 1, not 2; .json."a:b" is 1, and should not be there`,
		"--json id=2":     "JSON id=1, not 2",
		"--json a:b=2":    "JSON a:b=1, not 2",
		"-H type:a:c":     "header type:a:b, not a:c",
		"-H rush:yes":     "no header rush, not header rush:yes",
	} {
		if got := strings.Join(parse(t, flags).Differences(m), "; "); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestConditionsEndASentence(t *testing.T) {
	const want = " with body ping and header a:b"
	if got := parse(t, "-H a:b --body ping").String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONAtNeedsAWholeDocument(t *testing.T) {
	if found := match.JSONAt([]byte(`{"id":1} and more`), "id"); found.Exists() {
		t.Errorf("found %s", found.Raw)
	}
}
