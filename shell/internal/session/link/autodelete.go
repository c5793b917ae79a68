package link

import (
	"context"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
)

// mayAutoDelete reports whether a queue could be deleted when its last consumer leaves.
func (c *Conn) mayAutoDelete(queue string) bool {
	known, isKnown := c.ledger().Queue(queue)
	if !isKnown {
		return !c.Target.Can(target.AMQP) // Over STOMP the broker does the declaring, and the ledger stays empty.
	}
	return known.AutoDelete || !known.Declared
}

// checkAutoDelete finds out whether a queue has gone with its last consumer, if a connection or the API can tell.
func (c *Conn) checkAutoDelete(ctx context.Context, queue string, how parting) fate {
	if queue == "" {
		return fateUnknown
	}
	if !c.mayAutoDelete(queue) {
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
		found = c.awaitAutoDelete(ctx, queue, how)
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
func (c *Conn) awaitAutoDelete(ctx context.Context, queue string, how parting) fate {
	const attempts, pause = 10, 50 * time.Millisecond
	for range attempts {
		info, err := c.Inspect().Whole().InPassing().Queue(ctx, queue)
		temporary := info.AutoDelete || info.Exclusive && how != byUnsubscribe
		if err != nil || !temporary || !c.Target.Can(target.Live) {
			return fateBy(err)
		}
		time.Sleep(pause)
	}
	return fateStays
}
