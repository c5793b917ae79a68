package link

import (
	"context"
	"errors"
	"iter"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
)

// Sending is a run of SENDs.
type Sending struct {
	Requests iter.Seq2[adapter.Request, error]
	// Like has the headers that they all share, so that the guard need not wait for the first body.
	Like adapter.Request
	// Mandatory makes an unrouted message a refusal.
	Mandatory bool
	// Quiet reports nothing.
	Quiet bool
}

// Single returns a run of one SEND.
func Single(r adapter.Request) Sending {
	return Sending{Like: r, Requests: func(yield func(adapter.Request, error) bool) { yield(r, nil) }}
}

// Arrivals are shown after this many SENDs, or bytes of their bodies. The SENDs may come back by a
// subscription, and would otherwise pile up until the step ends.
const (
	pumpEvery      = 256
	pumpEveryBytes = 4 << 20
)

// Send pipelines SENDs, waits for every confirm, and reports the outcome. It returns the first
// message that reached no queue, if there is one.
func (c *Conn) Send(ctx context.Context, s Sending) (unrouted *broker.Message, err error) {
	if s.Mandatory && !c.Target.Can(target.AMQP) {
		return nil, errors.New("a STOMP broker does not say whether a message was routed, " +
			"so --mandatory cannot be kept; use an amqp:// broker")
	}
	if err := c.Guard().Send(ctx, s.Like); err != nil {
		return nil, err
	}
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	c.hub.sending = true
	defer func() { c.hub.sending = false }()
	session := c.session // The connection may be lost while sending.
	last, count, err := c.sendAll(guard.Cleared(ctx), s.Requests)
	if err == nil {
		if t := c.transactions.hold(last, count); t != nil {
			t.mandatory = t.mandatory || s.Mandatory
			return nil, nil
		}
	}
	if !s.Quiet {
		c.hub.lastSend = last
		c.hub.lastSender = c
	}
	return c.confirm(ctx, session, s, err)
}

// sendAll sends until the first failure. It returns the last request that it tried, and how many it tried.
func (c *Conn) sendAll(
	ctx context.Context, requests iter.Seq2[adapter.Request, error],
) (last adapter.Request, count int, _ error) {
	bytesSincePump := 0
	for r, err := range requests {
		last = r
		count++
		if err != nil {
			return last, count, err
		}
		if ctx.Err() != nil {
			return last, count, context.Cause(ctx)
		}
		// This comes before the next SEND, so that a single large one is reported before its arrival.
		if bytesSincePump >= pumpEveryBytes {
			bytesSincePump = 0
			if err := c.hub.Pump(ctx); err != nil {
				return last, count, err
			}
		}
		bytesSincePump += len(r.Body)
		if err := c.handle(ctx, r); err != nil {
			return last, count, err
		}
		if count%pumpEvery == 0 {
			if err := c.hub.Pump(ctx); err != nil {
				return last, count, err
			}
		}
	}
	return last, count, nil
}

// confirm reports the tally of a run that ended with err.
func (c *Conn) confirm(ctx context.Context, session transport, s Sending, err error) (*broker.Message, error) {
	tally, confirmErr := session.Confirms(ctx)
	if err == nil {
		err = confirmErr
	}
	if !s.Quiet && (err == nil || tally.Confirmed > 0) {
		c.hub.out.Emit(event.Sent{
			Connection: c.Name,
			Count:      tally.Confirmed,
			Unrouted:   tally.Unrouted,
			Queues:     tally.Queues,
			Blind:      !c.Target.Can(target.AMQP),

			Unconfirmed: c.unconfirmed(),
		})
	}
	if m := tally.Stray; err == nil && m != nil && s.Mandatory {
		err = fail.NoRoute(m)
	}
	return tally.Stray, err
}
