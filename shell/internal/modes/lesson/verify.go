package lesson

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// verifier checks one lesson.
type verifier struct {
	// strict makes a failure of every near miss that passes.
	strict   bool
	warnings []string
}

// verifyLessons is learn --check.
func verifyLessons(ctx context.Context, env *interp.Env, lessons []*lesson, strict bool) error {
	out := env.Printer()
	var summary event.Summary
	for _, l := range lessons {
		v := &verifier{strict: strict}
		err := withScratchSession(env, func(s *interp.Session) error {
			return s.AsFile(ctx, func() error { return v.verifyLesson(ctx, s, l) })
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		summary.Warnings += len(v.warnings)
		if err == nil {
			summary.Passed++
			out.Emit(event.Verdict{File: l.name, Outcome: "checked", Warnings: v.warnings})
			continue
		}
		// Whatever the step met, it is the lesson that is wrong, so the status is that of a failure.
		failure := fail.Describe(err)
		summary.Failed++
		out.Emit(event.Verdict{File: l.name, Outcome: "failed", Status: fail.StatusFailed, Failure: &failure, Warnings: v.warnings})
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

func (v *verifier) verifyLesson(ctx context.Context, s *interp.Session, l *lesson) error {
	var past history
	s.Observe(interp.Hooks{After: past.record})
	for i := range l.Steps {
		st := &l.Steps[i]
		var err error
		switch st.Entry {
		case setupWord:
			err = s.RunSteps(ctx, st.Sections[0].Steps)
		case taskWord:
			err = v.verifyTask(ctx, s, past, l.task(st))
		case predictWord:
			_, _, err = prediction(ctx, s, st)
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

func (v *verifier) verifyTask(ctx context.Context, s *interp.Session, start history, t task) error {
	c, err := newChecker(ctx, s, start, t)
	if err != nil {
		return err
	}
	before, err := c.judge(ctx, nil)
	if err != nil {
		return err
	}
	if before == nil {
		return errors.New("this task's check passes before anything has been done")
	}
	if err := s.RunSteps(ctx, t.solution()); err != nil {
		return err
	}
	if c.unsolved != nil {
		return refused("this task's solution", c.unsolved)
	}
	if err := c.verifyOwnAnswers(ctx); err != nil {
		return err
	}
	lax, err := c.passingNearMisses(ctx)
	if err != nil || len(lax) == 0 {
		return err
	}
	// A near miss is a guess: a task may be meant to allow it. So it is a fault only if the author has said what is right.
	if !v.strict && len(c.wanted) == 0 && len(t.answers) == 0 {
		more := wording.If(len(lax) > 1, " (and %d more)", len(lax)-1)
		v.warnings = append(v.warnings, fmt.Sprintf("line %d: a near miss passes: %s%s; --strict says more", t.Pos.Line, lax[0], more))
		return nil
	}
	details := wording.FoldLines(lax, missesShown, func(miss string) string { return "passes: " + miss })
	tighten := "Tighten the check; for routing, add: routes EXCHANGE [PATTERN…]"
	if len(c.wanted) > 0 {
		tighten = "Tighten the check; routes takes any name, unless after: expect queue NAME"
	}
	advice := []string{tighten, "If such an answer is right, put it in a right block after the task."}
	return fail.Explain(errors.New("this task's check lets a near miss pass"), append(details, advice...)...)
}

func refused(answer string, found *shortfall) error {
	return fail.Explain(fmt.Errorf("%s does not pass its check: %s", answer, found.verdict()), found.details...)
}

// verifyOwnAnswers tries the author's right and wrong blocks.
func (c *checker) verifyOwnAnswers(ctx context.Context) error {
	for _, block := range c.task.answers {
		found, err := c.judge(ctx, plannedSteps(block))
		switch {
		case err != nil:
			return err
		case block.Entry == rightWord && found != nil:
			return fail.At(block.Pos, refused("this right answer", found))
		case block.Entry == wrongWord && found == nil:
			return fail.At(block.Pos, errors.New("this wrong answer passes the task's check"))
		}
	}
	return nil
}

// missesShown limits the near misses that one failure lists.
const missesShown = 5

// passingNearMisses returns those that pass the check, and have the effect neither of the solution nor of a right block.
func (c *checker) passingNearMisses(ctx context.Context) (lax []string, _ error) {
	for _, miss := range nearMisses(c.session.Env.Table, c.task) {
		found, err := c.judge(ctx, miss)
		if err != nil {
			return nil, err
		}
		if found != nil {
			continue
		}
		isRight, err := c.isLikeARightAnswer(ctx, miss)
		if err != nil {
			return nil, err
		}
		if !isRight {
			lax = append(lax, strings.Join(miss.lines(), "; "))
		}
	}
	return lax, nil
}

func (c *checker) isLikeARightAnswer(ctx context.Context, answer history) (bool, error) {
	got, err := c.effectOf(ctx, answer)
	if err != nil {
		return false, err
	}
	for _, right := range c.rightAnswers() {
		wanted, err := c.effectOf(ctx, right)
		if err != nil {
			return false, err
		}
		if same, err := c.isEquivalent(ctx, wanted, got); same || err != nil {
			return same, err
		}
	}
	return false, nil
}
