package engine

import (
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// These are RabbitMQ's defaults for at-least-once dead-lettering.
const (
	// maxForwarding is how many dead letters of a queue are tried at a time. The rest wait behind them.
	maxForwarding = 32
	forwardRetry  = 3 * time.Minute
)

// heldLetter is a dead letter that stays in its queue until every queue on its route has accepted it.
type heldLetter struct {
	entry
	reason string
	died   instant
	// offered is when its route last had a queue, or zero.
	offered instant
	// acceptedBy holds the serials of the queues that have it, and must not get it again.
	acceptedBy map[uint64]bool
	// routing is true while it is among the engine's deadLetters.
	routing bool
	// reported is true once it has been said why it is still held.
	reported bool
}

// heldLetters are the dead letters of a queue with at-least-once dead-lettering, the oldest first.
type heldLetters struct {
	forwarding []*heldLetter
	waiting    fifo[*heldLetter]
	depth      broker.Depth
	retryTimer timer
}

// hold keeps a message that has left the ready ones, and forwards it when its turn comes.
func (q *queue) hold(env envelope, failures uint32, reason string) {
	q.lastPosition++
	h := &heldLetter{entry: entry{envelope: env, position: q.lastPosition}, reason: reason, died: q.clock().now}
	h.setReturns(returns{failures: failures})
	q.trackAs(h.entry, progress{at: h.died, death: reason})
	q.addHeld(h)
	q.forwardWaiting()
}

func (q *queue) addHeld(h *heldLetter) {
	if q.held == nil {
		q.held = &heldLetters{}
		q.held.retryTimer.fire = q.retryHeld
	}
	q.held.waiting.push(h)
	q.held.depth = q.held.depth.With(q.SizeOf(h.message))
}

func (q *queue) heldDepth() broker.Depth {
	if q.held == nil {
		return broker.Depth{}
	}
	return q.held.depth
}

// forwardWaiting makes a first attempt for as many dead letters as there is room for.
func (q *queue) forwardWaiting() {
	held := q.held
	for len(held.forwarding) < maxForwarding && held.waiting.length > 0 {
		h := held.waiting.pop()
		held.forwarding = append(held.forwarding, h)
		q.forward(h)
	}
}

// forward leaves one attempt for routeDeadLetters. A data folder that is opened under another broker's rules
// may give dead letters to a queue whose policy no longer applies. Those wait until it has a dead-letter exchange.
func (q *queue) forward(h *heldLetter) {
	if h.routing || q.DeadLetterExchange == nil {
		return
	}
	h.routing = true
	e := q.vhost.engine
	e.deadLetters.push(deadLetter{
		envelope: h.envelope,
		failures: h.returns().failures,
		queue:    q,
		reason:   h.reason,
		died:     h.died,
		exchange: *q.DeadLetterExchange,
		storm:    e.guard.noteDeath(h.envelope),
		held:     h,
	})
}

// retryHeld tries again the dead letters that had no route, and those that were refused long enough ago.
func (q *queue) retryHeld() {
	if q.held == nil {
		return
	}
	for _, h := range q.held.forwarding {
		if h.offered == 0 || h.offered.add(forwardRetry) <= q.clock().now {
			q.forward(h)
		} else {
			q.scheduleRetry()
		}
	}
	q.forwardWaiting()
}

func (q *queue) scheduleRetry() {
	if !q.held.retryTimer.isSet() {
		q.clock().set(&q.held.retryTimer, q.clock().now.add(forwardRetry))
	}
}

// restartHeld forwards the dead letters afresh. As in RabbitMQ, a queue that had one already gets it again.
func (q *queue) restartHeld() {
	if q.held == nil {
		return
	}
	for _, h := range q.held.forwarding {
		h.offered = 0
		h.acceptedBy = nil
	}
	q.retryHeld()
}

// routeHeld is route for a dead letter that is never dropped.
func (d deadLetter) routeHeld() {
	q, h := d.queue, d.held
	e := q.vhost.engine
	h.routing = false
	if q.held == nil || !slices.Contains(q.held.forwarding, h) {
		return // It has been purged meanwhile.
	}
	next, reached, obstacle := d.findRoute()
	if len(reached) > 0 {
		h.offered = q.clock().now
	}
	reached = slices.DeleteFunc(reached, func(to *queue) bool { return h.acceptedBy[to.serial] })
	// A storm cannot be ended by dropping these, so it is made to wait, and may not outgrow the memory limit.
	multipliesAgain := len(reached) > 1 && h.past().HasDied()
	if e.guard.cuts(d) || multipliesAgain && e.memory >= e.options.MaxMemory {
		q.keepHeld(h, "it is part of a storm of dead letters", nil)
		return
	}
	if len(h.acceptedBy) > 0 {
		obstacle = "" // One queue is enough, if no other is on the route any more.
	}
	var given, accepting []*queue
	for _, to := range reached {
		if !to.refuses(next.message) {
			given = append(given, to)
			accepting = append(accepting, to)
			continue
		}
		obstacle = "queue '" + to.Name + "' refuses it"
		if to.Overflow == broker.RejectPublishDLX {
			given = append(given, to) // It dead-letters a copy at each attempt.
		}
	}
	if obstacle == "" {
		q.releaseHeld(h)
		q.report(broker.DeadLettered, d.reason, d.message, queueNames(given))
	} else {
		h.noteAccepted(accepting)
		q.keepHeld(h, obstacle, given)
	}
	if len(given) > 0 {
		d.deliver(next, given)
	}
}

func (h *heldLetter) noteAccepted(queues []*queue) {
	for _, q := range queues {
		if h.acceptedBy == nil {
			h.acceptedBy = map[uint64]bool{}
		}
		h.acceptedBy[q.serial] = true
	}
}

// keepHeld leaves a dead letter for the next retry, after an attempt in which it may have been given to some queues.
func (q *queue) keepHeld(h *heldLetter, obstacle string, given []*queue) {
	if !h.reported || len(given) > 0 {
		h.reported = true
		q.report(broker.Delayed, h.reason+"; it is kept, because "+obstacle, h.message, queueNames(given))
	}
	q.scheduleRetry()
}

// releaseHeld forgets a dead letter that has arrived, which makes room for the next.
func (q *queue) releaseHeld(h *heldLetter) {
	held := q.held
	q.untrack(h.entry)
	held.depth.Messages--
	held.depth.Bytes -= q.SizeOf(h.message)
	held.forwarding = slices.DeleteFunc(held.forwarding, func(other *heldLetter) bool { return other == h })
	q.forwardWaiting()
	if len(held.forwarding) == 0 {
		q.clock().clear(&held.retryTimer)
	}
}

// dropHeld drops the dead letters, and returns how many there were.
func (q *queue) dropHeld(reason string) int {
	held := q.held
	if held == nil {
		return 0
	}
	q.held = nil
	q.clock().clear(&held.retryTimer)
	for _, h := range held.forwarding {
		q.drop(q.untrack(h.entry), reason)
	}
	for held.waiting.length > 0 {
		q.drop(q.untrack(held.waiting.pop().entry), reason)
	}
	return held.depth.Messages
}
