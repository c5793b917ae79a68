package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/render"
)

// A task's check may send, crash and restart as it likes, because it never touches the learner's
// engine. It runs on a twin, built by replaying every step so far.

// history is the steps that made an engine what it is.
type history []*step

var writingFiles = []string{"save", "export", "show"}

// record leaves out what only looks, or writes a file. A sourced file's steps are recorded one by one.
func (h *history) record(_ context.Context, st *step, err error) {
	looks := st.entry != nil && st.entry.group == lookingGroup || st.is("queue show", "source", "help", "echo", "exit") || st.is(writingFiles...)
	if !looks && !is[stopped](err) && !is[usageError](err) {
		*h = append(*h, st)
	}
}

// replay runs the steps again. Those that failed the first time fail in the same way.
func (h history) replay(ctx context.Context, s *session) error {
	for _, st := range h {
		if !st.is(writingFiles...) {
			_ = s.runStep(ctx, st)
		}
	}
	return context.Cause(ctx)
}

// backstage runs work on a fresh engine that nobody sees.
func (a *app) backstage(run func(*session) error) error {
	nowhere := render.Stream{Writer: io.Discard}
	return a.withSessionAt(classroom, classroomOptions, render.NewPrinter(render.Raw, nowhere, nowhere), func(s *session) error {
		s.stdin, s.impatient = nil, true
		return run(s)
	})
}

// probe is the body by which a check's own messages are known. If the broker drops one, the learner is told why.
const probe = "probe"

// judge returns nil if a task's check passes after the steps in past, or else what is still wrong.
func (s *session) judge(ctx context.Context, past history, task *lessonPart) (shortfall *event.Feedback, _ error) {
	err := s.app.backstage(func(twin *session) error {
		twin.variables.values["run"] = s.variables.values["run"]
		if err := past.replay(ctx, twin); err != nil {
			return err
		}
		twin.hub.Current = twin.hub.Conns()[0]
		var failed *step
		var loss []string
		twin.hub.SetTrace(true)
		twin.out.listener = func(e event.Event) {
			if t, ok := e.(event.Trace); ok && t.Name == string(broker.Dropped) && string(t.Body) == probe {
				loss = []string{"the broker " + strings.TrimLeft(render.Lines(t)[0], " *")}
			}
		}
		twin.afterStep = func(_ context.Context, st *step, _ error) { failed = st }
		if err := twin.runSteps(ctx, task.check); err != nil && ctx.Err() == nil {
			shortfall = shortfallAt(task.check, failed, err)
			shortfall.Details = append(shortfall.Details, loss...)
		}
		return context.Cause(ctx)
	})
	return shortfall, err
}

// shortfallAt heads a failure with the nearest comment above its step, which says what was being tried.
func shortfallAt(check []step, failed *step, err error) *event.Feedback {
	f, failure := &event.Feedback{Text: "not yet", Details: []string{failed.Text}}, describe(err)
	for i := range check {
		if st := &check[i]; st.Comments != nil && st.Pos.Line <= failed.Pos.Line {
			f.Text, f.Details = "not yet: "+st.Comments[0], slices.Clone(st.Comments[1:])
		}
	}
	if !is[*unmet](err) {
		f.Details = append(f.Details, failure.Text)
	}
	f.Details = append(f.Details, failure.Details...)
	return f
}

// verifyLessons is learn --check.
func (a *app) verifyLessons(ctx context.Context, lessons []*lesson) error {
	out, summary := a.printer(), event.Summary{}
	for _, l := range lessons {
		t := trial{Verdict: event.Verdict{File: l.name, Outcome: "checked"}}
		if err := a.backstage(func(s *session) error { return s.verifyLesson(ctx, l) }); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			t.fail(err)
			t.Status = statusFailed // whatever the step met, it is the lesson that is wrong
			summary.Failed++
		}
		out.Emit(t.Verdict)
	}
	summary.Passed = len(lessons) - summary.Failed
	out.Emit(summary)
	if err := out.Flush(); err != nil || summary.Failed == 0 {
		return err
	}
	return reported(statusFailed)
}

func (s *session) verifyLesson(ctx context.Context, l *lesson) (err error) {
	var past history
	s.afterStep = past.record
	for i := range l.parts {
		switch part := &l.parts[i]; {
		case part.is("setup"):
			err = s.runSteps(ctx, part.body)
		case part.is("task"):
			err = s.verifyTask(ctx, &past, part)
		case part.is("predict"):
			_, err = s.prediction(ctx, part.step)
		case part.is("ask"):
			_, err = s.argumentsOf(part.step)
		default:
			if err = s.runStep(ctx, part.step); s.excuses(part.onward, err) {
				err = nil
			}
		}
		if err != nil {
			return stepError{l.parts[i].Pos, err}
		}
	}
	return nil
}

func (s *session) verifyTask(ctx context.Context, past *history, task *lessonPart) error {
	if before, err := s.judge(ctx, *past, task); before == nil {
		return cmp.Or(err, errors.New("this task's check passes before anything has been done"))
	}
	if err := s.runSteps(ctx, task.body); err != nil {
		return err
	}
	after, err := s.judge(ctx, *past, task)
	if after != nil {
		return explain(fmt.Errorf("this task's solution does not pass its check: %s", after.Text), after.Details...)
	}
	return err
}
