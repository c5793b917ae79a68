package engine

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

type queue struct {
	broker.Queue
	limits
	// declaredType is x-queue-type or the vhost's default, and kind the behaviour that the flavor gives it.
	declaredType, kind broker.QueueType
	vhost              *vhost
	serial             uint64
	nameAsList         [1]string // what Outcome.Queues holds when this is the only queue reached
	owner              *Conn     // of an exclusive queue
	// seemsDurable is true of an exclusive queue that the management link has declared as durable.
	// RabbitMQ tells that link so, though the queue ends with its connection.
	seemsDurable bool
	state        broker.QueueState
	incoming     bindingSet
	visited      uint64 // equals router.mark if the current message has reached this queue

	ready readyList
	// log holds a stream's messages, in place of ready.
	log *streamLog
	// held is nil until the queue has kept a dead letter.
	held *heldLetters
	// retries holds, by position, the messages that wait out a delayed retry. retryBytes is their size.
	retries      map[uint64]*retry
	retryBytes   int
	unacked      int
	unackedBytes int
	lastPosition uint64
	consumers    consumerSet
	// cancelledConsumers counts the cancelled consumers that still hold messages. A quorum queue goes on counting them.
	cancelledConsumers int
	duplicates         *deduplicator
	// onDelete holds the functions that WatchQueue was given.
	onDelete []*func()
	// headTimer expires the first ready message, and idleTimer the queue itself.
	headTimer, idleTimer timer
	meters
	history history
	samples samples
	// loadedTransient is true if the folder held a message that this engine would not have stored, because it was
	// written with KeepTransient or under another broker's rules.
	loadedTransient bool
}

func (q *queue) describe() string { return q.vhost.describe(broker.KindQueue, q.Name) }

func (q *queue) clock() *clock { return &q.vhost.engine.clock }

func (q *queue) isStream() bool { return q.log != nil }

// depth returns the number of ready messages, and their size.
func (q *queue) depth() (messages, bytes int) {
	if q.isStream() {
		return q.log.length, q.log.bytes
	}
	return q.ready.length, q.ready.bytes
}

// backlog is what the length limits apply to: the ready messages, and those that are kept back.
func (q *queue) backlog() broker.Depth {
	held := q.heldDepth()
	return broker.Depth{
		Messages: q.ready.length + held.Messages + len(q.retries),
		Bytes:    q.ready.bytes + held.Bytes + q.retryBytes,
	}
}

// refuses reports whether the queue is closed, or too full for the message.
func (q *queue) refuses(m *broker.Message) bool {
	return q.state == broker.Closed || q.Rejects(q.backlog(), q.SizeOf(m))
}

// accept is enqueue for a message whose publisher awaits a confirm, and so can be told that the
// disk is failing. A dead letter has no such publisher: it is kept in memory, and its move from
// queue to queue is written once the disk works again.
func (q *queue) accept(env envelope) bool {
	if q.stores(env.message) && q.vhost.engine.diskFailing() {
		q.drop(env, "it cannot be written to disk")
		return false
	}
	return q.enqueue(env)
}

// enqueue returns false if the publish must be nacked.
func (q *queue) enqueue(env envelope) bool {
	now := q.clock().now
	q.takeSample(now)
	q.arrivals.count(now)
	q.history.noteArrival(q.lastPosition+1, now, q.ready.length+q.unacked == 0)
	key := q.duplicates.keyOf(env.message)
	switch {
	case q.state == broker.Closed:
		q.drop(env, "the queue is closed")
		return false
	case q.duplicates.isDuplicate(key, now):
		q.drop(env, "it is a duplicate")
		return true
	case q.isStream():
		q.tellEntry()
		q.log.append(q, env)
		q.dispatch()
		return true
	case q.refuses(env.message):
		if q.Overflow == broker.RejectPublishDLX {
			q.deadLetter(entry{envelope: env}, "maxlen")
		} else {
			q.drop(env, "the queue is full, and its overflow is reject-publish")
		}
		return false
	}
	q.tellEntry()
	q.duplicates.add(key, env.message, now)
	q.lastPosition++
	e := entry{envelope: env, position: q.lastPosition, expires: never}
	if q.kind == broker.Quorum {
		q.inheritFailures(&e)
	}
	if ttl := min(q.MessageTTL, expirationOf(env.message)); ttl != forever {
		e.expires = now.add(ttl)
	}
	q.track(e, e.expires)
	// A waiting consumer gets the message before any limit applies, even a TTL or a length of zero.
	if c := q.waitingConsumer(); c != nil {
		q.ready.countServed()
		c.deliver(e)
	} else {
		q.ready.push(e)
		q.dispatch()
	}
	return true
}

