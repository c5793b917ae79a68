package repl

import (
	"io"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/modes/repl/assist"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

func TestCompletion(t *testing.T) {
	env := &interp.Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard, Table: commands.Table()}
	address, _ := target.ParseAddress("embedded")
	err := WithAt(env, address, link.Options{}, func(r *REPL) error {
		if err := r.runEntry(t.Context(), console.Entry{Text: "subscribe orders --id worker\nconnect other"}); err != nil {
			return err
		}
		assistant := assist.New(r.Session, func(work func()) { work() })
		suggestions := func(text string) []console.Suggestion {
			return assistant.Complete(text, func() []console.Suggestion { return nil }).Suggestions
		}
		for text, want := range map[string]string{
			"unsu":                      "unsubscribe",
			"queue pur":                 "purge",
			"@ot":                       "@other",
			"send q --cou":              "--count",
			"subscribe q --ack client-": "client-individual",
			"exchange declare x fa":     "fanout",
			"send --count 2 /top":       "/topic/",
			"SUBSCRIBE ack:a":           "ack:auto",
			"@main unsubscribe w":       "worker",
			"queue purge q extra":       "",
			"nonsense x":                "",
		} {
			var got []string
			for _, suggestion := range suggestions(text) {
				got = append(got, suggestion.Text)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
		if len(suggestions("\t")) != len(suggestions("")) {
			t.Error("a pasted tab is not completed as an empty line is")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
