package lesson

import (
	"context"
	"errors"
	"slices"

	"stompsh/shell/internal/board"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/save"
)

// tutor takes a learner through lessons at the prompt.
type tutor struct {
	*repl.REPL
	// past is what has been done, and plan what would have been if each task had had the lesson's own solution.
	past, plan history
	// unread is true once the lesson has shown something that the learner has had no pause to read.
	unread bool
	// skipped is true if a task of this lesson was passed over.
	skipped bool
	// stops are the places in the lesson that back can return to.
	stops []stop
	score score
	// class and board may be nil.
	class *class.Reporter
	board *board.Board
}

// stop is the state before one of a lesson's steps.
type stop struct {
	at         int
	past, plan history
	skipped    bool
}

// errBack ends a dialog, to go back in the lesson.
var errBack = errors.New("back")

var learnerWords = []editor.Suggestion{
	{Text: "hint", Description: "Get a nudge"},
	{Text: "solution", Description: "See an answer"},
	{Text: "next", Description: "Go on"},
	{Text: "back", Description: "Go back a step"},
	{Text: "again", Description: "Start the task afresh"},
}

func (t *tutor) teach(ctx context.Context, lessons []*lesson) error {
	t.InLesson = true
	for i, l := range lessons {
		if err := t.rewind(ctx, nil); err != nil {
			return err
		}
		t.unread = false
		t.skipped = false
		t.plan = nil
		t.stops = nil
		t.class.Begin(l.inClass())
		t.Emit(event.Narration{Title: l.title})
		if err := t.AsFile(ctx, func() error { return t.presentAll(ctx, l) }); err != nil {
			return err
		}

		t.conclude(l)
		if i+1 < len(lessons) {
			t.stops = nil
			if err := t.pause(ctx, "Ctrl-D leaves; Enter starts: "+lessons[i+1].title); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tutor) presentAll(ctx context.Context, l *lesson) error {
	for at := 0; at <= len(l.Steps); {
		var err error
		if at < len(l.Steps) {
			err = t.present(ctx, l, at)
			t.plan = append(t.plan, plannedSteps(&l.Steps[at])...)
		} else {
			err = t.narrate(ctx, l.Closing)
		}
		if errors.Is(err, errBack) {
			at, err = t.goBack(ctx)
		} else {
			at++
		}
		if err != nil {
			return err // If the learner has left, the class still sees what they failed at.
		}
		t.class.At("")
	}
	return nil
}

// goBack returns to the stop before the one that is on the screen, and returns the index of its step.
func (t *tutor) goBack(ctx context.Context) (int, error) {
	earlier := max(0, len(t.stops)-2)
	to := t.stops[earlier]
	t.stops = t.stops[:earlier]
	t.plan = to.plan
	t.skipped = to.skipped
	t.unread = false
	t.Emit(event.Cue{Text: "back a step; all that was done since then is undone"})
	return to.at, t.rewind(ctx, to.past)
}

// reportAt tells the class of a task or a question, by the last line of its text.
func (t *tutor) reportAt(text []string) {
	if len(text) > 0 {
		t.class.At(text[len(text)-1])
	}
}

func (t *tutor) conclude(l *lesson) {
	if t.skipped {
		retry := learnCommand(l.folder) + " " + syntax.Quote(l.name)
		t.Emit(event.Cue{Text: "finished, but with a task skipped; to try again: " + retry})
		return
	}
	t.class.Finished()
	t.Emit(event.Feedback{Right: true, Text: "finished: " + l.title})
	if l.progressKey == "" {
		return
	}
	if err := rememberDone(l.progressKey); err != nil {
		t.Note("your progress cannot be saved: %v", err)
	}
}

// rewind swaps the engine for one that has seen only these steps.
func (t *tutor) rewind(ctx context.Context, to history) error {
	t.board.Unlight()
	return board.Carry(t.Session, func() error { return t.rebuild(ctx, to) })
}

func (t *tutor) rebuild(ctx context.Context, to history) error {
	if err := t.Reopen(lessonBroker, lessonOptions); err != nil {
		return err
	}
	t.past = nil
	save.Keep(t.Session, false)
	t.Observe(interp.Hooks{After: t.past.record})
	err := t.Silently(func() error { return to.replay(ctx, t.Session) })
	t.Observe(interp.Hooks{After: func(_ context.Context, outcome interp.Outcome) {
		if outcome.Err != nil && !outcome.Step.Has(interp.Expectation) && !errors.Is(outcome.Err, fail.ErrExit) {
			t.class.Failed(fail.Describe(outcome.Err).Text)
		}
	}})
	t.class.Attend(t.Session)
	if t.board != nil {
		t.board.Show(t.Hub.Current.Target)
	}
	return err
}

// narrate first lets the learner finish with what is on the screen.
func (t *tutor) narrate(ctx context.Context, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	if t.unread {
		if err := t.pause(ctx, "Enter goes on, or try any command first"); err != nil {
			return err
		}
	}
	t.Emit(event.Narration{Lines: lines})
	return nil
}

// pause runs the prompt until an empty line or next.
func (t *tutor) pause(ctx context.Context, cue string) error {
	t.Emit(event.Cue{Text: cue})
	t.unread = false
	onLine := func(_ context.Context, line string) (repl.Reaction, error) {
		switch line {
		case "", "next":
			return repl.Finished, nil
		case "back":
			if len(t.stops) > 0 {
				return repl.Finished, errBack
			}
			t.Emit(event.Cue{Text: "there is no way back from here; next goes on"})
			return repl.Handled, nil
		case "hint", "solution", "again":
			t.Emit(event.Cue{Text: "there is no task just now; next goes on"})
			return repl.Handled, nil
		}
		return repl.Ignored, nil
	}
	return t.promptAndUndo(ctx, repl.Dialog{Label: "[pause] ", Words: learnerWords, OnLine: onLine})
}

// promptAndUndo runs the prompt, and then undoes the learner's steps, so that what the lesson says next is true.
func (t *tutor) promptAndUndo(ctx context.Context, dialog repl.Dialog) error {
	before := slices.Clone(t.past)
	warned := false
	dialog.AfterLine = func(context.Context) bool {
		if !warned && slices.ContainsFunc(t.past.after(len(before)), isTry) {
			warned = true
			t.Emit(event.Cue{Text: "no task is open, so this is an experiment: it is undone when you go on"})
		}
		return false
	}
	if err := t.Loop(ctx, dialog); err != nil || len(t.past) == len(before) {
		return err
	}
	t.Emit(event.Cue{Text: "your experiments are undone, and the lesson goes on"})
	return t.rewind(ctx, before)
}

// present narrates one step of a lesson and acts on it.
func (t *tutor) present(ctx context.Context, l *lesson, at int) error {
	st, following := &l.Steps[at], l.Steps[at+1:]
	if err := t.narrate(ctx, st.Comments); err != nil {
		return err
	}
	asks := st.Entry == taskWord || st.Entry == predictWord || st.Entry == askWord
	if at == 0 || asks || len(st.Comments) > 0 {
		t.stops = append(t.stops, stop{at, slices.Clone(t.past), slices.Clone(t.plan), t.skipped})
	}
	if asks {
		t.reportAt(st.Comments)
	}
	var err error
	switch {
	case st.Entry == taskWord:
		return t.setTask(ctx, l.task(st))
	case st.Entry == predictWord:
		err = t.predict(ctx, st)
	case st.Entry == askWord:
		err = t.quiz(ctx, st)
	case st.Entry == setupWord:
		err = t.Silently(func() error { return t.RunSteps(ctx, st.Sections[0].Steps) })
	case st.Has(interp.Expectation):
		// These check the lesson, not the learner, who may well have changed what they count.
		_ = t.Silently(func() error { return t.RunStep(ctx, st) })
	default:
		t.Announce(st)
		t.unread = true
		err = t.Perform(ctx, st)
	}
	if err == nil || errors.Is(err, fail.ErrExit) || errors.Is(err, errBack) || ctx.Err() != nil {
		return err
	}
	if !t.Excuse(err, following) {
		t.Emit(fail.Describe(err))
	}
	return nil
}
