package lesson

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/repl"
	"stompsh/shell/internal/save"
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
}

var learnerWords = []console.Suggestion{
	{Text: "hint", Description: "Get a nudge"},
	{Text: "solution", Description: "See an answer"},
	{Text: "next", Description: "Go on"},
	{Text: "again", Description: "Start the task afresh"},
}

func (t *tutor) teach(ctx context.Context, lessons []*lesson) error {
	t.NoDefaultWait = true
	for i, l := range lessons {
		if err := t.rewind(ctx, nil); err != nil {
			return err
		}
		t.unread = false
		t.skipped = false
		t.plan = nil
		t.Emit(event.Narration{Title: l.title})
		if err := t.AsFile(ctx, func() error { return t.presentAll(ctx, l) }); err != nil {
			return err
		}
		if err := t.narrate(ctx, l.Closing); err != nil {
			return err
		}
		t.conclude(l)
		if i+1 < len(lessons) {
			if err := t.pause(ctx, "Ctrl-D leaves; Enter starts: "+lessons[i+1].title); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tutor) presentAll(ctx context.Context, l *lesson) error {
	for at := range l.Steps {
		if err := t.present(ctx, &l.Steps[at], l.Steps[at+1:]); err != nil {
			return err
		}
		t.plan = append(t.plan, plannedSteps(&l.Steps[at])...)
	}
	return nil
}

func (t *tutor) conclude(l *lesson) {
	if t.skipped {
		t.Emit(event.Cue{Text: "finished, but with a task skipped; to try again: stompsh learn " + l.name})
		return
	}
	t.Emit(event.Feedback{Right: true, Text: "finished: " + l.title})
	if !strings.HasPrefix(l.Steps[0].Pos.File, interp.BuiltIn) {
		return // Progress is kept only for the shipped lessons.
	}
	if err := rememberDone(l.name); err != nil {
		t.Note("your progress cannot be saved: %v", err)
	}
}

// rewind swaps the engine for one that has seen only these steps.
func (t *tutor) rewind(ctx context.Context, to history) error {
	if err := t.Reopen(lessonBroker, lessonOptions); err != nil {
		return err
	}
	t.past = nil
	save.Keep(t.Session, false)
	t.Observe(interp.Hooks{After: t.past.record})
	return t.Silently(func() error { return to.replay(ctx, t.Session) })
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
		case "hint", "solution", "again":
			t.Emit(event.Cue{Text: "there is no task just now; next goes on"})
			return repl.Handled, nil
		}
		return repl.Ignored, nil
	}
	return t.promptAndUndo(ctx, repl.Dialog{Words: learnerWords, OnLine: onLine})
}

// promptAndUndo runs the prompt, and then undoes the learner's steps, so that what the lesson says next is true.
func (t *tutor) promptAndUndo(ctx context.Context, dialog repl.Dialog) error {
	before := slices.Clone(t.past)
	if err := t.Loop(ctx, dialog); err != nil || len(t.past) == len(before) {
		return err
	}
	t.Emit(event.Cue{Text: "your experiments are undone, and the lesson goes on"})
	return t.rewind(ctx, before)
}

// present narrates one step of a lesson and acts on it. following holds the steps after it.
func (t *tutor) present(ctx context.Context, st *interp.Step, following []interp.Step) error {
	if err := t.narrate(ctx, st.Comments); err != nil {
		return err
	}
	var err error
	switch {
	case st.Entry == taskWord:
		return t.setTask(ctx, task{st})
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
	if err == nil || errors.Is(err, fail.ErrExit) || ctx.Err() != nil {
		return err
	}
	if !t.Excuse(err, following) {
		t.Emit(fail.Describe(err))
	}
	return nil
}
