package link

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// Do sends any frame but SEND, waits for the broker, and reports what it did.
func (c *Conn) Do(ctx context.Context, r gateway.Request) error {
	switch r.Command {
	case frames.Connect, frames.Stomp:
		return c.Connect(ctx, r)
	case frames.Disconnect:
		return c.Disconnect(ctx, r)
	}
	if err := c.Open(ctx); err != nil {
		return err
	}
	switch r.Command {
	case frames.Subscribe:
		_, err := c.Subscribe(ctx, r)
		return err
	case frames.Unsubscribe:
		return c.unsubscribe(ctx, r)
	case frames.Ack, frames.Nack:
		return c.settle(ctx, r)
	}
	return c.transact(ctx, r)
}

func (c *Conn) handle(ctx context.Context, r gateway.Request) error {
	if !c.IsOpen() {
		return fmt.Errorf("connection %s: %w", c.Name, broker.ErrClosed)
	}
	c.traceFrame(event.FrameOut, r.Frame)
	return c.session.Handle(ctx, r)
}

// Subscribe sends a SUBSCRIBE, giving it an id if it has none.
func (c *Conn) Subscribe(ctx context.Context, r gateway.Request) (*Sub, error) {
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	if !r.Headers.Has("id") {
		for c.lastID++; c.subs["sub-"+strconv.Itoa(c.lastID)] != nil; {
			c.lastID++
		}
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: "sub-" + strconv.Itoa(c.lastID)})
	}
	if err := c.handle(ctx, r); err != nil {
		return nil, err
	}
	sub := c.subs[r.Headers.Get("id")]
	sub.request = r
	return sub, nil
}

func (c *Conn) unsubscribe(ctx context.Context, r gateway.Request) error {
	if sub := c.subs[r.Headers.Get("id")]; sub != nil && sub.Cancelled != "" {
		sub.Cancelled = ""
		c.hub.note("the broker had already cancelled %s", sub.ID)
		return nil
	}
	// The shell gave every subscription an id, so one named by destination is found by that.
	if destination, named := r.Headers.Lookup("destination"); named && !r.Headers.Has("id") {
		subs := c.Subs()
		if at := slices.IndexFunc(subs, func(s *Sub) bool { return s.Active && s.Destination == destination }); at >= 0 {
			r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: subs[at].ID})
		}
	}
	l := c.listener
	l.ended = nil
	err := c.handle(ctx, r)
	if report := l.ended; report != nil {
		report.Deleted = report.Deleted || c.autoDeleted(ctx, report.Queue)
		c.hub.out.Emit(*report)
	}
	return err
}

func (c *Conn) settle(ctx context.Context, r gateway.Request) error {
	u, known := c.byAckID[cmp.Or(r.Headers.Get("id"), r.Headers.Get("message-id"))]
	if err := c.handle(ctx, r); err != nil || !known {
		return err
	}
	v := verdict{u, "acknowledged"}
	if r.Command == frames.Nack {
		if v.name = "requeued"; r.Headers.Get("requeue") == "false" {
			v.name = "rejected"
		}
	}
	if t := c.hold(r, 1); t != nil {
		t.verdicts, c.promised[u.N] = append(t.verdicts, v), true
	} else {
		c.apply(v)
	}
	return nil
}

// verdict is an ACK or NACK, named as event.Settled names it.
type verdict struct {
	Unsettled
	name string
}

func (c *Conn) apply(v verdict) {
	if settled := v.Sub.release(v.N, v.name); settled.Count > 0 {
		c.hub.out.Emit(settled)
	}
}

// Sending is a run of SENDs.
type Sending struct {
	Requests iter.Seq2[gateway.Request, error]
	// Mandatory makes an unrouted message a refusal.
	Mandatory bool
}

// pumpEvery is how many SENDs may pass before arrivals are shown.
const pumpEvery = 256

// Send pipelines SENDs, waits for every confirm, and reports the outcome. It returns the first
// message that reached no queue, if there is one.
func (c *Conn) Send(ctx context.Context, s Sending) (stray *broker.Message, err error) {
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	session, count := c.session, 0
	var last gateway.Request
	for r, readErr := range s.Requests {
		if err = cmp.Or(readErr, context.Cause(ctx)); err == nil {
			err = c.handle(ctx, r)
		}
		if count++; err == nil && count%pumpEvery == 0 {
			err = c.hub.Pump(ctx)
		}
		if last = r; err != nil {
			break
		}
	}
	if err == nil {
		if t := c.hold(last, count); t != nil {
			t.mandatory = t.mandatory || s.Mandatory
			return nil, nil
		}
	}
	return c.confirm(ctx, session, s.Mandatory, err)
}

// confirm reports the tally of a run that ended with err.
func (c *Conn) confirm(ctx context.Context, session transport, mandatory bool, err error) (*broker.Message, error) {
	tally, confirmErr := session.Confirms(ctx)
	if err = cmp.Or(err, confirmErr); err == nil || tally.Confirmed > 0 {
		c.hub.out.Emit(event.Sent{Connection: c.Name, Count: tally.Confirmed, Unrouted: tally.Unrouted, Queues: tally.Queues})
	}
	if m := tally.Stray; err == nil && m != nil && mandatory {
		err = broker.Refuse(broker.NoRoute, "the message to exchange '%s' with key '%s' reached no queue", m.Exchange, m.RoutingKey)
	}
	return tally.Stray, err
}
