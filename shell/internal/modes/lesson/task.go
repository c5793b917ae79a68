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
	*checker
	hints []string
	// checkedSteps is the length of the history when the task was last checked.
	checkedSteps int
	// shownDetails are those of the last feedback that was shown in full, so that they are not repeated.
	shownDetails []string
	// atStart is what the check found when the task was set, and latest what it found last. Either may be nil.
	atStart, latest *shortfall
	// warned is true if next has just been refused.
	warned bool
}

func (t *tutor) setTask(ctx context.Context, task task) error {
	args, err := argumentsOf(t.Session, task.Step)
	if err != nil {
		return fail.At(task.Pos, err)
	}
	c, err := t.solvableChecker(ctx, task)
	if err != nil {
		return err
	}
	t.board.Unlight()
	a := &attempt{tutor: t, checker: c, hints: args.Texts("HINT"), checkedSteps: len(t.past)}
	a.atStart, _ = c.judge(ctx, nil) // The next check reports the error.
	a.latest = a.atStart
	t.Emit(event.Cue{Text: "Your turn. Also: hint, solution, next, back, again (start afresh), help"})
	if err := t.Loop(ctx, repl.Dialog{Label: "[task] ", Words: learnerWords, OnLine: a.onLine, AfterLine: a.afterLine}); err != nil {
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

// solvableChecker goes back to the lesson's own solutions if the learner's have left this task without one.
func (t *tutor) solvableChecker(ctx context.Context, task task) (*checker, error) {
	c, err := newChecker(ctx, t.Session, t.past, task)
	if err != nil || c.unsolved == nil || slices.Equal(t.past, t.plan) {
		return c, err
	}
	t.Emit(event.Cue{Text: "for this task, your earlier answers have been swapped for the lesson's own"})
	if err := t.rewind(ctx, t.plan); err != nil {
		return nil, err
	}
	return newChecker(ctx, t.Session, t.past, task)
}

// onLine acts on the learner's words, and leaves any other line to the shell.
func (a *attempt) onLine(ctx context.Context, line string) (repl.Reaction, error) {
	warned := a.warned
	a.warned = false
	switch line {
	case "":
		a.warned = warned
		a.remind(a.latest)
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
	lines := plannedSteps(a.task.Step).lines()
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
	var found *shortfall
	err := a.Interruptibly(ctx, func(ctx context.Context) error {
		var err error
		found, err = a.judge(ctx, a.past.after(len(a.start)))
		return err
	})
	if err != nil {
		a.Emit(fail.Describe(fmt.Errorf("the task was not checked: %w", err)))
		return false
	}
	if found == nil {
		a.Emit(event.Feedback{Right: true, Text: "that does it"})
		return true
	}
	switch {
	case !tried && found.equal(a.latest):
	case a.latest != nil && a.isOnTheWay(found):
		a.remind(found)
	default:
		a.showVerdict(found)
	}
	a.latest = found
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

// remind says what is left to do, which is no verdict on what has been done.
func (a *attempt) remind(found *shortfall) {
	if found == nil {
		return
	}
	a.Emit(event.Cue{Text: "still to do: " + found.summary()})
	a.Emit(event.Cue{Text: "type next for details"})
}

// showVerdict says what is wrong, in full only if that is news.
func (a *attempt) showVerdict(found *shortfall) {
	a.class.Failed(found.summary())
	feedback := event.Feedback{Text: found.verdict()}
	if !slices.Equal(found.details, a.shownDetails) {
		a.shownDetails = found.details
		feedback.Details = found.details
	}
	a.Emit(feedback)
}

// isOnTheWay reports whether the learner's latest step may be a right one among several.
// Steps are told apart only by their commands, so that no spelling and no order counts against them.
func (a *attempt) isOnTheWay(found *shortfall) bool {
	tried := commandsOf(a.past.after(len(a.start)))
	solution := commandsOf(a.solution)
	if len(tried) == 0 || len(solution) == 0 || isProperPart(tried, solution) {
		return true
	}
	last := tried[len(tried)-1]
	if found.isSurplus() && (last == "bind" || !a.latest.isSurplus()) {
		return false
	}
	// What the solution does with one binding may be done with several.
	if last == "bind" && (found.routing != nil || found.lacking != a.latest.lacking) {
		return true
	}
	needsMore := func(right history) bool { return countOf(last, commandsOf(right)) > countOf(last, tried) }
	return last != solution[len(solution)-1] || slices.ContainsFunc(a.rightAnswers(), needsMore)
}

// commandsOf returns the commands of the steps that are tries. A frame counts as the command of the same name.
func commandsOf(steps history) (names []string) {
	for _, st := range steps {
		switch {
		case st.Entry == nil:
			names = append(names, strings.ToLower(string(st.Frame.Command)))
		case isTry(st):
			names = append(names, st.Entry.Name)
		}
	}
	return names
}

func countOf(name string, names []string) (count int) {
	for _, other := range names {
		if other == name {
			count++
		}
	}
	return count
}

// isProperPart reports whether whole has each of part's commands at least as often, and some more.
func isProperPart(part, whole []string) bool {
	exceeds := func(name string) bool { return countOf(name, part) > countOf(name, whole) }
	return len(part) < len(whole) && !slices.ContainsFunc(part, exceeds)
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
