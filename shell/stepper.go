package shell

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/secret"
)

var stepperWords = []console.Suggestion{
	{Text: "next", Description: "Run the script's next step"}, {Text: "skip", Description: "Pass over it"}, {Text: "continue", Description: "Run the rest without pausing"},
}

// stepper is run --step.
type stepper struct {
	*repl
	// running is true after continue.
	running bool
	// failure is the first that would have ended a script run without pauses.
	failure error
}

func (r *repl) stepThrough(ctx context.Context, scripts []*script) error {
	s := &stepper{repl: r}
	s.emit(event.Cue{Text: "Enter runs the next step. Also: skip, continue, or any command"})
	for _, loaded := range scripts {
		for i := range loaded.steps {
			if err := s.advance(ctx, loaded.steps[i:]); errors.Is(err, errExit) {
				return s.failure
			} else if err != nil {
				return err
			}
		}
		s.emit(narration(loaded.closing))
	}
	if s.running {
		return s.failure
	}
	s.emit(event.Cue{Text: "the script has ended; Ctrl-D leaves"})
	if err := s.loop(ctx, interlude{}); !errors.Is(err, errExit) {
		return err
	}
	return s.failure
}

// advance runs the first of the steps. A failure does not end a demonstration: it pauses it.
func (s *stepper) advance(ctx context.Context, steps []step) error {
	st, previous := &steps[0], s.previous
	s.emit(narration(st.Comments))
	if skipped, err := s.pause(ctx, st); skipped || err != nil {
		return err
	}
	s.previous = previous // expect error is about the script's step before, whatever was typed since
	s.announce(st)
	err := s.perform(ctx, st)
	switch {
	case err == nil || errors.Is(err, errExit) || ctx.Err() != nil:
		return err
	case s.excuses(steps, err):
	default:
		s.emit(describe(err))
		s.running, s.failure = false, cmp.Or[error](s.failure, reported(statusOf(err)))
	}
	return nil
}

func (s *stepper) pause(ctx context.Context, st *step) (skipped bool, _ error) {
	if s.running {
		return false, nil
	}
	first, _, more := strings.Cut(secret.Hide(st.Text), "\n")
	s.emit(event.Cue{Text: "next: " + first + unless(!more, " …")})
	err := s.loop(ctx, interlude{words: stepperWords, hear: func(_ context.Context, line string) (reaction, error) {
		if skipped, s.running = line == "skip", line == "continue"; skipped || s.running || line == "" || line == "next" {
			return over, nil
		}
		return ignored, nil
	}})
	return skipped, err
}

// narration hides passwords, since a comment is often a step that has been switched off.
func narration(comments []string) (n event.Narration) {
	for _, line := range comments {
		n.Lines = append(n.Lines, secret.Hide(line))
	}
	return n
}
