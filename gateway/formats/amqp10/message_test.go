package amqp10_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	. "stompsh/gateway/formats/amqp10"
)

func exampleSections() Sections {
	return Sections{
		Properties: &Properties{
			UUID{1}, []byte("guest"), "to", "subject", "reply", Ulong(7), "text/plain", "gzip", Some[int64](2), Some[int64](0),
			"group", Some[uint32](0), "reply-group",
		},
		Application: Map{{String("n"), Int(1)}},
		Body:        AppendData(AppendData(nil, []byte("one ")), []byte("two")),
		BodyKind:    DescribesData,
		Footer:      AppendSection(nil, DescribesFooter, Map{{Symbol("x-sum"), Uint(9)}}),
	}
}

func TestAMessageComesBackWhole(t *testing.T) {
	sections := exampleSections()
	want := Message{
		Header:      Header{true, Some[uint8](4), Some[uint32](0), true, 3},
		Annotations: Map{{Symbol("x-k"), String("v")}},
		Bare:        sections.Append(nil),
	}
	got, err := ParseMessage(want.Append(nil))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v: %v", got, err)
	}
	parsed, err := ParseSections(got.Bare)
	if err != nil || !reflect.DeepEqual(parsed, sections) {
		t.Fatalf("got %+v: %v", parsed, err)
	}
	if data := parsed.Data(); string(data) != "one two" || !bytes.Equal(got.Bare, want.Bare) {
		t.Errorf("the data is %q, and the bare message then % x", data, got.Bare)
	}
}

func TestBareBytesAreKeptHoweverTheyAreWritten(t *testing.T) {
	const bare = "\x00\xa3\x14amqp:properties:list\xd0\x00\x00\x00\x06\x00\x00\x00\x02\x40\x40" + "\x00\x53\x77\x70\x00\x00\x00\x01"
	forOneHop := AppendSection(nil, DescribesDeliveryAnnotations, Map{{Symbol("x-hop"), Int(1)}})
	m, err := ParseMessage(append(forOneHop, bare...))
	if got := m.Append(nil); err != nil || string(got) != bare {
		t.Fatalf("got % x: %v", got, err)
	}
	sections, _ := ParseSections(m.Bare)
	if values, err := SectionValues(sections.Body); err != nil || !reflect.DeepEqual(values, []Value{Uint(1)}) {
		t.Errorf("the body is %v: %v", values, err)
	}
}

func TestBadSectionsAreNamed(t *testing.T) {
	value := AppendSection(nil, DescribesValue, nil)
	for want, bare := range map[string][]byte{
		"amqp-value cannot follow amqp-value":  append(bytes.Clone(value), value...),
		"amqp-value cannot follow data":        append(AppendData(nil, nil), value...),
		"properties cannot follow amqp-value":  AppendSection(bytes.Clone(value), DescribesProperties, List{}),
		"open is no section":                   AppendSection(nil, DescribesOpen, List{}),
		"a data section must be binary":        AppendSection(nil, DescribesData, String("a")),
		"application-properties must be a map": AppendSection(nil, DescribesApplicationProperties, List{}),
		"cut short":                            value[:3],
	} {
		if _, err := ParseSections(bare); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzMessage(f *testing.F) {
	sections := exampleSections()
	f.Add((&Message{Header{Durable: true}, Map{{Symbol("x-k"), List{Int(1)}}}, sections.Append(nil)}).Append(nil))
	f.Add(AppendSection(nil, DescribesSequence, List{nil}))
	f.Fuzz(func(t *testing.T, p []byte) {
		m, err := ParseMessage(p)
		if err != nil {
			return
		}
		again, err := ParseMessage(m.Append(nil))
		if err != nil || !bytes.HasSuffix(p, again.Bare) || len(again.Bare) != len(m.Bare) {
			t.Fatalf("% x came back as % x: %v", m.Bare, again.Bare, err)
		}
		if s, err := ParseSections(m.Bare); err == nil {
			_, _ = SectionValues(s.Body) // It may fail, but not panic.
			if len(s.Data()) > len(s.Body) {
				t.Fatal("the data is longer than its sections")
			}
		}
	})
}
