package lesson

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// history is the steps that made an engine what it is.
type history []*interp.Step

// record leaves out what only looks, or writes a file. The steps of a loop or a sourced file are recorded one by one.
func (h *history) record(_ context.Context, outcome interp.Outcome) {
	if outcome.Step.Has(interp.OnlyLooks | interp.WritesFile | interp.RunsOthers) {
		return
	}
	if fail.Is[fail.Stopped](outcome.Err) || fail.Is[fail.UsageError](outcome.Err) {
		return
	}
	*h = append(*h, outcome.Step.With(outcome.Locals))
}

// after returns the steps that follow the first n, if there are any.
func (h history) after(n int) history { return h[min(n, len(h)):] }

// lines returns the steps as they were written.
func (h history) lines() (lines []string) {
	for _, st := range h {
		lines = append(lines, strings.Split(st.Text, "\n")...)
	}
	return lines
}

// replay runs the steps again. Those that failed the first time fail in the same way.
func (h history) replay(ctx context.Context, s *interp.Session) error {
	for _, st := range h {
		if !st.Has(interp.WritesFile) && st.Later == nil { // What was deferred is waiting still.
			_ = s.RunStep(ctx, st)
		}
	}
	return context.Cause(ctx)
}

// withScratchSession runs work on a fresh engine, and prints nothing.
func withScratchSession(env *interp.Env, work func(*interp.Session) error) error {
	nowhere := render.Stream{Writer: io.Discard}
	out := render.NewPrinter(render.Raw, nowhere, nowhere, nil)
	return env.WithSessionAt(lessonBroker, lessonOptions, out, func(s *interp.Session) error {
		s.Stdin = nil
		s.InLesson = true
		return work(s)
	})
}

// probeBody marks the messages that a check sends. If the broker drops one, the learner is told why.
const probeBody = "probe"

// checker judges answers to one task.
//
// A check may send, crash and restart as it likes, because it never touches the learner's engine.
// It runs on a twin, which is built by replaying steps.
type checker struct {
	session *interp.Session
	task    task
	// start holds the steps before the task was set.
	start history
	// solution is the task's own as it ran, with its loops unrolled. unsolved is what it left wrong, or nil.
	solution history
	unsolved *shortfall
	wanted   []wantedRoutes
}

// shortfall is what is still wrong with an answer.
type shortfall struct {
	// lacking says in a sentence what should be so. It may be empty.
	lacking string
	details []string
	// routing is nil unless a routes step has found a message that goes another way.
	routing *misrouted
}

// isSurplus reports whether a message reaches a queue that it should not, and no further binding would mend that.
func (s *shortfall) isSurplus() bool { return s.routing != nil && s.routing.isSurplus() }

func (s *shortfall) equal(other *shortfall) bool {
	return s != nil && other != nil && s.lacking == other.lacking && slices.Equal(s.details, other.details)
}

// summary is one line: without a comment, the step that failed.
func (s *shortfall) summary() string {
	if s.lacking == "" && len(s.details) > 0 {
		return s.details[0]
	}
	return s.lacking
}

func (s *shortfall) verdict() string {
	return "not yet" + wording.If(s.lacking != "", ": %s", s.lacking)
}

// newChecker runs the task's solution from start, to learn what answers are compared with.
func newChecker(ctx context.Context, s *interp.Session, start history, t task) (*checker, error) {
	c := &checker{session: s, task: t, start: slices.Clone(start)}
	err := c.onTwin(ctx, plannedSteps(t.Step), func(solved *twin) error {
		c.solution = slices.Clone(solved.tried)
		judge := &routeJudge{isSolution: true}
		c.unsolved = solved.runCheck(ctx, t.check(), judge)
		c.wanted = judge.wanted
		return context.Cause(ctx)
	})
	return c, err
}

// judge returns nil if the check passes after an answer.
func (c *checker) judge(ctx context.Context, answer history) (*shortfall, error) {
	var found *shortfall
	err := c.onTwin(ctx, answer, func(t *twin) error {
		found = t.runCheck(ctx, c.task.check(), &routeJudge{wanted: c.wanted, given: t.given})
		return context.Cause(ctx)
	})
	return found, err
}

// rightAnswers returns the solution, and then the author's right blocks.
func (c *checker) rightAnswers() []history {
	answers := []history{c.solution}
	for _, block := range c.task.answers {
		if block.Entry == rightWord {
			answers = append(answers, plannedSteps(block))
		}
	}
	return answers
}

// twin is a session on an engine of its own, on which an answer has been run.
type twin struct {
	*interp.Session
	// given names the queues from before the answer. tried and acks are of the answer itself.
	given []string
	tried history
	acks  *ackCounter

	mu   sync.Mutex // guards sent
	sent []*broker.Message
}

