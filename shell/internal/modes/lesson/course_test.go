package lesson

import (
	"errors"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/output/fail"
)

// typeAtTask returns what a learner sees who has followed the lesson up to a task, and then types an answer.
func typeAtTask(t *testing.T, before history, at task, answer history) string {
	t.Helper()
	_, env, out := setUp(t, "", strings.Join(answer.lines(), "\n")+"\n")
	err := withTutor(t.Context(), env, Options{}, func(tutor *tutor) error {
		tutor.InLesson = true
		if err := tutor.rewind(t.Context(), before); err != nil {
			return err
		}
		return tutor.setTask(t.Context(), at)
	})
	if err != nil && !errors.Is(err, fail.ErrExit) {
		t.Fatal(err)
	}
	return out.String()
}

// A learner is judged after each step, so this covers every start of each answer too.
func TestNoStepOfAShippedAnswerIsMisjudged(t *testing.T) {
	lessons, err := course(commands.Table(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range lessons {
		var before history
		for i := range l.Steps {
			st := &l.Steps[i]
			if st.Entry == taskWord {
				for _, block := range append(history{st}, l.task(st).answers...) {
					screen := typeAtTask(t, before, l.task(st), plannedSteps(block))
					isRight := block.Entry != wrongWord
					if strings.Contains(screen, "that does it") != isRight || isRight && strings.Contains(screen, "not yet") {
						t.Errorf("%v:\n%s", block.Pos, screen)
					}
				}
			}
			if st.Entry == askWord && !st.Call.Has("hint") {
				t.Errorf("%v: a wrong answer would get no reason of its own", st.Pos)
			}
			before = append(before, plannedSteps(st)...)
		}
	}
}
