package syntax_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/shell/internal/lang/syntax"
)

// meaning gives each step's words, or its headers and body, with | between them.
func meaning(steps []syntax.Step) (all []string) {
	for _, step := range steps {
		var words []string
		for _, word := range step.Words {
			words = append(words, word.String())
		}
		if f := step.Frame; f != nil {
			words = append(words, string(f.Command))
			for _, h := range f.Headers {
				words = append(words, h.Name.String()+":"+h.Value.String())
			}
			words = append(words, f.Body.String())
		}
		all = append(all, strings.Join(words, "|"))
	}
	return all
}

func TestAStepGoesOnWhileABracketOrQuoteIsOpen(t *testing.T) {
	for script, want := range map[string][]string{
		"send q {\n  \"id\": 42\n}\nack":                     {"send|q|{\n  \"id\": 42\n}", "ack"},
		"  send q [\r\n    1,\r\n\r\n    true\r\n  ] -H a:b": {"send|q|[\n  1,\n\n  true\n]|-H|a:b"},
		"send q {\n id: ${n}\n} -H a:=[\n1] x":               {"send|q|{\n id: ${n}\n}|-H|a:=[\n1]|x"},
		"expect message --json a={\n\"b\": \"}\"\n} x":       {"expect|message|--json|a={\n\"b\": \"}\"\n}|x"},
		"expect message --json=a=[\n\"b\"]":                  {"expect|message|--json=a=[\n\"b\"]"},
		"echo 'a \n# b\n' \"c\n${d}\" $'e\n\\t'":             {"echo|a \n# b\n|c\n${d}|e\n\t"},
		"SEND a:b -- {\n \"c\": 1\n} ^@\nack":                {"SEND|a:b|{\n \"c\": 1\n}", "ack"},
		"SEND a:'b\nc' d:e -- it's":                          {"SEND|a:b\nc|d:e|it's"},
		// These are broken on purpose.
		"send q {\"a\":":                             {`send|q|{"a":`},
		"send q {\"a\": \n\n# why\nsend q }":         {`send|q|{"a":`, "send|q|}"},
		"send q [1,\n@b ack\nsend q {\"a\nend":       {"send|q|[1,", "ack", `send|q|{"a`, "end"},
		"SEND a:b -- {\nSEND a:b -- }":               {"SEND|a:b|{", "SEND|a:b|}"},
		"expect message --json a=[\nack":             {"expect|message|--json|a=[", "ack"},
		"expect message --json a=[ --within 1s\nack": {"expect|message|--json|a=[|--within|1s", "ack"},
	} {
		steps, err := syntax.Parse(strings.NewReader(script), "f")
		if got := meaning(steps); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", script, got, err, want)
		}
	}
}

// The place of each mistake is written as ‸.
func TestAMistakeHasItsPlace(t *testing.T) {
	for marked, want := range map[string]string{
		"SEND\ndestination:q\n  ‸priority 5\n\nhi\n^@": "not a name:value header",
		"SEND\na: b‸${c\n":                             "starts a variable",
		"SEND\n\nhi\nthere ‸${\n^@":                    "starts a variable",
		"SEND\n\nhi‸^@ there":                          "text follows it",
		"ack\nSEND a:b ‸hello":                         "the body follows --",
		"SEND a:b ‸{":                                  "the body follows --",
		"echo don‸'t\necho won't":                      "a ' is never closed",
		"echo ‸\"a\nsend q b\"":                        `a " is never closed`,
		"echo ‸'a\nbind x q\n# don't":                  "a ' is never closed",
		"echo 'a\nb' ‸'c\nset d 'e'":                   "a ' is never closed",
		"send q {\n \"a\": ‸\"b,\n \"c\": 1\n}":        `a " of this JSON`,
		"send q ‸{\n \"a\": [1]\nsend q }":             "a bracket of this JSON",
		"send q {\n} ‸“a”":                             "curly quote",
		"echo $'a‸\\q'":                                "a backslash must start",
	} {
		before, after, _ := strings.Cut(marked, "‸")
		_, err := syntax.Parse(strings.NewReader(before+after), "")
		inScript, _ := errors.AsType[*syntax.Error](err)
		for _, got := range []*syntax.Error{inScript, syntax.Parser{}.Draft(before + after).Mistake} {
			if got == nil || !strings.Contains(got.Error(), want) || got.Offset != len(before) || got.Pos.Line != 1+strings.Count(before, "\n") {
				t.Errorf("%q: got %#v, want %s", marked, got, want)
			}
		}
	}
}

