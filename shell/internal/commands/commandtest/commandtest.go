// Package commandtest runs steps on the embedded engine, for the tests of the packages behind the commands.
package commandtest

import (
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// Shell is a session on an engine of its own.
type Shell struct {
	*interp.Session
	// Events holds what the latest Run or Try emitted.
	Events []event.Event

	t *testing.T
}

// With starts a shell, runs the set-up script in it, calls test, and closes the shell.
func With(t *testing.T, setUp string, test func(*Shell)) {
	t.Helper()
	address, err := target.ParseAddress("embedded")
	if err != nil {
		t.Fatal(err)
	}
	sh := &Shell{t: t}
	env := &interp.Env{Table: commands.Table()}
	err = env.WithSessionAt(address, link.Options{}, recorder{sh}, func(s *interp.Session) error {
		sh.Session = s
		sh.Run(setUp)
		test(sh)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Try runs a script, and returns the error of the first step that fails.
func (sh *Shell) Try(text string) error {
	sh.t.Helper()
	script, err := sh.Env.Table.NewLoader().Read(strings.NewReader(text), "test", "")
	if err != nil {
		sh.t.Fatal(err)
	}
	sh.Events = nil
	return sh.RunFile(sh.t.Context(), script)
}

// Run runs a script, and ends the test if a step fails.
func (sh *Shell) Run(text string) {
	sh.t.Helper()
	if err := sh.Try(text); err != nil {
		sh.t.Fatal(err)
	}
}

type recorder struct{ shell *Shell }

func (r recorder) Emit(e event.Event) { r.shell.Events = append(r.shell.Events, e) }

func (recorder) Flush() error { return nil }
