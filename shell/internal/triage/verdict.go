package triage

import (
	"cmp"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lint"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
)

func (q subject) verdict() verdict {
	if why := q.Outage(); why != "" {
		return conclude(down, causeUnreachable, "%s", why)
	}
	if why := q.Halt(); why != "" {
		return conclude(stuck, causeUnreachable, "%s, and delivers nothing", why)
	}
	switch {
	case !q.Ready.Known():
		return conclude(unknown, causeUnknown, "%s", q.Ready.Why())
	case q.Type == broker.Stream:
		return conclude(flowing, "stream", "a stream keeps its %s after they have been read, so they are no backlog", q.messages())
	}
	v, failing := q.whyFailing()
	switch {
	case !failing && q.Withheld.Exceeds(0) && !q.Ready.Exceeds(0):
		v = q.whyWithheld()
	case !failing && q.Ready.Is(0):
		return q.whyNoneReady()
	case !failing:
		v = q.whyWaiting()
	}
	if fate := q.overflow(); fate != "" {
		v.state = full
		v.text = fate + "; " + v.text
	}
	return v
}

func (q subject) messages() string { return render.Known(q.Ready, "message") }

func rate(perSecond float64) string { return render.Rate(&perSecond) }

// withoutRates is the verdict where all else looks well, since only the rates would show that it is.
func (q subject) withoutRates() verdict {
	why := cmp.Or(q.vhost.Hides(snapshot.Rates), "the broker has not measured them yet")
	return conclude(unknown, causeUnknown, "the rates cannot be seen, since %s", why)
}

// overflow says what happens to the next message if the queue is at a limit, or returns "".
func (q subject) overflow() string {
	depth, _ := q.Depth()
	if q.Limits == nil || depth.Messages == 0 {
		return ""
	}
	usualSize := max(1, depth.Bytes/depth.Messages)
	switch {
	case q.Limits.Rejects(depth, usualSize):
		return "it is at its length limit, and refuses new messages"
	case q.Limits.DropsHead(depth.With(usualSize)):
		return "it is at its length limit, and drops its oldest message for each new one"
	}
	return ""
}

// fewestUnaccounted is how many deliveries must be neither acknowledged nor held, before that is more than a gap between two figures.
const fewestUnaccounted = 3

// whyFailing looks for consumers that get messages, and reject them or give them back.
func (q subject) whyFailing() (_ verdict, failing bool) {
	flow := q.Flow
	if flow == nil {
		return verdict{}, false
	}
	if flow.Redelivered > 1 && flow.Redelivered > flow.Out/2 && flow.Acked < flow.Out/2 {
		return conclude(stuck, causeRequeueLoop, "its consumers give messages back as fast as they get them, %s a second", rate(flow.Redelivered)), true
	}
	unaccounted := (flow.Out-flow.Acked)*flow.Over.Seconds() - float64(max(flow.Held, q.Unacked.Or(0)))
	if q.Consumers.Is(0) || flow.Acked >= flow.Out/2 || unaccounted < fewestUnaccounted {
		return verdict{}, false
	}
	acked := "none"
	if flow.Acked > 0 {
		acked = "only " + rate(flow.Acked)
	}
	facts := "its consumers get " + rate(flow.Out) + " messages a second, and acknowledge " + acked
	if path, loops := q.vhost.RetryPath(q.Name); loops {
		return conclude(stuck, causeRetryLoop, "%s; what they reject comes back to it%s, in a retry loop",
			facts, phrase.If(path != nil, " through %s", render.Fold(path, 3))), true
	}
	fate := ""
	if q.LimitsKnown() {
		fate = "; what they reject is lost, since it has no dead-letter exchange"
	}
	if q.Limits != nil && q.Limits.DeadLetterExchange != nil {
		fate = "; what they reject is dead-lettered"
	}
	return conclude(stuck, causeUnacknowledged, "%s%s", facts, fate), true
}

// whyWithheld is the verdict on a quorum queue whose messages are neither ready nor with a consumer.
func (q subject) whyWithheld() verdict {
	if q.Limits != nil && q.Limits.Retry != (broker.DelayedRetry{}) {
		return conclude(waiting, causeWithheld, "it has %s that wait for a retry, or to be dead-lettered", render.Known(q.Withheld, "message"))
	}
	return conclude(stuck, causeWithheld, "it keeps %s, since no queue has taken them from its dead-letter exchange", render.Known(q.Withheld, "dead letter"))
}