func TestThePromptNeverSendsHalfAValue(t *testing.T) {
	if d := (syntax.Parser{}).Draft("send q {\nid"); len(d.Steps) > 0 || d.Mistake == nil {
		t.Errorf("got %+v", d)
	}
}

func TestADraftSaysWhatItAwaits(t *testing.T) {
	for text, want := range map[string]syntax.Awaited{
		"": syntax.Nothing, "send q {}": syntax.Nothing, "SUBSCRIBE\nid:1\n": syntax.Nothing,
		"send q {": syntax.Bracket, "send q {\n": syntax.Bracket, "send q -H a:=[1,": syntax.Bracket, "SEND a:b -- [": syntax.Bracket,
		"echo 'a": syntax.ClosingQuote, `send q {"a`: syntax.ClosingQuote,
		"SEND": syntax.Header, ">>> SEND\na:b": syntax.Header, "SEND\na:b\n": syntax.Body,
	} {
		d := syntax.Parser{}.Draft(text)
		if d.Awaits != want || d.Mistake != nil || d.FromLog != strings.HasPrefix(text, ">>>") ||
			(d.Verb == "SEND") != (want == syntax.Header || want == syntax.Body) {
			t.Errorf("%q: got %+v, want %v", text, d, want)
		}
	}
}

func TestSpans(t *testing.T) {
	names := strings.Fields("command verb flag header quoted variable key string literal comment connection end")
	for text, want := range map[string]string{
		`defer @a send q "b ${c}" --count=2 -H d:=1`: `command(defer) connection(@a) command(send) quoted("b ) variable(${c}) quoted(") ` +
			`flag(--count) flag(-H) header(d) literal(1)`,
		"# a\nsend q {\n \"b\": [null, \"${c}d":  `comment(# a) command(send) key("b") literal(null) string(") variable(${c}) string(d)`,
		"SEND\n wrong\n a: ${b}\n\n{\"c\": 1}^@": `verb(SEND) header(a) variable(${b}) key("c") literal(1) end(^@)`,
		"SEND a:'b' -- [2]\x00ack":               "verb(SEND) header(a) quoted('b') literal(2) end(\x00) command(ack)",
	} {
		var got []string
		for _, s := range (syntax.Parser{}).Draft(text).Spans {
			got = append(got, fmt.Sprintf("%s(%s)", names[s.Kind], text[s.Start:s.End]))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

type failer interface{ Fatalf(string, ...any) }

// checkDraft compares the draft of a text with what the line parser makes of it.
func checkDraft(t failer, text string) {
	d := syntax.Parser{}.Draft(text)
	var lines syntax.Parser
	var want []syntax.Step
	var mistake *syntax.Error
	for line := range strings.SplitSeq(text, "\n") {
		steps, err := lines.Line(line)
		want = append(want, steps...)
		if errors.As(err, &mistake) {
			break
		}
	}
	if !reflect.DeepEqual(d.Steps, want) || !reflect.DeepEqual(d.Mistake, mistake) {
		t.Fatalf("%q: the draft has %+v and %v, the lines %+v and %v", text, d.Steps, d.Mistake, want, mistake)
	}
	if mistake == nil && lines.Open() != (d.Awaits != syntax.Nothing) || mistake != nil && (mistake.Offset < 0 || mistake.Offset > len(text)) {
		t.Fatalf("%q: it awaits %v, with the mistake %#v", text, d.Awaits, mistake)
	}
	end := 0
	for _, s := range d.Spans {
		if s.Start < end || s.End <= s.Start || s.End > len(text) || strings.Contains(text[s.Start:s.End], "\n") {
			t.Fatalf("%q: the span %v is out of place in %v", text, s, d.Spans)
		}
		end = s.End
	}
	for _, step := range d.Steps {
		if step.Start < 0 || step.End <= step.Start || step.End > len(text) {
			t.Fatalf("%q: a step lies from %d to %d", text, step.Start, step.End)
		}
	}
}

var pieces = rapid.SampledFrom([]string{
	"\n", "\n", "\n", " ", " ", "\r\n", "  ", "send q ", "echo ", "SEND", "SEND a:b -- ", "SUBSCRIBE\n", ">>> SEND\n", "defer ", "@a ",
	"{", "}", "[", "]", `"`, "'", "$'", `\`, `"a": `, "1", ",", "a:b", ":=", " --json a=", " -H ", "--", "${v}", "${", "$${",
	"#", "^@", "\x00", "é", "“", "\xff", "x",
})

func TestEveryPrefixOfATextIsDraftedAsItsLinesAreParsed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, written := range rapid.SliceOfN(rapid.SliceOfN(pieces, 3, 25), 5, 5).Draw(t, "texts") {
			text := strings.Join(written, "")
			for n := range len(text) + 1 {
				checkDraft(t, text[:n])
			}
		}
	})
}

func TestADraftGoesOnFromAParserWithoutChangingIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			first := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "first"), "")
			second := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "second"), "")
			begun, untouched := syntax.Parser{}.Draft(first), syntax.Parser{}.Draft(first)
			got := slices.Concat(begun.Steps, begun.After.Draft(second).Steps)
			if !reflect.DeepEqual(begun, untouched) {
				t.Fatalf("drafting %q changed the parser of %q", second, first)
			}
			if want := (syntax.Parser{}).Draft(first + "\n" + second).Steps; begun.Mistake == nil && !slices.Equal(meaning(got), meaning(want)) {
				t.Fatalf("%q then %q: got %q, want %q", first, second, meaning(got), meaning(want))
			}
		}
	})
}

// History and save keep a step's text.
func TestTheTextOfAStepReadsBackAsThatStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := strings.Join(rapid.SliceOfN(pieces, 1, 15).Draw(t, "text"), "")
			for _, step := range (syntax.Parser{}).Draft("  send q " + text).Steps {
				again := syntax.Parser{}.Draft(step.Text).Steps
				if !strings.Contains(text, "\x00") && !slices.Equal(meaning(again), meaning([]syntax.Step{step})) {
					t.Fatalf("%q reads back as %q", step.Text, meaning(again))
				}
			}
		}
	})
}

func FuzzDraft(f *testing.F) {
	f.Add("@a SEND\n x:${y}\n\n {\"a\": 1}\n^@\nsend a {\n\"b\": \"${c}\"} -H d:=[\n1] 'e\nf'\nSEND a:b -- [\n]\x00>>> SEND\na:b\n\nc\n")
	f.Fuzz(func(t *testing.T, text string) { checkDraft(t, text) })
}

func BenchmarkDraft(b *testing.B) {
	for _, lines := range []int{1000, 10_000} {
		body := "{\n" + strings.Repeat(`  "name": ["some text", 12345, true],`+"\n", lines)
		for name, text := range map[string]string{"command": "send q " + body, "frame": "SEND\ndestination:q\n\n" + body} {
			b.Run(fmt.Sprint(name, lines), func(b *testing.B) {
				for b.Loop() {
					syntax.Parser{}.Draft(text)
				}
			})
		}
	}
}
