package engine

import (
	"fmt"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// deadLetter is a message that has left a queue, and has yet to be routed through its dead-letter exchange.
type deadLetter struct {
	envelope
	// failures is its delivery-count.
	failures uint32
	queue    *queue
	reason   string
	died     instant
	// exchange is the queue's dead-letter exchange at the time when the message left.
	exchange string
	// storm is that of the dead letter that set this one off, or else this one's own.
	storm *storm
	// held is set if the queue keeps the message until it has arrived.
	held *heldLetter
}

// deadLetter leaves the message for routeDeadLetters, or drops it if the queue has no dead-letter
// exchange. Routing it at once could lead back into this queue in the middle of a change.
func (q *queue) deadLetter(dead entry, reason string) {
	env := dead.envelope
	if reason == "expired" {
		q.recordLoss(&env, broker.MoveExpired, "")
	}
	if q.DeadLetterExchange == nil {
		q.drop(env, reason)
		return
	}
	if q.AtLeastOnce {
		q.hold(env, dead.deliveryCount(), reason)
		return
	}
	e := q.vhost.engine
	d := deadLetter{
		envelope: env,
		failures: dead.deliveryCount(),
		queue:    q,
		reason:   reason,
		died:     e.clock.now,
		exchange: *q.DeadLetterExchange,
		storm:    e.guard.noteDeath(env),
	}
	if e.guard.cuts(d) {
		d.dropFromStorm()
		return
	}
	e.deadLetters.push(d)
}

// deadLetterHead dead-letters the first ready message.
func (q *queue) deadLetterHead(reason string) {
	e := q.ready.pop()
	q.untrack(e)
	q.deadLetter(e, reason)
}

// dropFromStorm drops a dead letter, and warns if it is the round's first.
func (d deadLetter) dropFromStorm() {
	q := d.queue
	e := q.vhost.engine
	if !e.guard.warned {
		e.guard.warned = true
		e.warn(fmt.Sprintf("a storm of dead letters was cut at %s: they made more than %d copies at once, "+
			"and the rest are dropped; if a cycle is the cause, lint finds it", q.describe(), maxRepeats))
	}
	q.drop(d.envelope, d.reason+"; it is part of a storm of dead letters")
}

// routeDeadLetters routes the waiting dead letters, and any that they cause in turn. The loop always
// ends: a message that cycles without being rejected is dropped or held, and only a client can reject one.
func (e *Engine) routeDeadLetters() {
	if e.deadLetters.length == 0 {
		return
	}
	e.guard.beginRound()
	for e.deadLetters.length > 0 {
		d := e.deadLetters.pop()
		e.guard.storm = d.storm
		switch {
		case d.held != nil:
			d.routeHeld()
		case e.guard.cuts(d):
			d.dropFromStorm()
		default:
			d.route()
		}
	}
	e.guard.endRound()
}

func (d deadLetter) route() {
	q := d.queue
	next, reached, obstacle := d.findRoute()
	if obstacle != "" {
		q.drop(d.envelope, d.reason+"; "+obstacle)
	} else {
		q.report(broker.DeadLettered, d.reason, d.message, queueNames(reached))
	}
	if next.message != nil {
		d.deliver(next, reached)
	}
}

// findRoute returns the message as it goes on, and the queues that it reaches. If there are none, obstacle says why.
// next is empty if the exchange does not exist.
func (d deadLetter) findRoute() (next envelope, reached []*queue, obstacle string) {
	q := d.queue
	x := q.vhost.exchanges[d.exchange]
	if x == nil {
		return next, nil, "its dead-letter exchange '" + d.exchange + "' does not exist"
	}
	next, history := d.withXDeath()
	next.message.Exchange = d.exchange
	keys := routingKeys(d.envelope)
	if q.DeadLetterKey != nil {
		next.message.RoutingKey = *q.DeadLetterKey
		next.meta.bccKeys = nil
		next.meta.past.rekeyed = true
		keys = []string{next.message.RoutingKey}
	}
	reached = q.vhost.route(x, keys, next.message)
	if len(reached) == 0 {
		return next, nil, "its dead-letter exchange '" + d.exchange + "' routes it to no queue"
	}
	reached = slices.DeleteFunc(reached, func(to *queue) bool { return isCycle(history, to.Name) })
	if len(reached) == 0 {
		return next, nil, "dead-lettering it would be a cycle"
	}
	return next, reached, ""
}

// deliver records the route that was just found, and gives the message to the queues.
func (d deadLetter) deliver(next envelope, queues []*queue) {
	v := d.queue.vhost
	v.recordRoute(next.message, d.queue.Name, queues)
	if len(queues) > 0 && v.follows(&next) {
		m := d.queue.movement(broker.MoveDeadLettered, nil)
		m.Reason = d.reason
		v.moveAlongRoute(next, m)
	}
	v.engine.guard.noteCopies(d.envelope, next, len(queues))
	for _, to := range queues {
		to.enqueue(next)
	}
}

// isCycle reports whether a message has been in the queue since it was last rejected.
func isCycle(history broker.Array, queue string) bool {
	for _, item := range history {
		entry, _ := item.(broker.Table)
		if entry.Get("reason") == broker.String("rejected") {
			return false
		}
		if entry.Get("queue") == broker.String(queue) {
			return true
		}
	}
	return false
}

// withXDeath returns a copy of the message whose headers record this dead-lettering. It also returns
// the copy's x-death array, which has the latest entry first.
func (d deadLetter) withXDeath() (envelope, broker.Array) {
	meta := d.copyOfMeta()
	meta.past = d.copyOfPast()
	history, times := d.history()
	headers := append(make(broker.Table, 0, 7), broker.Field{Name: "x-death", Value: history})
	var exchange, queue, reason broker.Value = broker.String(d.message.Exchange), broker.String(d.queue.Name), broker.String(d.reason)
	if !meta.past.HasDied() {
		if d.message.Original == nil {
			meta.past.PublishedDeaths = d.message.Headers.Get("x-death")
		}
		headers = append(headers,
			broker.Field{Name: "x-first-death-exchange", Value: exchange},
			broker.Field{Name: "x-first-death-queue", Value: queue},
			broker.Field{Name: "x-first-death-reason", Value: reason})
	}
	if d.queue.vhost.engine.flavor.lastDeath {
		headers = append(headers,
			broker.Field{Name: "x-last-death-exchange", Value: exchange},
			broker.Field{Name: "x-last-death-queue", Value: queue},
			broker.Field{Name: "x-last-death-reason", Value: reason})
	}
	meta.past.Deaths = times
	meta.past.Failures = d.failures
	m := convert.WithDeaths(d.message, headers, times)
	m.Expiration = ""
	return envelope{m, &meta}, history
}

// history returns the array x-death with this death in it, and the times of each element.
func (d deadLetter) history() (broker.Array, []broker.DeathTimes) {
	now := int64(d.died / instant(time.Millisecond))
	history := broker.Array{d.xDeathEntry()}
	times := []broker.DeathTimes{{First: now, Last: now}}
	if !d.past().HasDied() {
		return history, times
	}
	earlier, _ := d.message.Headers.Get("x-death").(broker.Array)
	for i, item := range earlier {
		entry, _ := item.(broker.Table)
		// x-death has one entry for each pair of queue and reason, with a count of the repeats.
		if entry.Get("queue") == broker.String(d.queue.Name) && entry.Get("reason") == broker.String(d.reason) {
			count, _ := entry.Int("count")
			history[0] = entry.With("count", broker.Int(count+1)).Sorted()
			times[0].First = d.past().Deaths[i].First
		} else {
			history = append(history, item)
			times = append(times, d.past().Deaths[i])
		}
	}
	return history, times
}

func (d deadLetter) xDeathEntry() broker.Table {
	var keys broker.Array
	for _, key := range appendVisibleKeys(nil, d.envelope) {
		keys = append(keys, broker.String(key))
	}
	entry := broker.Table{
		{Name: "count", Value: broker.Int(1)},
		{Name: "exchange", Value: broker.String(d.message.Exchange)},
		{Name: "queue", Value: broker.String(d.queue.Name)},
		{Name: "reason", Value: broker.String(d.reason)},
		{Name: "routing-keys", Value: keys},
		{Name: "time", Value: broker.Timestamp(d.died / instant(time.Second))},
	}
	if d.message.Expiration != "" {
		return entry.With("original-expiration", broker.String(d.message.Expiration)).Sorted()
	}
	return entry
}
