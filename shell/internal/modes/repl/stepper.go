package repl

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/shell/internal/board"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

var stepperWords = []editor.Suggestion{
	{Text: "next", Description: "Run the script's next step"},
	{Text: "skip", Description: "Pass over it"},
	{Text: "back", Description: "Undo the step before"},
	{Text: "continue", Description: "Run the rest without pausing"},
}

// stepper is run --step.
type stepper struct {
	*REPL
	// running is true after continue.
	running bool
	// failure is the first that would have ended a script run without pauses.
	failure error
	// failedAt is the place in done of the step that gave failure.
	failedAt int
	// done holds the scripts' own steps so far, with nil for one that was skipped.
	done []*interp.Step
	// depth counts the loops that are running.
	depth int
}

// errBack ends a pause, to undo a step.
var errBack = errors.New("back")

// playScript runs the top-level steps of a script, with a pause before each. Only between these does back work.
func (s *stepper) playScript(ctx context.Context, steps []interp.Step) error {
	earlier := len(s.done) // the steps of the scripts before this one
	for len(s.done) < earlier+len(steps) {
		at := len(s.done) - earlier
		ran, err := s.advance(ctx, steps[at:])
		switch {
		case errors.Is(err, errBack):
			s.done = s.done[:max(earlier, len(s.done)-1)]
			if s.failedAt >= len(s.done) {
				s.failure = nil
			}
			err = board.Carry(s.Session, func() error { return s.replay(ctx, earlier) })
		case ran:
			s.done = append(s.done, &steps[at])
		default:
			s.done = append(s.done, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replay makes a new engine that has seen only the steps that are done. Those that failed then fail again.
// The first so many are of earlier scripts, whose deferred steps have had their turn.
func (s *stepper) replay(ctx context.Context, earlier int) error {
	s.ForgetDeferred()
	if err := s.Reopen(s.Hub.Conns()[0].Target.Address, link.Options{Scripted: true, Interactive: true}); err != nil {
		return err
	}
	save.Keep(s.Session, true)
	s.RunPass = nil
	defer func() { s.RunPass = s.advanceThrough }()
	return s.Silently(func() error {
		for i, st := range s.done {
			switch {
			case st == nil:
			case st.Later != nil && i >= earlier, st.Later == nil && !st.Has(interp.WritesFile|interp.NeedsConsole):
				_ = s.RunStep(ctx, st)
			}
		}
		return context.Cause(ctx)
	})
}

// canGoBack is false where starting again would not undo everything, or would cut others off.
func (s *stepper) canGoBack() bool {
	lasts := func(c *link.Conn) bool { return c.Target.Can(target.Lasting) }
	return s.depth == 0 && !s.HasReached() && !s.Hub.Outside().Monitor().Watching() && !slices.ContainsFunc(s.Hub.Conns(), lasts)
}

// StepThrough runs scripts, and pauses at the prompt before each step. A step that fails is
// printed and does not end the run, but the first such failure gives the exit status.
func (r *REPL) StepThrough(ctx context.Context, scripts []*interp.Script) error {
	s := &stepper{REPL: r}
	s.Emit(event.Cue{Text: "Enter runs the next step. Also: skip, back, continue, or any command"})
	s.RunPass = s.advanceThrough
	for _, loaded := range scripts {
		err := s.AsFile(ctx, func() error { return s.playScript(ctx, loaded.Steps) })
		if errors.Is(err, fail.ErrExit) {
			return s.failure
		}
		if err != nil {
			return err
		}
		s.Emit(narration(loaded.Closing))
	}
	s.RunPass = nil
	if s.running {
		return s.failure
	}
	s.Emit(event.Cue{Text: "the script has ended; Ctrl-D leaves"})
	if err := s.AsFile(ctx, func() error { return s.Loop(ctx, Dialog{}) }); !errors.Is(err, fail.ErrExit) {
		return err
	}
	return s.failure
}

// advanceThrough runs the steps of a loop for one case, with a pause before each.
func (s *stepper) advanceThrough(ctx context.Context, steps []interp.Step) error {
	s.depth++
	defer func() { s.depth-- }()
	for i := range steps {
		if _, err := s.advance(ctx, steps[i:]); err != nil {
			return err
		}
	}
	return nil
}

// advance runs the first of the steps. After a failure it pauses again, even if the user had typed continue.
func (s *stepper) advance(ctx context.Context, steps []interp.Step) (ran bool, _ error) {
	st := &steps[0]
	previous := s.Previous
	s.Emit(narration(st.Comments))
	if skipped, err := s.pause(ctx, st); skipped || err != nil {
		return false, err
	}
	// An expect error is about the script's step before it, whatever was typed during the pause.
	s.Previous = previous
	s.Announce(st)
	err := s.Perform(ctx, st)
	if err == nil || errors.Is(err, fail.ErrExit) || ctx.Err() != nil {
		return true, err
	}
	if s.Excuse(err, steps[1:]) {
		return true, nil
	}
	s.Emit(fail.Describe(err))
	s.running = false
	if s.failure == nil {
		s.failure = fail.Reported(fail.StatusOf(err))
		s.failedAt = len(s.done)
	}
	return true, nil
}

// pause runs the prompt until the user moves on. It reports whether the step is to be skipped.
func (s *stepper) pause(ctx context.Context, st *interp.Step) (bool, error) {
	if s.running {
		return false, nil
	}
	first, _, more := strings.Cut(secret.Hide(st.Text), "\n")
	s.Emit(event.Cue{Text: "next: " + first + wording.If(more, " …")})
	skipped := false
	onLine := func(_ context.Context, line string) (Reaction, error) {
		switch line {
		case "", "next":
		case "skip":
			skipped = true
		case "back":
			if s.canGoBack() {
				return Finished, errBack
			}
			s.Emit(event.Cue{Text: "back works only on an engine without --data or listeners, before any http, exec or start, and not inside a block"})
			return Handled, nil
		case "continue":
			s.running = true
		default:
			return Ignored, nil
		}
		return Finished, nil
	}
	// Inside a loop, the for step is still running. Ctrl-C is not meant for it, and a typed loop does not pause.
	cancelLoop := s.setCancelStep(nil)
	s.RunPass = nil
	err := s.Loop(ctx, Dialog{Words: stepperWords, OnLine: onLine})
	s.RunPass = s.advanceThrough
	s.setCancelStep(cancelLoop)
	return skipped, err
}

// narration hides passwords, since a comment is often a step that has been switched off.
func narration(comments []string) (n event.Narration) {
	for _, line := range comments {
		n.Lines = append(n.Lines, secret.Hide(line))
	}
	return n
}