// published returns the messages that the twin's steps have sent.
func (t *twin) published() []*broker.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.sent)
}

// onTwin replays the start and an answer, and calls work on the first connection.
func (c *checker) onTwin(ctx context.Context, answer history, work func(*twin) error) error {
	return withScratchSession(c.session.Env, func(s *interp.Session) error {
		t := &twin{Session: s, acks: &ackCounter{hub: s.Hub, byQueue: map[string]int{}}}
		s.Variables.SetRun(c.session.Variables.Run())
		s.Hub.OnPublish = func(_ *target.Target, _ string, m *broker.Message) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.sent = append(t.sent, m)
		}
		if err := c.start.replay(ctx, s); err != nil {
			return err
		}
		private := privateQueueNames(s)
		for _, queue := range s.Hub.Conns()[0].Inspect().NamesOf(ctx, broker.KindQueue) {
			t.given = append(t.given, cmp.Or(private[queue], queue))
		}
		s.Observe(t.acks)
		s.Observe(interp.Hooks{After: t.tried.record})
		if err := answer.replay(ctx, s); err != nil {
			return err
		}
		s.Hub.Current = s.Hub.Conns()[0]
		return work(t)
	})
}

// observerOfCheck finds the observer that a word of a check needs, and refuses the word anywhere else.
func observerOfCheck[T interp.Observer](s *interp.Session, word string) (none T, _ error) {
	for _, observer := range s.Observers() {
		if found, ok := observer.(T); ok {
			return found, nil
		}
	}
	return none, fail.Usage("%s belongs in a task, after check", word)
}

// runCheck returns nil if the steps pass.
func (t *twin) runCheck(ctx context.Context, check []interp.Step, judge *routeJudge) *shortfall {
	t.Hub.SetTrace(true)
	t.Observe(judge)
	last := &check[0]
	var loss []string
	t.Observe(interp.Hooks{
		After: func(_ context.Context, outcome interp.Outcome) {
			if outcome.Step.Sections == nil { // A loop fails by its last step.
				last = outcome.Step
			}
		},
		OnEvent: func(e event.Event) {
			trace, ok := e.(event.Trace)
			if ok && trace.Name == string(broker.Dropped) && string(trace.Body) == probeBody {
				loss = []string{"the broker " + strings.TrimLeft(render.Lines(trace)[0], " *")}
			}
		},
	})
	err := t.RunSteps(ctx, check)
	if err == nil {
		return nil
	}
	found := shortfallOf(check, last, err)
	found.details = append(found.details, loss...)
	if surplus := t.laterSurplus(ctx, check, last); surplus != nil {
		return surplus
	}
	return found
}

// laterSurplus returns the message too many that a routes step would have found, had an expectation not failed before it.
// That is a mistake already, whereas the expectation may only be waiting for the learner's next step.
func (t *twin) laterSurplus(ctx context.Context, check []interp.Step, failed *interp.Step) *shortfall {
	at := slices.IndexFunc(check, func(st interp.Step) bool { return st.Pos == failed.Pos })
	if at < 0 || failed.Entry == routesWord {
		return nil
	}
	// Any step but an expectation may change the routing, so none is passed over.
	for ; at < len(check) && check[at].Has(interp.Expectation); at++ {
		if st := &check[at]; st.Entry == routesWord {
			err := t.RunStep(ctx, st)
			if m, ok := errors.AsType[*misrouted](err); ok && m.isSurplus() {
				return shortfallOf(check, st, err)
			}
		}
	}
	return nil
}

// shortfallOf heads a failure with the nearest comment above its step, which says what was being tried.
// A difference in routing is headed by its message, and only that step's own comment follows.
func shortfallOf(check []interp.Step, failed *interp.Step, err error) *shortfall {
	found := &shortfall{details: []string{failed.Text}}
	if m, ok := errors.AsType[*misrouted](err); ok {
		found.lacking = m.Error()
		found.details = slices.Concat(failed.Comments, m.details())
		found.routing = m
		return found
	}
	failure := fail.Describe(err)
	if failed.Entry == routesWord {
		// The routing could not be compared, and the comment above an earlier step would not say why.
		found.lacking = failure.Text
		found.details = slices.Concat(failed.Comments, failure.Details)
		return found
	}
	for _, st := range check {
		if st.Comments != nil && st.Pos.Line <= failed.Pos.Line {
			found.lacking = st.Comments[0]
			found.details = slices.Clone(st.Comments[1:])
		}
	}
	if !fail.Is[*fail.Unmet](err) {
		found.details = append(found.details, failure.Text)
	}
	found.details = append(found.details, failure.Details...)
	return found
}
