package assist_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/modes/repl/assist"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

// prompt is a shell with an assistant.
type prompt struct {
	*commandtest.Shell
	*assist.Assistant
	t *testing.T
}

func withPrompt(t *testing.T, setUp string, test func(prompt)) {
	t.Helper()
	commandtest.With(t, "", func(sh *commandtest.Shell) {
		p := prompt{sh, assist.New(sh.Session, func(work func()) { work() }).Patient(), t}
		defer p.Close()
		p.run(setUp)
		test(p)
	})
}

func (p prompt) run(steps string) {
	p.t.Helper()
	p.Run(steps)
	p.Expire()
}

func (p prompt) tab(text string) editor.Completion {
	return p.Complete(text, func() []editor.Suggestion { return nil })
}

// offers checks the suggestions for each text, which are joined by spaces.
func (p prompt) offers(wanted map[string]string) {
	p.t.Helper()
	for text, want := range wanted {
		var got []string
		for _, s := range p.tab(text).Suggestions {
			got = append(got, s.Text)
		}
		if strings.Join(got, " ") != want {
			p.t.Errorf("Tab after %q offers %q, want %q", text, got, want)
		}
	}
}

func (p prompt) previews(wanted map[string]string) {
	p.t.Helper()
	for text, want := range wanted {
		if got := p.Preview(p.t.Context(), text); got != want {
			p.t.Errorf("the preview of %q is %q, want %q", text, got, want)
		}
	}
}
