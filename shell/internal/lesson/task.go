package lesson

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/repl"
)

// attempt is a task in progress.
type attempt struct {
	*tutor
	task  task
	hints []string
	// start is the history when the task was set.
	start history
	// checkedSteps is the length of the history when the task was last checked.
	checkedSteps int
	// shownDetails are those of the last feedback that was shown in full, so that they are not repeated.
	shownDetails []string
	// lacking is the heading of what the last check found.
	lacking string
	// warned is true if next has just been refused.
	warned bool
}

func (t *tutor) setTask(ctx context.Context, task task) error {
	args, err := argumentsOf(t.Session, task.Step)
	if err != nil {
		return fail.At(task.Pos, err)
	}
	if err := t.ensureSolvable(ctx, task); err != nil {
		return err
	}
	a := &attempt{
		tutor:        t,
		task:         task,
		hints:        args.Texts("HINT"),
		start:        slices.Clone(t.past),
		checkedSteps: len(t.past),
	}
	if atFirst, _ := checkTask(ctx, t.Session, t.past, task); atFirst != nil {
		a.lacking = atFirst.Text
	}
	t.Emit(event.Cue{Text: "Your turn. Also: hint, solution, next, back, again (start afresh), help"})
	if err := t.Loop(ctx, repl.Dialog{Words: learnerWords, OnLine: a.onLine, AfterLine: a.afterLine}); err != nil {
		return err
	}
	if first := t.Hub.Conns()[0]; t.Hub.Current != first {
		t.SwitchTo(ctx, first) // the lesson's steps are written for it
	}
	t.unread = true
	if task.closingText() != nil {
		t.Emit(event.Narration{Lines: task.closingText()})
	}
	return nil
}

// ensureSolvable goes back to the lesson's own solutions if the learner's have left this task without one.
func (t *tutor) ensureSolvable(ctx context.Context, task task) error {
	if slices.Equal(t.past, t.plan) {
		return nil
	}
	solved := slices.Concat(t.past, plannedSteps(task.Step))
	feedback, err := checkTask(ctx, t.Session, solved, task)
	if feedback == nil {
		return err
	}
	t.Emit(event.Cue{Text: "for this task, your earlier answers have been swapped for the lesson's own"})
	return t.rewind(ctx, t.plan)
}

// onLine acts on the learner's words, and leaves any other line to the shell.
func (a *attempt) onLine(ctx context.Context, line string) (repl.Reaction, error) {
	warned := a.warned
	a.warned = false
	switch line {
	case "hint":
		a.class.Hinted()
		a.showHint()
	case "back":
		return repl.Finished, errBack
	case "solution":
		a.class.Hinted()
		a.showSolution()
	case "again":
		return repl.Handled, a.restart(ctx)
	case "next":
		if warned {
			return repl.Finished, a.skip(ctx)
		}
		a.shownDetails = nil
		a.lacking = ""
		if a.check(ctx) {
			return repl.Finished, nil
		}
		a.warned = true
		a.Emit(event.Cue{Text: "next once more skips the task"})
	default:
		return repl.Ignored, nil
	}
	return repl.Handled, nil
}

func (a *attempt) showHint() {
	if len(a.hints) == 0 {
		a.Emit(event.Cue{Text: "no more hints; graph draws what there is, and solution shows an answer"})
		return
	}
	a.Emit(event.Narration{Lines: a.hints[:1]})
	a.hints = a.hints[1:]
}

func (a *attempt) showSolution() {
	var lines []string
	for _, st := range a.task.solution() {
		lines = append(lines, strings.Split(st.Text, "\n")...)
	}
	changed := len(a.past) != len(a.start)
	a.Emit(event.Cue{Text: "one answer, from the task's start" + phrase.If(changed, " (again takes you back there)")})
	a.Emit(event.Help{Text: "  " + strings.Join(lines, "\n  ")})
}

// restart undoes the learner's steps, and states the task again.
func (a *attempt) restart(ctx context.Context) error {
	a.checkedSteps = len(a.start)
	err := a.rewind(ctx, a.start)
	a.Emit(event.Narration{Lines: append([]string{"All is as it was when the task began."}, a.task.Comments...)})
	return err
}

// afterLine checks the task whenever a step may have changed something.
func (a *attempt) afterLine(ctx context.Context) bool {
	return len(a.past) != a.checkedSteps && a.check(ctx)
}

// check runs the task's check, tells the learner the result, and reports whether the task is done.
func (a *attempt) check(ctx context.Context) bool {
	a.checkedSteps = len(a.past)
	var feedback *event.Feedback
	err := a.Interruptibly(ctx, func(ctx context.Context) error {
		var err error
		feedback, err = checkTask(ctx, a.Session, a.past, a.task)
		return err
	})
	switch {
	case err != nil:
		a.Emit(fail.Describe(fmt.Errorf("the task was not checked: %w", err)))
	case feedback == nil:
		a.Emit(event.Feedback{Right: true, Text: "that does it"})
		return true
	case a.lacking != "" && feedback.Text != a.lacking:
		// The check has got to another point, which is usual for a right step among several.
		a.Emit(event.Cue{Text: "still to do: " + strings.TrimPrefix(feedback.Text, "not yet: ") + "\nType next for details."})
	case slices.Equal(feedback.Details, a.shownDetails):
		a.Emit(event.Feedback{Text: feedback.Text})
	default:
		a.shownDetails = feedback.Details
		a.class.Failed(feedback.Text)
		a.Emit(*feedback)
	}
	if feedback != nil {
		a.lacking = feedback.Text
	}
	return false
}

// skip does the task for the learner, since what follows builds on it.
func (a *attempt) skip(ctx context.Context) error {
	if err := a.rewind(ctx, a.start); err != nil {
		return err
	}
	a.skipped = true
	a.Emit(event.Cue{Text: "skipped: back to the task's start, and here is its solution"})
	if err := a.RunSteps(ctx, a.task.solution()); err != nil {
		a.Emit(fail.Describe(err))
	}
	return context.Cause(ctx)
}
