// Package triage says why a queue is growing, stuck or empty, from what can be seen of it.
package triage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/topo"
)

// The states of a queue, the worst first.
const (
	stuck    = "stuck"
	full     = "full"
	growing  = "growing"
	waiting  = "waiting"
	draining = "draining"
	flowing  = "flowing"
	empty    = "empty"
)

// needAttention lists the states that status reports, the worst first.
var needAttention = []string{stuck, full, growing}

// Facts are what has been seen of a queue. All but the Activity may be missing.
type Facts struct {
	broker.Activity
	Alarms []broker.Alarm
	// Readers are its consumers, and Detailed is true if the rest has been looked at too.
	Readers  []broker.ConsumerInfo
	Detailed bool
	Bindings []broker.Binding
	// BindingMistakes describe the keys among those that match less than they seem to.
	BindingMistakes []string
	// Feeders and Drainers describe the shovels and upstreams that lead to it and from it.
	Feeders, Drainers []string
}

type verdict struct{ state, cause, text string }

func conclude(state, cause, format string, args ...any) verdict {
	return verdict{state, cause, fmt.Sprintf(format, args...)}
}

// Diagnose gives the verdict on a queue, without its evidence.
func Diagnose(f Facts) event.Diagnosis {
	v := f.verdict()
	d := event.Diagnosis{Queue: f.Name, State: v.state, Cause: v.cause, Text: v.text, Ready: f.Ready, Unacked: f.Unacked}
	if f.RatesKnown {
		d.Rates = event.Rates{In: &f.In, Out: &f.Out}
	}
	return d
}

// NeedingAttention keeps the diagnoses that someone should act on, and puts the worst first.
func NeedingAttention(all []event.Diagnosis) []event.Diagnosis {
	rank := func(d event.Diagnosis) int { return slices.Index(needAttention, d.State) }
	all = slices.DeleteFunc(all, func(d event.Diagnosis) bool { return rank(d) < 0 })
	slices.SortStableFunc(all, func(a, b event.Diagnosis) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Ready.N+b.Unacked.N, a.Ready.N+a.Unacked.N))
	})
	return all
}

const causeDelay = "delay"

// TakenForDelayQueues names the queues whose lack of a consumer was excused. A work queue that has lost its workers can look the same.
func TakenForDelayQueues(all []event.Diagnosis) (names []string) {
	for _, d := range all {
		if d.Cause == causeDelay {
			names = append(names, d.Queue)
		}
	}
	return names
}

func (f Facts) verdict() verdict {
	switch {
	case !slices.Contains([]broker.QueueState{"", broker.Running, "idle", "flow"}, f.State):
		return conclude(stuck, "not-running", "it is %s, and delivers nothing", f.State)
	case !f.Ready.Known:
		return conclude(waiting, "unknown", "the broker has no figures for it yet")
	case f.Type == broker.Stream:
		return conclude(flowing, "stream", "a stream keeps its %s after they have been read, so they are no backlog", f.messages())
	case f.Redelivered > 1 && f.Redelivered > f.Out/2:
		return conclude(stuck, "redelivery-loop", "its consumers give messages back as fast as they get them, %s a second", rate(f.Redelivered))
	case f.Ready.N == 0:
		return f.whyEmpty()
	}
	v := f.whyWaiting()
	if fate := f.overflow(); fate != "" {
		v.state = full
		v.text = fate + "; " + v.text
	}
	return v
}

func (f Facts) messages() string { return render.Count(f.Ready.N, "message") }

func rate(perSecond float64) string { return render.Rate(&perSecond) }

// overflow says what happens to the next message if the queue is at a limit, or returns "".
func (f Facts) overflow() string {
	depth := broker.Depth{Messages: f.Ready.N, Bytes: f.ReadyBytes.N}
	usualSize := max(1, depth.Bytes/depth.Messages)
	switch {
	case f.Limits == nil:
	case f.Limits.Rejects(depth, usualSize):
		return "it is at its length limit, and refuses new messages"
	case f.Limits.DropsHead(depth.With(usualSize)):
		return "it is at its length limit, and drops its oldest message for each new one"
	}
	return ""
}

