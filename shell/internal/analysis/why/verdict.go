package why

import (
	"cmp"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/lint"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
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
		return q.streamVerdict()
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

func (q subject) messages() string { return wording.Known(q.Ready, "message") }

func rate(perSecond float64) string { return render.Rate(&perSecond) }

// withoutRates is the verdict where all else looks well, since only the rates would show that it is.
func (q subject) withoutRates() verdict {
	why := cmp.Or(q.vhost.Hides(snapshot.Rates), "the broker has not measured them yet")
	return conclude(unknown, causeUnknown, "the rates cannot be seen, since %s", why)
}

// tooEarly is the verdict on consumers that have not acknowledged, and have not been silent for long enough to be stuck.
func tooEarly() verdict {
	return conclude(unknown, causeUnknown, "no acknowledgement has come lately, but it is too early to tell a stuck consumer from a slow one")
}

func newBacklog() verdict {
	return conclude(unknown, causeUnknown, "the backlog is too new to tell whether the consumers keep up")
}

func (q subject) ttl() time.Duration {
	if q.Limits == nil {
		return broker.Forever
	}
	return q.Limits.MessageTTL
}

func (q subject) hasTTL() bool { return q.ttl() != broker.Forever }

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

// failingFlow returns the rates of a stretch in which most deliveries were not acknowledged, and are not held either.
// It returns nil if there was none. The longer stretch is for a queue that gets few messages.
func (q subject) failingFlow() *broker.Flow {
	if q.History == nil {
		unaccounted := (q.Flow.Out-q.Flow.Acked)*q.Flow.Over.Seconds() - float64(max(q.Flow.Held, q.Unacked.Or(0)))
		if q.Flow.Acked < q.Flow.Out/2 && unaccounted >= fewestUnaccounted {
			return q.Flow
		}
		return nil
	}
	for _, length := range []time.Duration{shortestStretch, longWait} {
		stretch := q.History.Last(length)
		moved := stretch.Change()
		if 2*moved.Acked < moved.Delivered && q.unaccounted(stretch) >= fewestUnaccounted {
			return new(ratesOf(moved, stretch.Span()))
		}
	}
	return nil
}

// whyFailing looks for consumers that get messages, and reject them or give them back.
func (q subject) whyFailing() (_ verdict, failing bool) {
	flow := q.Flow
	if flow == nil {
		return verdict{}, false
	}
	if flow.Redelivered > 1 && flow.Redelivered > flow.Out/2 && flow.Acked < flow.Out/2 && (q.History == nil || q.failingFlow() != nil) {
		return conclude(stuck, causeRequeueLoop, "its consumers give messages back as fast as they get them, %s a second", rate(flow.Redelivered)), true
	}
	flow = q.failingFlow()
	if q.Consumers.Is(0) || flow == nil {
		return verdict{}, false
	}
	acked := "none"
	if flow.Acked > 0 {
		acked = "only " + rate(flow.Acked)
	}
	facts := "its consumers get " + rate(flow.Out) + " messages a second, and acknowledge " + acked
	if path, loops := q.vhost.RetryPath(q.Name); loops {
		return conclude(stuck, causeRetryLoop, "%s; what they reject comes back to it%s, in a retry loop",
			facts, wording.If(path != nil, " through %s", wording.Fold(path, 3))), true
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
		return conclude(waiting, causeWithheld, "it has %s that wait for a retry, or to be dead-lettered", wording.Known(q.Withheld, "message"))
	}
	return conclude(stuck, causeWithheld, "it keeps %s, since no queue has taken them from its dead-letter exchange", wording.Known(q.Withheld, "dead letter"))
}

// whyHeld looks for consumers that hold messages, and do not get on with them.
func (q subject) whyHeld() (_ verdict, held bool) {
	if q.Flow == nil || !q.Unacked.Exceeds(0) {
		return verdict{}, false
	}
	hoarders := q.hoarders()
	if q.Flow.Acked > 0 {
		// At their pace, they hold more than a minute's work, and more than they have lately acknowledged.
		work := max(q.Flow.Acked*max(time.Minute, q.Flow.Over).Seconds(), float64(len(hoarders)))
		if len(hoarders) == 0 || !q.Unacked.Exceeds(int(work)) {
			return verdict{}, false
		}
		return conclude(growing, causeHoarding, "%s has no prefetch, so its consumers hold %s while they acknowledge only %s a second",
			wording.Fold(hoarders, 3), wording.Known(q.Unacked, "message"), rate(q.Flow.Acked)), true
	}
	if !q.holdsTooLong() {
		return tooEarly(), true
	}
	if holders := q.fullPrefetches(); len(holders) > 0 {
		return conclude(stuck, causePrefetch, "%s holds its whole prefetch, and is acknowledging nothing%s", wording.Fold(holders, 3),
			wording.If(q.standbys() > 0, "; %d more on standby, since it has a single active consumer", q.standbys())), true
	}
	switch {
	case q.Ready.Exceeds(0) && len(q.withoutCredit()) > 0:
		return conclude(stuck, causeNoCredit, "%s holds %s unsettled, and gives no more credit",
			wording.Fold(q.withoutCredit(), 3), wording.Known(q.Unacked, "message")), true
	case len(hoarders) > 0 && q.Unacked.Exceeds(1):
		return conclude(stuck, causeHoarding, "%s has no prefetch, so its consumers have taken %s, and they are acknowledging nothing",
			wording.Fold(hoarders, 3), wording.Known(q.Unacked, "message")), true
	case q.Ready.Exceeds(0):
		return conclude(stuck, causePrefetch, "%s ready, while its consumers hold %s unacknowledged and take no more", q.Ready, q.Unacked), true
	}
	return conclude(waiting, causeUnacked, "none is ready, and its consumers hold %s that they have not acknowledged", q.Unacked), true
}

// holdsTooLong reports whether consumers that acknowledge nothing have had time enough. While one with a prefetch
// still gets messages, it may be filling a batch.
func (q subject) holdsTooLong() bool {
	if q.isConsumedByHand() {
		return true
	}
	if len(q.hoarders()) > 0 {
		return overdue(q.History, unacknowledgedFor, longWait)
	}
	if len(q.fullPrefetches()) == 0 {
		return overdue(q.History, stillFor, longWait)
	}
	var least time.Duration
	for _, c := range q.readers() {
		least = max(least, patienceWith(c))
	}
	return overdue(q.History, stillFor, least)
}

func (q subject) whyWaiting() verdict {
	if q.Consumers.Is(0) {
		return q.whyUnconsumed()
	}
	if v, held := q.whyHeld(); held {
		return v
	}
	if v, starved := q.whyNoCredit(); starved {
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
	case (out == 0 || in > out && ready > max(out, 1)) && q.backlogIsNew():
		return newBacklog()
	case out == 0:
		return conclude(stuck, causeNotDelivering, "it holds %s and has consumers, but delivers nothing", q.messages())
	case in > out && ready > out && q.backlogRises():
		return conclude(growing, causeSlow, "%s messages a second come in, and its consumers take only %s", rate(in), rate(out))
	case q.Flow.Acked == 0:
		return q.notYetAcknowledged()
	case in >= out:
		return conclude(flowing, "keeping-up", "its consumers take about as many as come in, %s a second", rate(out))
	}
	left := time.Duration(ready / (out - in) * float64(time.Second))
	return conclude(draining, "backlog", "at this rate its %s are gone in %v", q.messages(), left.Round(time.Second))
}

// whyNoCredit looks for receivers that get nothing because they have asked for nothing.
func (q subject) whyNoCredit() (_ verdict, starved bool) {
	receivers := q.withoutCredit()
	if len(receivers) == 0 || !q.Ready.Exceeds(0) || q.Flow != nil && q.Flow.Out > 0 {
		return verdict{}, false
	}
	return conclude(stuck, causeNoCredit, "it holds %s, but %s has given no credit, and an AMQP 1.0 receiver gets only what it asks for",
		q.messages(), wording.Fold(receivers, 3)), true
}

func (q subject) notYetAcknowledged() verdict {
	if q.History != nil {
		return tooEarly()
	}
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
	case len(sources) == 0 && q.expiresUnread():
		return q.expiring(stuck)
	case len(sources) > 0 && state == growing:
		return conclude(growing, causeDeadLetters, "it takes the dead letters of %s, %s a second, and holds %s",
			wording.Fold(sources, 3), rate(q.Flow.In), q.Ready)
	case len(sources) > 0:
		return conclude(waiting, causeDeadLetters, "it takes the dead letters of %s, and holds %s; tally says why they died",
			wording.Fold(sources, 3), q.Ready)
	}
	return conclude(state, causeNoConsumer, "it holds %s, and has no consumer", q.messages())
}

