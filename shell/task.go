package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/event"
)

// attempt is a task in progress.
type attempt struct {
	*tutor
	task  *lessonPart
	hints []string
	// start is the history at which the task was set, and judged the length of the one last checked.
	start  history
	judged int
	// told are the details of the last shortfall that was shown in full.
	told []string
	// warned is true if next has just been refused.
	warned bool
}

func (t *tutor) setTask(ctx context.Context, task *lessonPart) error {
	args, err := t.argumentsOf(task.step)
	if err != nil {
		return stepError{task.Pos, err}
	}
	if err := t.ensureSolvable(ctx, task); err != nil {
		return err
	}
	a := &attempt{tutor: t, task: task, hints: args.Texts("HINT"), start: slices.Clone(t.past), judged: len(t.past)}
	t.emit(event.Cue{Text: "Your turn. Also: hint, solution, next, again (start afresh), help"})
	if err := t.loop(ctx, interlude{words: learnerWords, hear: a.hear, after: a.afterLine}); err != nil {
		return err
	}
	if first := t.hub.Conns()[0]; t.hub.Current != first {
		t.switchTo(ctx, first) // the lesson's steps are written for it
	}
	if t.unread = true; task.praise != nil {
		t.emit(event.Narration{Lines: task.praise})
	}
	return nil
}

// ensureSolvable goes back to the lesson's own solutions if the learner's have left this task without one.
func (t *tutor) ensureSolvable(ctx context.Context, task *lessonPart) error {
	if slices.Equal(t.past, t.plan) {
		return nil
	}
	if shortfall, err := t.judge(ctx, slices.Concat(t.past, task.steps()), task); shortfall == nil {
		return err
	}
	t.emit(event.Cue{Text: "for this task, your earlier answers have been swapped for the lesson's own"})
	return t.rewind(ctx, t.plan)
}

func (a *attempt) hear(ctx context.Context, line string) (reaction, error) {
	warned := a.warned
	switch a.warned = false; line {
	case "hint":
		if len(a.hints) == 0 {
			a.emit(event.Cue{Text: "no more hints; graph draws what there is, and solution shows an answer"})
			return handled, nil
		}
		a.emit(event.Narration{Lines: a.hints[:1]})
		a.hints = a.hints[1:]
	case "solution":
		var lines []string
		for _, st := range a.task.body {
			lines = append(lines, strings.Split(st.Text, "\n")...)
		}
		a.emit(event.Cue{Text: "one answer, from the task's start" + unless(len(a.past) == len(a.start), " (again takes you back there)")})
		a.emit(event.Help{Text: "  " + strings.Join(lines, "\n  ")})
	case "again":
		a.judged = len(a.start)
		defer a.emit(event.Narration{Lines: append([]string{"All is as it was when the task began."}, a.task.Comments...)})
		return handled, a.rewind(ctx, a.start)
	case "next":
		if warned {
			return over, a.skip(ctx)
		}
		if a.told = nil; a.mark(ctx) {
			return over, nil
		}
		a.warned = true
		a.emit(event.Cue{Text: "next once more skips the task"})
	default:
		return ignored, nil
	}
	return handled, nil
}

// afterLine checks the task whenever a step may have changed something.
func (a *attempt) afterLine(ctx context.Context) bool {
	return len(a.past) != a.judged && a.mark(ctx)
}

func (a *attempt) mark(ctx context.Context) (done bool) {
	a.judged = len(a.past)
	err := a.interruptibly(ctx, func(ctx context.Context) error {
		shortfall, err := a.judge(ctx, a.past, a.task)
		if done = shortfall == nil && err == nil; done {
			a.emit(event.Feedback{Right: true, Text: "that does it"})
		} else if err == nil && slices.Equal(shortfall.Details, a.told) {
			a.emit(event.Feedback{Text: shortfall.Text})
		} else if err == nil {
			a.told = shortfall.Details
			a.emit(*shortfall)
		}
		return err
	})
	if err != nil {
		a.emit(describe(fmt.Errorf("the task was not checked: %w", err)))
	}
	return done
}

// skip does the task for the learner, since what follows builds on it.
func (a *attempt) skip(ctx context.Context) error {
	if err := a.rewind(ctx, a.start); err != nil {
		return err
	}
	a.skipped = true
	a.emit(event.Cue{Text: "skipped: back to the task's start, and here is its solution"})
	if err := a.runSteps(ctx, a.task.body); err != nil {
		a.emit(describe(err))
	}
	return context.Cause(ctx)
}