func (f Facts) whyWaiting() verdict {
	backedUp := stuck
	if f.In > f.Out && f.Out > 0 {
		backedUp = growing
	}
	holders := f.fullPrefetches()
	switch {
	case !f.Consumers.Known:
		return conclude(waiting, "unknown", "it holds %s, and its consumers cannot be seen", f.messages())
	case f.Consumers.N == 0:
		return f.whyUnconsumed()
	case f.Out == 0 && len(holders) > 0:
		return conclude(backedUp, "prefetch-full", "%s holds its whole prefetch, and is acknowledging nothing%s",
			render.Fold(holders, 3), phrase.If(f.standbys() > 0, "; %d more on standby, since it has a single active consumer", f.standbys()))
	case f.Out == 0 && f.Unacked.N > 0:
		return conclude(backedUp, "prefetch-full", "%d ready, while its consumers hold %d unacknowledged and take no more", f.Ready.N, f.Unacked.N)
	case !f.RatesKnown:
		return conclude(waiting, "unknown", "it holds %s and has consumers, but its rates cannot be seen", f.messages())
	case f.Out == 0:
		return conclude(stuck, "not-delivering", "it holds %s and has consumers, but delivers nothing", f.messages())
	case f.In > f.Out && float64(f.Ready.N) > f.Out:
		return conclude(growing, "slow-consumers", "%s messages a second come in, and its consumers take only %s", rate(f.In), rate(f.Out))
	case f.In >= f.Out:
		return conclude(flowing, "keeping-up", "its consumers take about as many as come in, %s a second", rate(f.Out))
	}
	left := time.Duration(float64(f.Ready.N) / (f.Out - f.In) * float64(time.Second))
	return conclude(draining, "backlog", "at this rate its %s are gone in %v", f.messages(), left.Round(time.Second))
}

func (f Facts) whyUnconsumed() verdict {
	state := stuck
	if f.In > f.Out {
		state = growing
	}
	switch {
	case f.Limits != nil && f.Limits.MessageTTL != broker.Forever && f.Limits.DeadLetterExchange != nil:
		return conclude(waiting, causeDelay, "it has no consumer, and dead-letters each message after %v, as a delay queue does", f.Limits.MessageTTL)
	case len(f.Drainers) > 0:
		return conclude(state, "shovel-down", "it holds %s, and %s, which should drain it, is not consuming", f.messages(), f.Drainers[0])
	case f.Out > 0:
		return conclude(draining, "polled", "it has no consumer, but %s messages a second are taken by basic.get", rate(f.Out))
	}
	return conclude(state, "no-consumer", "it holds %s, and has no consumer", f.messages())
}

func (f Facts) whyEmpty() verdict {
	holders := f.fullPrefetches()
	switch {
	case f.Unacked.N > 0 && f.Out == 0 && len(holders) > 0:
		return conclude(stuck, "prefetch-full", "%s holds its whole prefetch, and is acknowledging nothing", render.Fold(holders, 3))
	case f.Unacked.N > 0 && f.Out == 0:
		return conclude(waiting, "unacked", "none is ready, and its consumers hold %d that they have not acknowledged", f.Unacked.N)
	case f.Out > 0:
		return conclude(flowing, "keeping-up", "its consumers take all that comes in, %s a second", rate(f.Out))
	case len(f.Alarms) > 0:
		return conclude(empty, "alarm", "a %s alarm is blocking every publisher", f.Alarms[0].Resource)
	case f.In > 0 && f.Limits != nil && f.Limits.MessageTTL != broker.Forever:
		return conclude(empty, "expiring", "messages come in, but expire after %v", f.Limits.MessageTTL)
	case len(f.BindingMistakes) > 0:
		return conclude(empty, "bad-binding", "%s", f.BindingMistakes[0])
	case len(f.Feeders) > 0:
		return conclude(empty, "no-publisher", "nothing is coming in, though %s feeds it", f.Feeders[0])
	case f.Detailed && len(f.Bindings) == 0:
		return conclude(empty, "unbound", "it has no binding, so only a message that is sent to it by name reaches it")
	case !f.RatesKnown:
		return conclude(empty, "unknown", "it holds nothing, and its rates cannot be seen")
	}
	return conclude(empty, "no-publisher", "nothing is being published that reaches it")
}

// unackedOf returns what a consumer holds. The only active one holds all that the queue has out, which is the fresher count.
func (f Facts) unackedOf(c broker.ConsumerInfo) broker.Count {
	if c.Active && len(f.Readers)-f.standbys() == 1 && (!c.Unacked.Known || c.Unacked.Lagging) && f.Unacked.Known {
		return f.Unacked
	}
	return c.Unacked
}

func (f Facts) isFull(c broker.ConsumerInfo) bool {
	return !c.AutoAck && c.Prefetch > 0 && f.unackedOf(c).N >= c.Prefetch
}

// fullPrefetches names the active consumers, if every one of them has a full prefetch.
func (f Facts) fullPrefetches() (names []string) {
	for _, c := range f.Readers {
		if c.Active && !f.isFull(c) {
			return nil
		}
		if c.Active {
			names = append(names, cmp.Or(topo.ClientName(c.Connection), c.Tag))
		}
	}
	return names
}

func (f Facts) standbys() (count int) {
	for _, c := range f.Readers {
		if !c.Active {
			count++
		}
	}
	return count
}
