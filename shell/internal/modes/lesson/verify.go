package lesson

import (
	"context"
	"errors"
	"fmt"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// verifyLessons is learn --check.
func verifyLessons(ctx context.Context, env *interp.Env, lessons []*lesson) error {
	out := env.Printer()
	var summary event.Summary
	for _, l := range lessons {
		err := withScratchSession(env, func(s *interp.Session) error {
			return s.AsFile(ctx, func() error { return verifyLesson(ctx, s, l) })
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil {
			summary.Passed++
			out.Emit(event.Verdict{File: l.name, Outcome: "checked"})
			continue
		}
		// Whatever the step met, it is the lesson that is wrong, so the status is that of a failure.
		failure := fail.Describe(err)
		summary.Failed++
		out.Emit(event.Verdict{File: l.name, Outcome: "failed", Status: fail.StatusFailed, Failure: &failure})
	}
	out.Emit(summary)
	if err := out.Flush(); err != nil {
		return err
	}
	if summary.Failed > 0 {
		return fail.Reported(fail.StatusFailed)
	}
	return nil
}

func verifyLesson(ctx context.Context, s *interp.Session, l *lesson) error {
	var past history
	s.Observe(interp.Hooks{After: past.record})
	for i := range l.Steps {
		st := &l.Steps[i]
		var err error
		switch st.Entry {
		case setupWord:
			err = s.RunSteps(ctx, st.Sections[0].Steps)
		case taskWord:
			err = verifyTask(ctx, s, &past, task{st})
		case predictWord:
			_, err = prediction(ctx, s, st)
		case askWord:
			err = verifyQuestion(s, st)
		default:
			err = s.RunStep(ctx, st)
			if s.Excuse(err, l.Steps[i+1:]) {
				err = nil
			}
		}
		if err != nil {
			return fail.At(st.Pos, err)
		}
	}
	return nil
}

func verifyQuestion(s *interp.Session, st *interp.Step) error {
	if len(st.Comments) == 0 {
		return errors.New("ask has no question; write it as a # comment on the line above")
	}
	_, err := argumentsOf(s, st)
	return err
}

func verifyTask(ctx context.Context, s *interp.Session, past *history, t task) error {
	start := *past
	before, err := checkTask(ctx, s, start, nil, t)
	if err != nil {
		return err
	}
	if before == nil {
		return errors.New("this task's check passes before anything has been done")
	}
	if err := s.RunSteps(ctx, t.solution()); err != nil {
		return err
	}
	after, err := checkTask(ctx, s, start, past.after(len(start)), t)
	if after != nil {
		failure := fmt.Errorf("this task's solution does not pass its check: %s", after.Text)
		return fail.Explain(failure, after.Details...)
	}
	return err
}