func (q subject) expiring(state string) verdict {
	return conclude(state, causeExpiring, "it has no consumer, and the messages that come in expire unread%s",
		wording.If(q.hasTTL(), ", after %v", q.ttl()))
}

// expiresUnread is for a queue with no consumer. A short TTL leaves no time for one to come, and any other must be seen at work.
func (q subject) expiresUnread() bool {
	if q.Flow == nil {
		return false
	}
	arriving := q.Flow.In > 0 || q.History != nil && q.History.Last(longWait).Change().Published > 0
	mayPassOn := q.Limits == nil || q.Limits.DeadLetterExchange != nil || q.overflow() != ""
	return arriving && q.hasTTL() && q.ttl() <= longWait || !mayPassOn && q.vanishes()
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
	switch {
	case len(alarms) > 0:
		return conclude(empty, "alarm", "a %s alarm is blocking every publisher", alarms[0].Resource)
	case arriving && isDelayQueue(q.QueueInfo):
		return conclude(empty, "passing-on", "messages come in, and are dead-lettered after %v", q.Limits.MessageTTL)
	case q.Consumers.Is(0) && !isDelayQueue(q.QueueInfo) && q.expiresUnread():
		return q.expiring(empty)
	case arriving && q.hasTTL() && q.Flow.Out == 0:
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