// whyHeld looks for consumers that hold messages, and do not get on with them.
func (q subject) whyHeld() (_ verdict, held bool) {
	if q.Flow == nil || !q.Unacked.Exceeds(0) {
		return verdict{}, false
	}
	hoarders := q.hoarders()
	if q.Flow.Acked > 0 {
		// At their pace, they hold more than a minute's work.
		if len(hoarders) == 0 || !q.Unacked.Exceeds(int(q.Flow.Acked*time.Minute.Seconds())) {
			return verdict{}, false
		}
		return conclude(growing, causeHoarding, "%s has no prefetch, so its consumers hold %s while they acknowledge only %s a second",
			render.Fold(hoarders, 3), render.Known(q.Unacked, "message"), rate(q.Flow.Acked)), true
	}
	if holders := q.fullPrefetches(); len(holders) > 0 {
		return conclude(stuck, causePrefetch, "%s holds its whole prefetch, and is acknowledging nothing%s", render.Fold(holders, 3),
			phrase.If(q.standbys() > 0, "; %d more on standby, since it has a single active consumer", q.standbys())), true
	}
	switch {
	case len(hoarders) > 0 && q.Unacked.Exceeds(1):
		return conclude(stuck, causeHoarding, "%s has no prefetch, so its consumers have taken %s, and they are acknowledging nothing",
			render.Fold(hoarders, 3), render.Known(q.Unacked, "message")), true
	case q.Ready.Exceeds(0):
		return conclude(stuck, causePrefetch, "%s ready, while its consumers hold %s unacknowledged and take no more", q.Ready, q.Unacked), true
	}
	return conclude(waiting, causeUnacked, "none is ready, and its consumers hold %s that they have not acknowledged", q.Unacked), true
}

func (q subject) whyWaiting() verdict {
	if q.Consumers.Is(0) {
		return q.whyUnconsumed()
	}
	if v, held := q.whyHeld(); held {
		return v
	}
	switch {
	case !q.Consumers.Known():
		return conclude(unknown, causeUnknown, "the consumers cannot be seen, since %s", q.Consumers.Why())
	case q.Flow == nil:
		return q.withoutRates()
	}
	in, out := q.Flow.In, q.Flow.Out
	ready := float64(q.Ready.Or(0))
	switch {
	case out == 0:
		return conclude(stuck, causeNotDelivering, "it holds %s and has consumers, but delivers nothing", q.messages())
	case in > out && ready > out:
		return conclude(growing, causeSlow, "%s messages a second come in, and its consumers take only %s", rate(in), rate(out))
	case q.Flow.Acked == 0:
		return q.notYetAcknowledged()
	case in >= out:
		return conclude(flowing, "keeping-up", "its consumers take about as many as come in, %s a second", rate(out))
	}
	left := time.Duration(ready / (out - in) * float64(time.Second))
	return conclude(draining, "backlog", "at this rate its %s are gone in %v", q.messages(), left.Round(time.Second))
}

func (q subject) notYetAcknowledged() verdict {
	return conclude(waiting, causeUnacked, "it has lately delivered %s messages a second, and none was acknowledged", rate(q.Flow.Out))
}

func (q subject) whyUnconsumed() verdict {
	state := stuck
	if q.Flow != nil && q.Flow.In > q.Flow.Out {
		state = growing
	}
	drainers, sources := q.drainers(), q.failingInto()
	switch {
	case isDelayQueue(q.QueueInfo):
		return conclude(waiting, causeDelay, "it has no consumer, and dead-letters each message after %v, as a delay queue does", q.Limits.MessageTTL)
	case len(drainers) > 0:
		return conclude(state, causeShovel, "it holds %s, and %s, which should drain it, is not consuming", q.messages(), drainers[0])
	case q.Flow != nil && q.Flow.Acked > 0:
		return conclude(draining, "polled", "it has no consumer, but %s messages a second are taken by basic.get", rate(q.Flow.Acked))
	case len(sources) > 0 && state == growing:
		return conclude(growing, causeDeadLetters, "it takes the dead letters of %s, %s a second, and holds %s",
			render.Fold(sources, 3), rate(q.Flow.In), q.Ready)
	case len(sources) > 0:
		return conclude(waiting, causeDeadLetters, "it takes the dead letters of %s, and holds %s; tally says why they died",
			render.Fold(sources, 3), q.Ready)
	}
	return conclude(state, causeNoConsumer, "it holds %s, and has no consumer", q.messages())
}

