package link

import (
	"cmp"
	"context"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/guard"
)

func (all *Subs) settle(ctx context.Context, r adapter.Request) error {
	c := all.conn
	u, known := all.byAckID[cmp.Or(r.Headers.Get("id"), r.Headers.Get("message-id"))]
	settling := guard.Settling{Request: r, Dialect: c.Dialect(), Source: guard.Source{Copies: true}}
	if known {
		if r.Command == frames.Nack {
			u.Sub.rescuer.checkSpares(ctx)
		}
		settling.Source = u.Sub.source
		settling.Last = u.onLastDelivery()
		settling.Others = u.othersCovered()
	}
	if err := c.Guard().Settle(ctx, settling); err != nil {
		return err
	}
	if err := c.handle(ctx, r); err != nil || !known {
		return err
	}
	v := settlement{u, "acknowledged"}
	if r.Command == frames.Nack {
		var remark string
		v.name, remark = c.Dialect().NackOutcome(r.Headers)
		if remark != "" {
			c.hub.note("%s", remark)
		}
	}
	if t := c.transactions.hold(r, 1); t != nil {
		t.settlements = append(t.settlements, v)
		c.transactions.settling[u.N] = true
	} else {
		v.apply()
	}
	return nil
}

// onLastDelivery counts the messages that a verdict on u covers, and that have no delivery left.
func (u Unsettled) onLastDelivery() (count int) {
	if !u.Sub.rescuer.spares.any() {
		return 0
	}
	for _, n := range u.Sub.covered(u.N) {
		if p := u.Sub.rescuer.spares.held[u.Sub.unsettled[n]]; p != nil && p.wear == guard.Last {
			count++
		}
	}
	return count
}

// othersCovered counts the messages of other subscriptions that a verdict on u would settle, though nothing has dealt with them.
// RabbitMQ's plugin has one channel for all subscriptions, and under ack:client settles everything earlier on it.
func (u Unsettled) othersCovered() (count int) {
	c := u.Sub.Conn
	if u.Sub.Ack != adapter.AckClient || c.Dialect().Name != dialect.RabbitMQ.Name {
		return 0
	}
	for _, d := range c.Subs.departures() {
		if d.sub.serial == u.Sub.serial || d.sub.source.Copies || d.sub.source.Made {
			continue
		}
		held := d.sub.unsettled
		if d.sub.custody != nil {
			held = d.waiting
		}
		for n := range held {
			if n < u.N {
				count++
			}
		}
	}
	return count
}

// settlement is an ACK or NACK of a message, named as event.Settled names it.
type settlement struct {
	Unsettled
	name string
}

func (v settlement) apply() {
	if settled := v.Sub.release(v.N, v.name); settled.Count > 0 {
		v.Sub.trackSettled(v.name, settled.Count)
		v.Sub.Conn.hub.out.Emit(settled)
	}
}

// trackSettled tells a test's clean-up of messages that have left the subscription's queue. verdict is named as event.Settled names it.
func (s *Sub) trackSettled(verdict string, count int) {
	tracker := s.Conn.tracker()
	switch {
	case tracker == nil:
	case verdict == "acknowledged":
		tracker.Settled(s.source.Queue, broker.Ack, count)
	case verdict == "rejected":
		tracker.Settled(s.source.Queue, broker.Reject, count)
	}
}
