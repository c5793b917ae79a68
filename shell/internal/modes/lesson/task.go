package lesson

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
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
	// atStart is what the check found when the task was set, and latest what it found last. Either may be nil.
	atStart, latest *event.Feedback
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
	a.atStart, _ = checkTask(ctx, t.Session, t.past, nil, task) // The next check reports the error.
	a.latest = a.atStart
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
	feedback, err := checkTask(ctx, t.Session, t.past, plannedSteps(task.Step), task)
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
		a.class.SawAnswer()
		a.showSolution()
	case "again":
		return repl.Handled, a.restart(ctx)
	case "next":
		if warned {
			return repl.Finished, a.skip(ctx)
		}
		a.shownDetails = nil
		a.latest = nil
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
	a.Emit(event.Cue{Text: "one answer, from the task's start" + wording.If(changed, " (again takes you back there)")})
	a.Emit(event.Help{Text: "  " + strings.Join(lines, "\n  ")})
}

// restart undoes the learner's steps, and states the task again.
func (a *attempt) restart(ctx context.Context) error {
	a.checkedSteps = len(a.start)
	a.latest = a.atStart
	a.shownDetails = nil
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
	tried := slices.ContainsFunc(a.past.after(a.checkedSteps), isTry)
	a.checkedSteps = len(a.past)
	var feedback *event.Feedback
	err := a.Interruptibly(ctx, func(ctx context.Context) error {
		var err error
		feedback, err = checkTask(ctx, a.Session, a.start, a.past.after(len(a.start)), a.task)
		return err
	})
	if err != nil {
		a.Emit(fail.Describe(fmt.Errorf("the task was not checked: %w", err)))
		return false
	}
	if feedback == nil {
		a.Emit(event.Feedback{Right: true, Text: "that does it"})
		return true
	}
	if tried || !sameFeedback(feedback, a.latest) {
		a.showFeedback(feedback)
	}
	a.latest = feedback
	return false
}

// preparations are the commands that prepare or look, but that a replay needs all the same.
var preparations = []string{"connect", "use", "set", "trace", "peek", "tally", "watch"}

// isTry reports whether a step may be meant to do a task. Any other gets feedback only if it changes the result.
func isTry(st *interp.Step) bool {
	if st.Entry == nil {
		return true // a frame
	}
	return !st.Has(interp.Expectation) && !slices.Contains(preparations, st.Entry.Name)
}

func sameFeedback(a, b *event.Feedback) bool {
	return a != nil && b != nil && a.Text == b.Text && slices.Equal(a.Details, b.Details)
}

// showFeedback says what is still wrong, in full only if that is news.
func (a *attempt) showFeedback(feedback *event.Feedback) {
	lacking := strings.TrimPrefix(feedback.Text, "not yet: ")
	a.class.Failed(lacking)
	switch {
	case a.latest != nil && (feedback.Text != a.latest.Text || a.isPartWay()):
		// The check has got to another point, or cannot yet, which is usual for a right step among several.
		a.Emit(event.Cue{Text: "still to do: " + lacking})
		a.Emit(event.Cue{Text: "type next for details"})
	case slices.Equal(feedback.Details, a.shownDetails):
		a.Emit(event.Feedback{Text: feedback.Text})
	default:
		a.shownDetails = feedback.Details
		a.Emit(*feedback)
	}
}

// isPartWay reports whether the learner has typed the first steps of the solution, but not all of them.
func (a *attempt) isPartWay() bool {
	tried, solution := a.past.after(len(a.start)), plannedSteps(a.task.Step)
	if len(tried) >= len(solution) {
		return false
	}
	return slices.EqualFunc(tried, solution[:len(tried)], func(typed, planned *interp.Step) bool {
		return slices.Equal(strings.Fields(typed.Text), strings.Fields(planned.Text))
	})
}

// skip does the task for the learner, since what follows builds on it.
func (a *attempt) skip(ctx context.Context) error {
	if err := a.rewind(ctx, a.start); err != nil {
		return err
	}
	a.skipped = true
	a.class.Skipped()
	a.Emit(event.Cue{Text: "skipped: back to the task's start, and here is its solution"})
	if err := a.RunSteps(ctx, a.task.solution()); err != nil {
		a.Emit(fail.Describe(err))
	}
	return context.Cause(ctx)
}