func isDelayQueue(q broker.QueueInfo) bool {
	return q.Limits != nil && q.Limits.MessageTTL != broker.Forever && q.Limits.DeadLetterExchange != nil && !q.Consumers.Exceeds(0)
}

// failingInto names the queues whose dead letters end in this one. What a delay queue passes on is work, and no dead letter.
func (q subject) failingInto() []string {
	return slices.DeleteFunc(slices.Clone(q.vhost.DeadLetterSources(q.Name)), func(name string) bool {
		return name == q.Name || isDelayQueue(*q.vhost.Queue(name))
	})
}

func (q subject) whyNoneReady() verdict {
	if v, held := q.whyHeld(); held {
		return v
	}
	switch {
	case !q.Unacked.Known():
		return conclude(unknown, causeUnknown, "%s", q.Unacked.Why())
	case q.Flow == nil && !q.Unacked.Is(0):
		return q.withoutRates()
	case q.Flow != nil && q.Flow.Acked > 0:
		return conclude(flowing, "keeping-up", "its consumers take all that comes in, %s a second", rate(q.Flow.Acked))
	case q.Flow != nil && q.Flow.Out > 0 && !q.Consumers.Is(0):
		return q.notYetAcknowledged()
	}
	return q.whyEmpty()
}

func (q subject) whyEmpty() verdict {
	alarms, feeders := q.vhost.Broker.Alarms(), q.feeders()
	arriving := q.Flow != nil && q.Flow.In > 0
	expires := q.Limits != nil && q.Limits.MessageTTL != broker.Forever
	switch {
	case len(alarms) > 0:
		return conclude(empty, "alarm", "a %s alarm is blocking every publisher", alarms[0].Resource)
	case arriving && isDelayQueue(q.QueueInfo):
		return conclude(empty, "passing-on", "messages come in, and are dead-lettered after %v", q.Limits.MessageTTL)
	case arriving && expires:
		return conclude(empty, causeExpiring, "messages come in, but expire after %v", q.Limits.MessageTTL)
	case arriving:
		return conclude(empty, "not-kept", "%s messages a second have lately come in, and none was delivered: they have expired, or were dropped or purged", rate(q.Flow.In))
	}
	if mistake := q.bindingMistake(); mistake != "" {
		return conclude(empty, "bad-binding", "%s", mistake)
	}
	if missed := q.unroutedNearby(); missed != "" {
		return conclude(empty, "unrouted", "messages are published to %s, but some match no binding, and reach no queue", missed)
	}
	switch {
	case q.Flow == nil:
		return verdict{empty, causeUnknown, q.withoutRates().text}
	case len(feeders) > 0:
		return conclude(empty, "no-publisher", "nothing is coming in, though %s feeds it", feeders[0])
	case len(q.bindings()) == 0:
		return conclude(empty, "unbound", "it has no binding, so only a message that is sent to it by name reaches it")
	}
	return conclude(empty, "no-publisher", "nothing is being published that reaches it")
}

func (q subject) bindings() []broker.Binding { return q.vhost.BindingsTo(broker.KindQueue, q.Name) }

// bindingMistake describes a key of the queue's that matches less than it seems to, or returns "".
func (q subject) bindingMistake() string {
	for _, b := range q.bindings() {
		if code, text := lint.KeyMistake(q.vhost.TypeOf(b.Source), b.Key); code != "" {
			return "it is bound to " + b.Source + ", but " + text
		}
	}
	return ""
}

// unroutedNearby names an exchange that the queue is bound to, and whose messages have lately reached no queue.
func (q subject) unroutedNearby() string {
	for _, b := range q.bindings() {
		if slices.Contains(q.vhost.Unrouted.Exchanges, b.Source) {
			return b.Source
		}
	}
	return ""
}