// inheritFailures makes a quorum queue count on from the failures that a dead letter had in its last queue.
// Since RabbitMQ 4.3, those also count towards the delivery limit.
func (q *queue) inheritFailures(e *entry) {
	r := returns{failures: e.earlierFailures()}
	if q.vhost.engine.flavor.uncountedNacks {
		r.requeues = r.failures
	}
	e.setReturns(r)
}

func (q *queue) waitingConsumer() *consumer {
	if q.ready.length > 0 || q.state != broker.Running {
		return nil
	}
	return q.consumers.next()
}

// expirationOf returns a message's own TTL, or forever. checkPublish must have accepted the message.
func expirationOf(m *broker.Message) time.Duration {
	if m.Expiration == "" {
		return forever
	}
	ms, _ := strconv.ParseInt(m.Expiration, 10, 64)
	return time.Duration(ms) * time.Millisecond
}

// dispatch must be called after any change to the queue. It delivers ready messages to the consumers
// that have credit, enforces the length limits, and expires messages at the head.
func (q *queue) dispatch() {
	switch {
	case q.state == broker.Deleted:
		return
	case q.isStream():
		q.log.dispatch(q)
		return
	case q.kind == broker.Classic:
		q.trim() // A classic queue trims before it delivers, and a quorum queue only afterwards.
	}
	q.expire()
	for q.ready.length > 0 && q.state == broker.Running {
		c := q.consumers.next()
		if c == nil {
			break
		}
		c.deliver(q.ready.pop())
		q.expire()
	}
	if q.trim() {
		q.expire()
	}
	if q.ready.length > 0 {
		at := q.ready.first().expires
		if at != never && (!q.headTimer.isSet() || at < q.headTimer.at) {
			q.clock().set(&q.headTimer, at)
		}
	}
}

// trim applies drop-head: it dead-letters messages from the head until the queue is within its length limits.
func (q *queue) trim() (trimmed bool) {
	for q.ready.length > 0 && q.DropsHead(q.backlog()) {
		reason := "maxlen"
		if q.backlog().Messages <= q.MaxLength {
			reason = q.vhost.engine.flavor.bytesReason
		}
		q.deadLetterHead(reason)
		trimmed = true
	}
	return trimmed
}

// dropSpent dead-letters the messages at the head that are past the delivery limit, as LavinMQ does when
// it applies a policy. With a negative limit, that is all of them.
func (q *queue) dropSpent() {
	for q.kind == broker.Classic && q.ready.length > 0 && int(q.ready.first().returns().requeues) > q.DeliveryLimit {
		q.deadLetterHead("delivery_limit")
	}
}

// expire dead-letters expired messages. Like RabbitMQ, it looks only at the head of the queue.
func (q *queue) expire() {
	for q.ready.length > 0 && q.ready.first().expires <= q.clock().now {
		q.deadLetterHead("expired")
	}
}

// resetIdleTimer restarts the x-expires countdown, or stops it while the queue has consumers.
func (q *queue) resetIdleTimer() {
	if q.Expires == forever || len(q.consumers.all) > 0 || q.state == broker.Deleted {
		q.clock().clear(&q.idleTimer)
	} else {
		q.clock().set(&q.idleTimer, q.clock().now.add(q.Expires))
	}
}

func (q *queue) onIdle() {
	q.autoDelete(fmt.Sprintf("it was unused for its x-expires of %v", q.Expires))
}

// settle applies a verdict to a delivered message. The caller dispatches the queue only after the
// whole batch is settled, so that requeued messages are redelivered in order.
func (q *queue) settle(e entry, verdict broker.Verdict) { q.settleWithDelay(e, verdict, 0) }

// settleWithDelay is settle for a consumer that may have asked for the message to wait before it is delivered again.
func (q *queue) settleWithDelay(e entry, verdict broker.Verdict, delay time.Duration) {
	q.unacked--
	q.uncountIfGone()
	if q.isStream() {
		return
	}
	q.unackedBytes -= e.message.PayloadSize()
	q.untrack(e)
	r := e.returns()
	if q.countsAsFailure(verdict) {
		r.failures++
		e.setReturns(r)
	}
	switch {
	case verdict == broker.Ack: // Nothing more is to be done.
	case q.state == broker.Deleted:
		q.drop(e.envelope, "its queue was deleted")
	case verdict.Discards():
		q.deadLetter(e, "rejected")
	case q.kind == broker.Quorum && q.vhost.engine.flavor.uncountedNacks:
		q.takeBack(e, verdict, delay)
	case q.DiscardsOnReturn(int(r.requeues)):
		q.deadLetter(e, "delivery_limit")
	default:
		r.requeues++
		e.setReturns(r)
		q.requeue(e, q.kind == broker.Quorum && q.DeliveryLimit == unlimited && (verdict == broker.Requeue || verdict == broker.Fail))
	}
}

