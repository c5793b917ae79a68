package suite

import (
	"context"
	"slices"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/coverage"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// Check parses the scripts, and runs none.
func (s *Suite) Check(ctx context.Context, paths []string) error {
	return s.run(ctx, paths, func(_ context.Context, _ *interp.Script, t *result) { t.Outcome = "checked" })
}

// Test runs the scripts on the broker that the user has named. strict makes a warning a failure.
func (s *Suite) Test(ctx context.Context, paths []string, strict bool) error {
	address, err := s.Env.Address(ctx)
	if err != nil {
		return err
	}
	if s.Definitions != "" && address.Protocol != target.Embedded {
		return fail.Usage("--definitions starts an engine, so it cannot go with a live broker")
	}
	if err := s.awaitBroker(ctx, address); err != nil {
		return err
	}
	s.ranOn = address.Description()
	if s.Coverage {
		s.meter = &coverage.Meter{}
	}
	return s.run(ctx, paths, func(ctx context.Context, script *interp.Script, t *result) {
		s.test(ctx, address, script, t, strict)
	})
}

func (s *Suite) test(ctx context.Context, address target.Address, script *interp.Script, t *result, strict bool) {
	j := s.newJudge(t)
	var running syntax.Pos
	firstWarning := map[*result]syntax.Pos{}
	warnings := interp.Hooks{
		Before: func(st *interp.Step, _ *link.Conn) { running = st.Pos },
		OnEvent: func(e event.Event) {
			if note, ok := e.(event.Note); ok && note.Warning {
				warned := j.current()
				if len(warned.Warnings) == 0 {
					firstWarning[warned] = running
				}
				warned.Warnings = append(warned.Warnings, running.String()+": "+note.Text)
			}
		},
		// Only the last try of a retry counts.
		OnTry: func(*interp.Step) (forget func()) {
			warned := j.current()
			before := len(warned.Warnings)
			return func() { warned.Warnings = warned.Warnings[:before] }
		},
	}
	j.check = func(t *result) error {
		if !strict || len(t.Warnings) == 0 {
			return nil
		}
		got := wording.Count(len(t.Warnings), "warning")
		return fail.At(firstWarning[t], &fail.Unmet{Want: "no warning, because of --strict", Got: got})
	}
	prepare := func(run *interp.Session) { run.Observe(warnings) }
	conclude := func(run *interp.Session) error { return ensureConnected(ctx, run) }

	t.Outcome = "passed"
	t.onlySomeTests = !s.wantsFile(t.File)
	err := s.runScript(ctx, address, script, j, prepare, conclude)
	t.tests = j.tests
	if err == nil {
		err = j.check(t)
	}
	if err != nil && !fail.Is[fail.Reported](err) { // Otherwise a test has it.
		t.fail(err)
	}
}

// ensureConnected keeps a script from passing without ever having reached its broker.
func ensureConnected(ctx context.Context, s *interp.Session) error {
	if slices.ContainsFunc(s.Hub.Conns(), (*link.Conn).WasOpened) {
		return nil
	}
	return s.Hub.Current.Open(ctx)
}
