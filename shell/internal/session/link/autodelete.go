package link

import (
	"context"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
)

// This file finds out whether a queue has gone with a subscription.

// fate is what has become of a subscription's queue.
type fate int

const (
	fateUnknown fate = iota
	fateStays
	fateDeleted
)

// parting is how a consumer left its queue.
type parting int

const (
	byUnsubscribe parting = iota
	byDisconnect
	// byCrash is the one that a live broker may not have noticed yet.
	byCrash
)

// fateOf finds out what has become of a queue that a subscription has left. It opens no connection to do so.
func (q *Queues) fateOf(ctx context.Context, d departure, how parting) fate {
	c := q.conn
	overSTOMP := !c.Target.Can(target.AMQP)
	queue := d.sub.Queue.Name
	lifetime, isBound := stompclient.LifetimeOf(d.sub.Headers())
	if overSTOMP && isBound && d.dialect.Name == dialect.RabbitMQ.Name {
		switch {
		case lifetime.Exclusive && how != byUnsubscribe:
			return fateDeleted
		case !lifetime.AutoDelete:
			return fateStays
		case lifetime.Anonymous:
			return fateDeleted
		}
	}
	if queue != "" && q.consumersOf(queue) > 0 {
		return fateStays
	}
	if found := q.checkAutoDelete(ctx, queue, how); found != fateUnknown {
		return found
	}
	hasQueues := slices.Contains(d.dialect.Prefixes, "/queue/")
	if overSTOMP && hasQueues && stompclient.DeclaresLastingQueue(d.sub.Headers()) {
		return fateStays
	}
	return fateUnknown
}

// mayAutoDelete reports whether a queue could be deleted when its last consumer leaves.
func (q *Queues) mayAutoDelete(queue string) bool {
	known, isKnown := q.conn.ledger().Queue(queue)
	if !isKnown {
		return !q.conn.Target.Can(target.AMQP) // Over STOMP the broker does the declaring, and the ledger stays empty.
	}
	return known.AutoDelete || !known.Declared
}

// checkAutoDelete finds out whether a queue has gone with its last consumer, if a connection or the API can tell.
func (q *Queues) checkAutoDelete(ctx context.Context, queue string, how parting) fate {
	c := q.conn
	if queue == "" {
		return fateUnknown
	}
	if !q.mayAutoDelete(queue) {
		return fateStays
	}
	found := fateUnknown
	if open := c.neighbours(); len(open) > 0 && open[0].amqp != nil {
		// Unlike Exists, a passive declare waits for a deletion that is under way.
		status, err := open[0].amqp.CheckQueue(ctx, queue)
		if mayCountThisOne := how == byCrash && c.Target.Can(target.Live) && status.Consumers > 0; !mayCountThisOne {
			found = fateBy(err)
		}
	} else {
		found = q.awaitAutoDelete(ctx, queue, how)
	}
	if found == fateDeleted {
		c.ledger().Forget(broker.KindQueue, queue)
	}
	return found
}

// fateBy reads the answer to a question about a queue.
func fateBy(err error) fate {
	switch {
	case err == nil, broker.CodeOf(err) == broker.ResourceLocked:
		return fateStays
	case broker.IsMissing(err):
		return fateDeleted
	}
	return fateUnknown
}

// awaitAutoDelete asks whether a queue is gone. RabbitMQ deletes a temporary queue a moment
// after it has confirmed the end of its last consumer, so such a queue is given that moment.
// The engine deletes it at once.
func (q *Queues) awaitAutoDelete(ctx context.Context, queue string, how parting) fate {
	const attempts, pause = 10, 50 * time.Millisecond
	for range attempts {
		info, err := q.conn.Inspect().Whole().InPassing().Queue(ctx, queue)
		temporary := info.AutoDelete || info.Exclusive && how != byUnsubscribe
		if err != nil || !temporary || !q.conn.Target.Can(target.Live) {
			return fateBy(err)
		}
		time.Sleep(pause)
	}
	return fateStays
}
