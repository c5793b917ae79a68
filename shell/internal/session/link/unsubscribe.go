package link

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/guard"
)

func (all *Subs) unsubscribe(ctx context.Context, r adapter.Request) error {
	c := all.conn
	if sub := all.byID[r.Headers.Get("id")]; sub != nil && sub.Cancelled != "" {
		sub.Cancelled = ""
		c.hub.note("the broker had already cancelled %s", sub.ID)
		return nil
	}
	// The shell gave every subscription an id, so one named by destination is found by that.
	if destination, named := r.Headers.Lookup("destination"); named && !r.Headers.Has("id") {
		subs := all.List()
		at := slices.IndexFunc(subs, func(s *Sub) bool { return s.Active && s.Destination == destination })
		if at >= 0 {
			r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: subs[at].ID})
		}
	}
	if err := c.Guard().Unsubscribe(ctx, r); err != nil {
		return err
	}
	sub := all.byID[r.Headers.Get("id")]
	if sub == nil || !sub.Active {
		return c.handle(ctx, r) // The broker says what is wrong.
	}
	// An auto-delete queue may go with this subscription, and can then no longer be counted.
	var held *int
	if c.amqp != nil && c.Queues.mayAutoDelete(sub.Queue.Name) && (!sub.Private() || !sub.Created) {
		if status, err := c.amqp.CheckQueue(ctx, sub.Queue.Name); err == nil {
			held = &status.Ready
		}
	}
	if sub.isQueueDeletedBy(r.Headers) {
		// The queue is to be deleted, which RabbitMQ's plugin does only for a subscription that has not been stopped.
		sub.source = guard.Source{Copies: true}
		sub.shared = false
		sub.rescuer.spares.discard()
	}
	returned := sub.letGo(ctx, sub.Intake.OneCommand)
	if !sub.Active {
		return cmp.Or(c.hub.fault, fmt.Errorf("subscription %s has ended: %s", sub.ID, sub.Cancelled))
	}
	l := c.listener
	l.ended = nil
	err := c.handle(ctx, r)
	if l.ended != nil {
		l.ended.Requeued += returned
		all.reportUnsubscribed(ctx, l, held)
	}
	return err
}

// isQueueDeletedBy reports whether an UNSUBSCRIBE asks for the subscription's own queue to be deleted.
func (s *Sub) isQueueDeletedBy(unsubscribe frames.Headers) bool {
	deleted := stompclient.QueueDeletedBy(unsubscribe, s.Subscription)
	// The gateway deletes the subscription's queue, whichever one the frame names.
	return deleted != "" && (deleted == s.Queue.Name || s.Conn.Dialect().Name != dialect.RabbitMQ.Name)
}
