package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

// fact is something that a run did. Two brokers that behave alike give facts with equal keys.
type fact struct {
	// key is what is compared, and text what is shown.
	key, text string
	// step counts the steps before the one that it belongs to.
	step int
}

// factLog gathers a run's facts in streams. Order counts within a stream, and not between them.
type factLog struct {
	// leader is the run that this one keeps pace with, if any.
	leader   *factLog
	streams  map[string][]fact
	run      string
	steps    []syntax.Pos
	arrivals []int // by the end of each step
	// readings are the values that ${now.unix} and ${elapsed} have had, in order.
	readings []int64
	// routingUnknown is true if a send could not tell whether its message reached a queue.
	routingUnknown bool
	// retry is the outermost retry block that is running. Two brokers may need different numbers of tries,
	// so only its outcome is compared, and the messages that its own steps can neither have caused nor taken.
	retry *interp.Step
	// heardBefore counts the messages before it, and uncompared all that have been left out for that reason.
	heardBefore, uncompared int
}

const (
	streamOutcomes = "the step's outcome"
	streamRouting  = "routing"
)

func (l *factLog) watch(s *interp.Session) {
	if l.leader != nil {
		s.Variables.SetRun(l.leader.run)
	}
	l.run = s.Variables.Run()
	s.Variables.OnReading = l.shareReading
	l.streams = map[string][]fact{}
	before := func(st *interp.Step, _ *link.Conn) {
		if l.retry == nil && st.Has(interp.Retries) {
			l.retry, l.heardBefore = st, s.Hub.Inbox().Last()
		}
	}
	s.Observe(interp.Hooks{Before: before, OnEvent: l.addEvent, After: func(ctx context.Context, outcome interp.Outcome) {
		if l.retry != nil && l.retry != outcome.Step {
			return
		}
		if l.ignoresMessages() {
			l.uncompared += s.Hub.Inbox().Last() - l.heardBefore
		}
		l.retry = nil
		if outcome.Err == nil {
			l.keepPace(ctx, s.Hub)
		}
		l.addOutcome(outcome.Err)
		l.steps = append(l.steps, outcome.Step.Pos)
		l.arrivals = append(l.arrivals, s.Hub.Inbox().Last()-l.uncompared)
	}})
}

func (l *factLog) ignoresMessages() bool {
	return l.retry != nil && l.retry.HoldsMessaging()
}

// shareReading gives this run the leader's readings of the clock. They are plain numbers, so they
// could not be recognised in a message and left out, as the text of ${now} is.
func (l *factLog) shareReading(n int64) int64 {
	if l.retry != nil {
		return n
	}
	if l.leader != nil && len(l.readings) < len(l.leader.readings) {
		n = l.leader.readings[len(l.readings)]
	}
	l.readings = append(l.readings, n)
	return n
}

// keepPace waits for as many messages as the leader had after the same step, which takes timing out of the comparison.
func (l *factLog) keepPace(ctx context.Context, hub *link.Hub) {
	if l.leader == nil || len(l.steps) >= len(l.leader.arrivals) {
		return
	}
	wanted := l.leader.arrivals[len(l.steps)] + l.uncompared
	caughtUp := func() (bool, error) { return hub.Inbox().Last() >= wanted, nil }
	_, _ = hub.Wait(ctx, link.Waiting{For: catchUpTimeout, Until: caughtUp}) // The next step meets any fault again.
}

func (l *factLog) addOutcome(err error) {
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
		l.add(streamOutcomes, cmp.Or(refusal.Code.String(), refusal.Title, "refused"), "refused: "+refusal.Error())
		return
	}
	if failure, unmet := errors.AsType[*fail.Unmet](err); unmet {
		l.add(streamOutcomes, "unmet", "the expectation failed; it got "+failure.Got)
		return
	}
	l.add(streamOutcomes, "done", "done")
}

// add records a fact, without the parts of its key that differ from run to run.
func (l *factLog) add(stream, key, text string) {
	key = withoutGeneratedNames(match.WithoutRandomPart(key))
	key = match.Timestamp().ReplaceAllString(key, "(time)") // The engine has a clock of its own.
	l.streams[stream] = append(l.streams[stream], fact{key: key, text: text, step: len(l.steps)})
}

func withoutGeneratedNames(text string) string {
	return match.GeneratedName().ReplaceAllString(text, "(generated)")
}

func (l *factLog) addEvent(e event.Event) {
	if _, isMessage := e.(event.Message); l.retry != nil && !isMessage || l.ignoresMessages() {
		return
	}
	switch e := e.(type) {
	case event.Message:
		if !e.Full {
			stream := "the messages of " + e.Connection + "/" + e.Subscription
			shown := e
			shown.Frame.Headers = secret.Without(nil, e.Frame.Headers)
			l.add(stream, comparedHeaders(e)+string(e.Frame.Body), comparedHeaders(shown)+render.Preview(e.Frame.Body, 200))
		}
	case event.Sent:
		l.routingUnknown = l.routingUnknown || e.Blind
		l.add(streamRouting, fmt.Sprint(e.Count, e.Unrouted), render.Lines(e)[0])
	case event.Explanation:
		queues := strings.Fields(withoutGeneratedNames(strings.Join(e.Queues, " ")))
		slices.Sort(queues)
		l.add("the route", strings.Join(queues, " "), "it would reach "+cmp.Or(strings.Join(e.Queues, ", "), "no queue"))
	case event.Moved:
		l.add("what was moved", fmt.Sprint(e.Moved, e.PutBack), render.Lines(e)[0])
	case event.Change:
		if e.Action == "purged" || e.Action == "deleted" && e.Kind == broker.KindQueue {
			l.add("a queue's depth", fmt.Sprint(e.Messages), render.Lines(e)[0])
		}
	}
}

// comparedHeaders returns the headers that tell of a broker's behaviour, in a fixed order.
func comparedHeaders(m event.Message) string {
	var headers []string
	for _, h := range m.Frame.Headers.Distinct() {
		switch {
		case h.Name == "message-id" || h.Name == "ack" || h.Name == "subscription" || h.Name == "content-length":
		case stompclient.IsOwnReceipt(h):
		case h.Name == "priority" && h.Value == "0": // amqp091-go cannot tell it from none
		default:
			headers = append(headers, h.Name+":"+h.Value+" ")
		}
	}
	slices.Sort(headers)
	return strings.Join(headers, "") + "-- "
}

type difference struct {
	what  string
	step  int
	pos   syntax.Pos
	texts [2]string
}

// firstDifference prefers, within one step, the step's outcome, since a refusal explains the rest.
func firstDifference(a, b *factLog) (first *difference) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a.streams)), slices.Sorted(maps.Keys(b.streams))) {
		if name == streamRouting && b.routingUnknown {
			continue
		}
		d := diverge(a.streams[name], b.streams[name])
		if d == nil {
			continue
		}
		d.what = name
		if first == nil || d.step < first.step || d.step == first.step && name == streamOutcomes {
			first = d
		}
	}
	if first != nil {
		first.pos = a.steps[min(first.step, len(a.steps)-1)]
	}
	return first
}

// diverge returns the first place where two streams differ, or nil.
func diverge(a, b []fact) *difference {
	for i := range max(len(a), len(b)) {
		if i < len(a) && i < len(b) && a[i].key == b[i].key {
			continue
		}
		d := &difference{step: math.MaxInt, texts: [2]string{"nothing", "nothing"}}
		for side, facts := range [][]fact{a, b} {
			if i < len(facts) {
				d.step = min(d.step, facts[i].step)
				d.texts[side] = facts[i].text
			}
		}
		return d
	}
	return nil
}
