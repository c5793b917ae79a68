package shell

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
)

// tutor takes a learner through lessons at the prompt.
type tutor struct {
	*repl
	// past is what has been done, and plan what would have been if each task had had the lesson's own solution.
	past, plan history
	// unread is true once the lesson has shown something that the learner has had no pause to read.
	unread bool
	// skipped is true if a task of this lesson was passed over.
	skipped bool
}

var learnerWords = []console.Suggestion{
	{Text: "hint", Description: "Get a nudge"}, {Text: "solution", Description: "See an answer"},
	{Text: "next", Description: "Go on"}, {Text: "again", Description: "Start the task afresh"},
}

func (t *tutor) teach(ctx context.Context, lessons []*lesson) error {
	t.impatient = true
	for i, l := range lessons {
		if err := t.rewind(ctx, nil); err != nil {
			return err
		}
		t.unread, t.skipped, t.plan = false, false, nil
		t.emit(event.Narration{Title: l.title})
		for at := range l.parts {
			if err := t.present(ctx, &l.parts[at]); err != nil {
				return err
			}
			t.plan = append(t.plan, l.parts[at].steps()...)
		}
		if err := t.narrate(ctx, l.closing); err != nil {
			return err
		}
		t.conclude(l)
		if i+1 < len(lessons) {
			if err := t.rest(ctx, "Ctrl-D leaves; Enter starts: "+lessons[i+1].title); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tutor) conclude(l *lesson) {
	if t.skipped {
		t.emit(event.Cue{Text: "finished, but with a task skipped; to try again: stompsh learn " + l.name})
		return
	}
	t.emit(event.Feedback{Right: true, Text: "finished: " + l.title})
	if shipped := strings.HasPrefix(l.parts[0].Pos.File, builtIn); shipped {
		if err := rememberDone(l.name); err != nil {
			t.note("your progress cannot be saved: %v", err)
		}
	}
}

// rewind swaps the engine for one that has seen only these steps.
func (t *tutor) rewind(ctx context.Context, to history) error {
	if err := t.reopen(classroom, classroomOptions); err != nil {
		return err
	}
	t.keepJournal(false)
	journal := t.afterStep
	t.past, t.afterStep = nil, func(ctx context.Context, st *step, err error) {
		journal(ctx, st, err)
		t.past.record(ctx, st, err)
	}
	return t.silently(func() error { return to.replay(ctx, t.session) })
}

func (t *tutor) silently(run func() error) error {
	t.out.muted = true
	defer func() { t.out.muted = false }()
	return run()
}

// narrate first lets the learner finish with what is on the screen.
func (t *tutor) narrate(ctx context.Context, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	if t.unread {
		if err := t.rest(ctx, "Enter goes on, or try any command first"); err != nil {
			return err
		}
	}
	t.emit(event.Narration{Lines: lines})
	return nil
}

// rest is the prompt, until an empty line or next.
func (t *tutor) rest(ctx context.Context, cue string) error {
	t.emit(event.Cue{Text: cue})
	t.unread = false
	return t.aside(ctx, interlude{words: learnerWords, hear: func(_ context.Context, line string) (reaction, error) {
		switch line {
		case "", "next":
			return over, nil
		case "hint", "solution", "again":
			t.emit(event.Cue{Text: "there is no task just now; next goes on"})
			return handled, nil
		}
		return ignored, nil
	}})
}

// aside is a stay at the prompt whose experiments are undone afterwards, so that what the lesson says next is true.
func (t *tutor) aside(ctx context.Context, stay interlude) error {
	before := slices.Clone(t.past)
	if err := t.loop(ctx, stay); err != nil || len(t.past) == len(before) {
		return err
	}
	t.emit(event.Cue{Text: "your experiments are undone, and the lesson goes on"})
	return t.rewind(ctx, before)
}

func (t *tutor) present(ctx context.Context, part *lessonPart) (err error) {
	if err := t.narrate(ctx, part.Comments); err != nil {
		return err
	}
	switch {
	case part.is("task"):
		return t.setTask(ctx, part)
	case part.is("predict"):
		err = t.predict(ctx, part.step)
	case part.is("ask"):
		err = t.quiz(ctx, part.step)
	case part.is("setup"):
		err = t.silently(func() error { return t.runSteps(ctx, part.body) })
	case part.entry != nil && part.entry.group == expectationsGroup:
		// These check the lesson, not the learner, who may well have changed what they count.
		_ = t.silently(func() error { return t.runStep(ctx, part.step) })
	default:
		t.announce(part.step)
		err, t.unread = t.perform(ctx, part.step), true
	}
	if err == nil || errors.Is(err, errExit) || ctx.Err() != nil {
		return err
	}
	if !t.excuses(part.onward, err) {
		t.emit(describe(err))
	}
	return nil
}
