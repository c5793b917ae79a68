package lesson

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/shell/internal/modes/lesson/drill"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// Drill asks the questions of a series until the learner leaves. With web, it shows the board beside them.
func Drill(ctx context.Context, env *interp.Env, series drill.Series, web bool) error {
	return withTutor(ctx, env, Options{Web: web}, func(t *tutor) error {
		t.InLesson = true
		subject := wording.If(series.Subject != "", " %s", series.Subject)
		again := fmt.Sprintf("stompsh learn drill%s --seed %d", subject, series.Seed)
		t.Emit(event.Cue{Text: "the same questions again: " + again})
		var err error
		for number := 1; err == nil; number++ {
			err = t.drillOnce(ctx, series, number)
		}
		if errors.Is(err, fail.ErrExit) && t.score.asked > 0 {
			t.Emit(event.Help{Text: "Your score: " + t.score.String() + ".\nAgain: " + again})
		}
		return err
	})
}

// drillOnce asks one question, which is a lesson of three steps: a setup, graph and predict.
func (t *tutor) drillOnce(ctx context.Context, series drill.Series, number int) error {
	q := series.Question(number)
	text := fmt.Sprintf("# Question %d: %s\nsetup\n%s\nend\ngraph\npredict %s", number, q.Subject, strings.Join(q.Setup, "\n"), q.Message())
	l, err := readLesson(t.Env.Table, strings.NewReader(text), "drill", "")
	if err != nil {
		return err
	}
	if err := t.rewind(ctx, plannedSteps(&l.Steps[0])); err != nil {
		return err
	}
	t.Emit(event.Narration{Title: l.title})
	if err := t.Perform(ctx, &l.Steps[1]); err != nil {
		return err
	}
	if err := t.predict(ctx, &l.Steps[2]); err != nil {
		return err
	}
	return t.pause(ctx, t.score.String()+"; Enter goes on, and Ctrl-D leaves")
}

// score counts the questions that are over, and those of them that were answered rightly at the first try.
type score struct{ asked, right int }

func (s score) String() string {
	return fmt.Sprintf("%d of %d right at the first try", s.right, s.asked)
}
