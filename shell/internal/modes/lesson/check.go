package lesson

import (
	"context"
	"io"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
)

// history is the steps that made an engine what it is.
type history []*interp.Step

// record leaves out what only looks, or writes a file. The steps of a loop or a sourced file are recorded one by one.
func (h *history) record(_ context.Context, outcome interp.Outcome) {
	if outcome.Step.Has(interp.OnlyLooks | interp.WritesFile | interp.RunsOthers) {
		return
	}
	if fail.Is[fail.Stopped](outcome.Err) || fail.Is[fail.UsageError](outcome.Err) {
		return
	}
	*h = append(*h, outcome.Step.With(outcome.Locals))
}

// after returns the steps that follow the first n, if there are any.
func (h history) after(n int) history { return h[min(n, len(h)):] }

// replay runs the steps again. Those that failed the first time fail in the same way.
func (h history) replay(ctx context.Context, s *interp.Session) error {
	for _, st := range h {
		if !st.Has(interp.WritesFile) && st.Later == nil { // What was deferred is waiting still.
			_ = s.RunStep(ctx, st)
		}
	}
	return context.Cause(ctx)
}

// withScratchSession runs work on a fresh engine, and prints nothing.
func withScratchSession(env *interp.Env, work func(*interp.Session) error) error {
	nowhere := render.Stream{Writer: io.Discard}
	out := render.NewPrinter(render.Raw, nowhere, nowhere, nil)
	return env.WithSessionAt(lessonBroker, lessonOptions, out, func(s *interp.Session) error {
		s.Stdin = nil
		s.InLesson = true
		return work(s)
	})
}

// probeBody marks the messages that a check sends. If the broker drops one, the learner is told why.
const probeBody = "probe"

// checkTask returns nil if a task's check passes, or else what is still wrong.
// start holds the steps before the task was set, and tried those since.
//
// A check may send, crash and restart as it likes, because it never touches the learner's engine.
// It runs on a copy, which is built by replaying those steps.
func checkTask(ctx context.Context, s *interp.Session, start, tried history, t task) (*event.Feedback, error) {
	var feedback *event.Feedback
	err := withScratchSession(s.Env, func(scratch *interp.Session) error {
		scratch.Variables.SetRun(s.Variables.Run())
		if err := start.replay(ctx, scratch); err != nil {
			return err
		}
		scratch.Observe(&ackCounter{})
		if err := tried.replay(ctx, scratch); err != nil {
			return err
		}
		scratch.Hub.Current = scratch.Hub.Conns()[0]
		scratch.Hub.SetTrace(true)

		last := &t.check()[0]
		var loss []string
		scratch.Observe(interp.Hooks{
			After: func(_ context.Context, outcome interp.Outcome) {
				if outcome.Step.Sections == nil { // A loop fails by its last step.
					last = outcome.Step
				}
			},
			OnEvent: func(e event.Event) {
				trace, ok := e.(event.Trace)
				if ok && trace.Name == string(broker.Dropped) && string(trace.Body) == probeBody {
					loss = []string{"the broker " + strings.TrimLeft(render.Lines(trace)[0], " *")}
				}
			},
		})
		if err := scratch.RunSteps(ctx, t.check()); err != nil && ctx.Err() == nil {
			feedback = feedbackFor(t.check(), last, err)
			feedback.Details = append(feedback.Details, loss...)
		}
		return context.Cause(ctx)
	})
	return feedback, err
}

// feedbackFor heads a failure with the nearest comment above its step, which says what was being tried.
func feedbackFor(check []interp.Step, failed *interp.Step, err error) *event.Feedback {
	feedback := &event.Feedback{Text: "not yet", Details: []string{failed.Text}}
	for _, st := range check {
		if st.Comments != nil && st.Pos.Line <= failed.Pos.Line {
			feedback.Text = "not yet: " + st.Comments[0]
			feedback.Details = slices.Clone(st.Comments[1:])
		}
	}
	failure := fail.Describe(err)
	if !fail.Is[*fail.Unmet](err) {
		feedback.Details = append(feedback.Details, failure.Text)
	}
	feedback.Details = append(feedback.Details, failure.Details...)
	return feedback
}