// countsAsFailure reports whether a verdict raises the delivery-count of AMQP 1.0.
// Before RabbitMQ 4.3, only quorum queues keep that, and basic.reject leaves it alone if it requeues.
func (q *queue) countsAsFailure(verdict broker.Verdict) bool {
	since43 := q.vhost.engine.flavor.uncountedNacks
	switch verdict {
	case broker.Fail:
		return since43
	case broker.Reject:
		return !since43 && q.kind == broker.Quorum
	case broker.RejectFailed, broker.Abandon, broker.ModifiedFailed:
		return since43 || q.kind == broker.Quorum
	}
	return false
}

// takeBack returns a message to a quorum queue by the rules of RabbitMQ 4.3, which counts only failed deliveries.
func (q *queue) takeBack(e entry, verdict broker.Verdict, delay time.Duration) {
	failed := q.countsAsFailure(verdict)
	r := e.returns()
	if failed {
		r.requeues++
	} else {
		r.nacks++
	}
	e.setReturns(r)
	switch {
	case int(r.requeues) > q.DeliveryLimit:
		q.deadLetter(e, "delivery_limit")
	case verdict == broker.Requeue && q.DeliveryLimit == unlimited:
		q.requeue(e, true) // RabbitMQ enqueues it anew, and so applies no delayed retry.
	case delay > 0:
		q.retryAfter(e, delay)
	default:
		q.putBack(e, failed)
	}
}

// requeue returns a message to its place. A quorum queue instead puts it behind those requeued
// before it or, if last is set, behind all others.
func (q *queue) requeue(e entry, last bool) {
	if q.kind == broker.Quorum {
		q.lastPosition++
		e.position = q.lastPosition
	}
	q.track(e, e.expires)
	if last {
		q.ready.push(e)
	} else {
		q.ready.pushRequeued(e)
	}
}

// outgoingMessage returns a message as the consumers of a classic or quorum queue see it.
func (q *queue) outgoingMessage(e entry) *broker.Message {
	m, r := e.message, e.returns()
	// Until a dead letter first returns to a quorum queue, that shows its earlier failures in place of its returns.
	counted := r.requeues
	if q.kind == broker.Quorum && q.vhost.engine.flavor.uncountedNacks {
		acquired := max(0, int(r.requeues)+int(r.nacks)-int(e.earlierFailures()))
		if acquired = cmp.Or(acquired, int(r.failures)); acquired > 0 {
			m = convert.WithHeaders(m, broker.Field{Name: "x-acquired-count", Value: broker.Int(acquired)})
		}
	} else if q.kind == broker.Quorum {
		counted = cmp.Or(counted, r.failures)
	}
	if counted > 0 && (q.kind == broker.Quorum || q.DeliveryLimit != unlimited) {
		m = convert.WithHeaders(m, broker.Field{Name: "x-delivery-count", Value: broker.Int(counted)})
	}
	return m
}

// streamedMessage returns a message as the consumers of a stream see it.
func (q *queue) streamedMessage(e entry) *broker.Message {
	offset := broker.Field{Name: "x-stream-offset", Value: broker.Int(e.position)}
	if !q.vhost.engine.flavor.convertingStreams {
		return convert.WithHeaders(e.message, offset)
	}
	return convert.Streamed(broker.Delivery{Message: e.message, Past: e.past()}, offset)
}

func (q *queue) report(kind broker.EventKind, reason string, m *broker.Message, to []string) {
	q.vhost.report(broker.Event{
		Kind: kind, Subject: broker.KindQueue, Name: q.Name, Reason: reason, Message: m, To: to,
	})
}

// purged is the reason for which a purge drops messages.
const purged = "purged"

func (q *queue) drop(env envelope, reason string) {
	if reason == purged {
		q.recordLoss(&env, broker.MovePurged, "")
	} else {
		q.recordLoss(&env, broker.MoveDropped, reason)
	}
	q.report(broker.Dropped, reason, env.message, nil)
}

// dropAll drops the ready messages and returns how many there were.
func (q *queue) dropAll(reason string) int {
	count, _ := q.depth()
	for q.ready.length > 0 {
		q.drop(q.untrack(q.ready.pop()), reason)
	}
	q.ready.served = 0
	for q.isStream() && q.log.length > 0 {
		q.log.dropSegment(q, reason)
	}
	return count
}
