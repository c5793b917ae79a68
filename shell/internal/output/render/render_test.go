package render_test

import (
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestSafeEscapesWhatATerminalWouldActOn(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本":  "plain é 日本",
		"a\x1b[2Jb":   `a\x1b[2Jb`,
		"two\nlines":  `two\nlines`,
		"bad\xff":     `bad\xff`,
		"\u202eright": `\u202eright`,
	} {
		expect(t, render.Safe(text), want)
	}
}

func TestPreview(t *testing.T) {
	for body, want := range map[string]string{
		"":                 "(empty)",
		"short":            "short",
		"12345678é0":       "12345678… (11 bytes)",
		"\x00\x01\x02\x03": "(4 bytes) 00 01 02 …",
	} {
		expect(t, render.Preview([]byte(body), 9), want)
	}
}

func TestColumnsAlignByScreenWidth(t *testing.T) {
	lines := render.Columns([][]string{{"日本", "1"}, {"a", "2"}})
	expect(t, strings.Join(lines, "\n"), "日本  1\na     2")
}

func TestWrapFillsSeventyNineColumns(t *testing.T) {
	long := strings.Repeat("x", 75)
	expect(t, render.Wrap(long+" a b", "  "), "  "+long+" a\n  b")
}

func TestPrinterFormats(t *testing.T) {
	message := event.Message{N: 7, Connection: "main", Subscription: "s", Frame: frames.Frame{
		Headers: frames.Headers{{Name: "destination", Value: "/queue/a"}, {Name: "colour", Value: "red"}},
		Body:    []byte("hi\x1b"),
	}}
	tests := []struct {
		format         render.Format
		stdout, stderr string
	}{
		{render.Text, "#7 s  /queue/a  hi\\x1b  [colour:red]\nok: fine\n", "note: careful\n"},
		{render.Raw, "hi\x1b\n", "note: careful\n"},
		{
			render.JSON,
			`{"type":"message","n":7,"connection":"main","subscription":"s",` +
				`"headers":{"destination":"/queue/a","colour":"red"},"body":"hi\u001b"}` + "\n" +
				`{"type":"passed","text":"fine"}` + "\n",
			`{"type":"note","text":"careful"}` + "\n",
		},
	}
	for _, test := range tests {
		t.Run(string(test.format), func(t *testing.T) {
			var stdout, stderr strings.Builder
			p := render.NewPrinter(test.format, render.Stream{Writer: &stdout}, render.Stream{Writer: &stderr}, nil)
			p.Emit(message)
			p.Emit(event.Note{Text: "careful"})
			p.Emit(event.Passed{Text: "fine"})
			if err := p.Flush(); err != nil {
				t.Fatal(err)
			}
			expect(t, stdout.String(), test.stdout)
			expect(t, stderr.String(), test.stderr)
		})
	}
}

func TestThePromptWrapsNotesAndErrorsBetweenWords(t *testing.T) {
	var stdout, stderr strings.Builder
	p := render.NewPrinter(render.Text, render.Stream{Writer: &stdout}, render.Stream{Writer: &stderr}, nil)
	p.NarrowRemarks = true
	words := strings.Repeat("answered ", 7) + "answered"
	p.Emit(event.Note{Text: words + " again"})
	p.Emit(event.Error{Text: words + " again"})
	expect(t, stderr.String(), "note: "+words+"\n    again\nerror: "+words+"\n    again\n")
}

// retryLoop has a queue that dead-letters to the exchange that feeds it.
var retryLoop = event.Graph{
	Exchanges: []event.GraphExchange{{Name: "work", ExchangeType: broker.Topic}},
	Bindings:  []broker.Binding{{Source: "work", Key: "job.#", To: broker.KindQueue, Destination: "jobs"}},
	Queues: []event.GraphQueue{
		{Name: "jobs", Ready: broker.Counted(3), DeadLetters: &event.DeadLetters{Exchange: "work"}},
	},
}

func TestGraphDrawsACycleOnce(t *testing.T) {
	expect(t, strings.Join(render.Lines(retryLoop), "\n"), `work (topic)
└─ job.# → [jobs] 3 ready
   └┄ dead letters → work (topic) ↑ see above`)
}

func TestMermaidEscapesLabels(t *testing.T) {
	expect(t, render.Mermaid(retryLoop), `flowchart LR
  n0{{"work (topic)"}}
  n1["jobs<br>3 ready"]
  n0 -->|"job.#35;"| n1
  n1 -.->|"dead letters"| n0
  classDef private stroke-dasharray: 5 3
`)
}

func TestAnEventWithNoFieldsIsValidJSON(t *testing.T) {
	expect(t, string(render.JSONOf(event.Narration{})), `{"type":"narration"}`+"\n")
}

func TestNamesThatReadAsNumbersAreSortedAsText(t *testing.T) {
	rows := []event.Event{event.User{Name: "nan"}, event.User{Name: "inf"}, event.User{Name: "zoe"}, event.User{Name: "ann"}}
	if err := render.SortRows(rows, "name"); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, row := range rows {
		names = append(names, row.(event.User).Name)
	}
	expect(t, strings.Join(names, " "), "ann inf nan zoe")
}
