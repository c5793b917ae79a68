package engine

import (
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
)

// floodPause is how long after a publish was left out of the record no message is taken up half way.
// A sample of a flood then holds whole stories.
const floodPause = time.Second

// recorder decides which of a vhost's messages are followed, and keeps their movements.
type recorder struct {
	log *journal.Log
	// latecomers is the budget for the messages that were not followed from their publish.
	latecomers journal.Budget
	floodUntil time.Duration
}

// ReadLog calls read with the vhost's movements, unless the vhost does not exist. The engine is locked meanwhile.
func (w View) ReadLog(read func(*journal.Log)) {
	_ = w.change(func(v *vhost) error {
		read(v.recorder.log)
		return nil
	})
}

// Made returns a number that grows whenever an exchange, a queue, a binding, a consumer or a connection is made, in any vhost.
func (e *Engine) Made() uint64 {
	e.lock()
	defer e.unlock()
	return e.serial
}

func (env envelope) isFollowed() bool { return env.meta != nil && env.meta.number != 0 }

func (e *Engine) follow(env *envelope) {
	meta := env.copyOfMeta()
	meta.number = e.journal.NextNumber()
	env.meta = &meta
}

// followsNew decides whether a message that is being published is followed.
func (c *Conn) followsNew(env *envelope) bool {
	e, r := c.vhost.engine, &c.vhost.recorder
	now := e.clock.age()
	if !r.log.Admits(&c.followed, now) {
		r.floodUntil = now + floodPause
		r.log.Skip()
		return false
	}
	e.follow(env)
	return true
}

// follows reports whether a message's next movement is recorded. It takes the message up if there is room.
func (v *vhost) follows(env *envelope) bool {
	if env.isFollowed() {
		return true
	}
	r := &v.recorder
	if now := v.engine.clock.age(); now < r.floodUntil || !r.log.Admits(&r.latecomers, now) {
		r.log.Skip()
		return false
	}
	v.engine.follow(env)
	return true
}

// move records a movement of a message that is followed.
func (v *vhost) move(env envelope, m broker.Movement) {
	m.Number = env.meta.number
	m.Message = env.message
	v.recorder.log.Add(m, v.engine.clock.age())
}

// moveAlongRoute is move with the route that was found last, before its queues have been given the message.
func (v *vhost) moveAlongRoute(env envelope, m broker.Movement) {
	last := &v.lastRoute
	m.Path = &broker.Path{}
	for _, b := range last.bindings[:min(len(last.bindings), journal.MaxRoute)] {
		m.Path.Legs = append(m.Path.Legs, broker.Leg{Binding: b.Binding})
	}
	for _, x := range last.tookAlternate[:min(len(last.tookAlternate), journal.MaxRoute)] {
		if v.exchanges[x.alternate] != nil {
			ends := broker.Binding{Source: x.Name, To: broker.KindExchange, Destination: x.alternate}
			m.Path.Legs = append(m.Path.Legs, broker.Leg{Binding: ends, IsAlternate: true})
		}
	}
	for _, q := range last.queues[:min(len(last.queues), journal.MaxRoute)] {
		m.Path.Queues = append(m.Path.Queues, q.Name)
		counts := q.counts()
		counts.Ready++ // A queue that refuses it records that next.
		m.Counts = append(m.Counts, counts)
	}
	v.move(env, m)
}

func (q *queue) counts() broker.QueueCounts {
	ready, _ := q.depth()
	return broker.QueueCounts{Queue: q.Name, Ready: ready, Unacked: q.unacked}
}

func (v *vhost) recount(counts *broker.QueueCounts) {
	if q := v.queues[counts.Queue]; q != nil {
		*counts = q.counts()
	}
}

// movement describes something that has happened at the queue, or at one of its consumers if c is not nil.
func (q *queue) movement(kind broker.MovementKind, c *consumer) broker.Movement {
	m := broker.Movement{Kind: kind, Queue: q.Name, Counts: []broker.QueueCounts{q.counts()}}
	if c != nil {
		m.Client = c.channel.conn.info.Name
		m.Consumer = c.Tag
	}
	return m
}

// recordLoss records that a message has left the queue without a delivery.
func (q *queue) recordLoss(env *envelope, kind broker.MovementKind, reason string) {
	if q.vhost.follows(env) {
		m := q.movement(kind, nil)
		m.Reason = reason
		q.vhost.move(*env, m)
	}
}

// needsNoAck is the reason of a delivery with which a message's story ends.
const needsNoAck = "it needs no acknowledgement"

// recordDelivery is called once the message counts as unacked.
func (q *queue) recordDelivery(env *envelope, to *consumer, autoAck bool) {
	if !q.vhost.follows(env) {
		return
	}
	m := q.movement(broker.MoveDelivered, to)
	if autoAck {
		m.Reason = needsNoAck
		m.Counts[0].Unacked--
	}
	q.vhost.move(*env, m)
}

// recordVerdict is called before the queue settles the delivery.
func (d *unackedDelivery) recordVerdict(verdict broker.Verdict) {
	q := d.queue
	if !d.isFollowed() {
		q.vhost.recorder.log.Skip()
		return
	}
	m := q.movement(broker.MoveRequeued, d.consumer)
	m.Counts[0].Unacked--
	switch verdict {
	case broker.Ack:
		m.Kind = broker.MoveAcked
	case broker.Reject, broker.Undeliverable, broker.RejectFailed:
		m.Kind = broker.MoveRejected
	case broker.Abandon:
		m.Reason = "its consumer has gone"
	case broker.TimeOut:
		m.Reason = "its consumer has timed out"
	default:
	}
	if m.Kind == broker.MoveRequeued && !q.isStream() {
		m.Counts[0].Ready++
	}
	q.vhost.move(d.envelope, m)
}

// recordReply records a direct reply, which passes through a queue in name only. to is nil if it has reached nobody.
func (c *Conn) recordReply(env envelope, to *consumer) {
	v := c.vhost
	if !c.followsNew(&env) {
		if to != nil {
			v.recorder.log.Skip()
		}
		return
	}
	published := broker.Movement{Kind: broker.MovePublished, Client: c.info.Name, Path: &broker.Path{}}
	if to == nil {
		v.move(env, published)
		return
	}
	published.Path.Queues = []string{broker.DirectReplyTo}
	v.move(env, published)
	v.move(env, broker.Movement{
		Kind: broker.MoveDelivered, Queue: broker.DirectReplyTo, Client: to.channel.conn.info.Name, Consumer: to.Tag, Reason: needsNoAck,
	})
}
