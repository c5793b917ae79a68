package link

import (
	"context"
	"errors"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/output/event"
)

// This file has the ways in which a connection ends by the shell's wish.

// Disconnect sends a DISCONNECT, and reports what went with the connection.
func (c *Conn) Disconnect(ctx context.Context, r adapter.Request) error {
	return c.leave(ctx, false, func() error {
		c.traceRequest(r)
		if err := c.session.Handle(ctx, r); err != nil {
			return err
		}
		return c.session.Pump(ctx) // for the receipt
	})
}

// Crash drops the connection without sending a DISCONNECT.
func (c *Conn) Crash(ctx context.Context) error {
	return c.leave(ctx, true, func() error { return nil })
}

func (c *Conn) leave(ctx context.Context, crashed bool, disconnect func() error) error {
	if err := c.hub.Pump(ctx); err != nil {
		return err
	}
	c.letGo(ctx)
	c.endOutage()
	if !c.IsOpen() {
		c.hub.note("connection %s is not open", c.Name)
		return nil
	}
	report := event.Disconnected{Connection: c.Name, Crashed: crashed, Deleted: c.ledger().OwnedBy(c.Name)}
	left := c.Subs.departures()
	c.transactions.noteOpen()
	err := disconnect()
	c.drop("")
	c.Subs.addDepartures(ctx, &report, left)
	c.hub.out.Emit(report)
	return err
}

func (c *Conn) hangUp(ctx context.Context) {
	c.letGo(ctx)
	c.endOutage()
	if c.IsOpen() {
		unconfirmed := c.unconfirmed()
		err := c.session.Handle(ctx, adapter.Request{Frame: frames.Frame{Command: frames.Disconnect}})
		// The session is dropped either way. But where no step has waited for an answer, a refusal shows only now.
		if _, refused := errors.AsType[*broker.Refusal](err); refused && unconfirmed || errors.Is(err, stompclient.ErrMayBeLost) {
			c.hub.lateRefusal = err
		}
		c.drop("")
	}
}

// letGo prepares for the end of the connection.
func (c *Conn) letGo(ctx context.Context) {
	if c.blocked != "" {
		return // The broker reads nothing from it.
	}
	for _, queue := range c.ledger().OwnedBy(c.Name) {
		c.unbind(ctx, queue)
	}
	for _, s := range c.Subs.List() {
		s.letGo(ctx, true)
		if s.Active && s.source.AllowsNoReturn() && c.stomp != nil && !c.stomp.CanStop() {
			s.unsubscribeQuietly(ctx)
		}
	}
}

// drop ends the session. Its subscriptions count as cancelled if there is a cause.
func (c *Conn) drop(cause string) {
	c.session.Drop()
	c.session = nil
	c.listener = nil
	c.amqp = nil
	c.stomp = nil
	c.remote = nil
	for _, s := range c.Subs.byID {
		if s.Active || cause == "" {
			s.end(cause)
		}
	}
	for _, name := range c.ledger().OwnedBy(c.Name) {
		c.ledger().Forget(broker.KindQueue, name)
	}
}
