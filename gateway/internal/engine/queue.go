package engine

import "stompsh/gateway/broker"

type queue struct {
	broker.Queue
	vhost     *vhost
	serial    uint64
	nameAlone [1]string // what Outcome.Queues holds when this is the only queue reached
	owner     *Conn     // of an exclusive queue
	state     broker.QueueState
	incoming  bindingSet
	visited   uint64 // the router's mark

	ready        backlog
	unacked      int
	lastPosition uint64
	consumers    consumerSet
}

func (q *queue) describe() string { return q.vhost.describe(broker.KindQueue, q.Name) }

func (q *queue) enqueue(m *broker.Message) {
	q.lastPosition++
	q.ready.push(entry{message: m, position: q.lastPosition})
	q.dispatch()
}

// dispatch hands ready messages to consumers for as long as there are both.
func (q *queue) dispatch() {
	for q.ready.length > 0 {
		c := q.consumers.next()
		if c == nil {
			return
		}
		c.deliver(q.ready.pop())
	}
}

// settle applies a verdict to a delivered message. The caller dispatches afterwards, once all of a
// batch is back in order.
func (q *queue) settle(e entry, verdict broker.Verdict) {
	q.unacked--
	switch {
	case verdict == broker.Ack:
	case q.state == broker.Deleted:
		q.drop(e, "its queue was deleted")
	case verdict == broker.Requeue:
		e.redelivered = true
		q.ready.push(e)
	default:
		q.drop(e, "rejected")
	}
}

func (q *queue) drop(e entry, reason string) {
	q.vhost.report(broker.Event{Kind: broker.Dropped, Name: q.Name, Reason: reason, Message: e.message})
}

// empty drops the ready messages and returns how many there were.
func (q *queue) empty(reason string) int {
	count := q.ready.length
	for q.ready.length > 0 {
		q.drop(q.ready.pop(), reason)
	}
	return count
}
