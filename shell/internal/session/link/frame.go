package link

import (
	"context"
	"fmt"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/guard"
)

// Do sends any frame but SEND, waits for the broker, and reports what it did.
func (c *Conn) Do(ctx context.Context, r adapter.Request) error {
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
		_, err := c.Subs.Subscribe(ctx, r, Intake{})
		return err
	case frames.Unsubscribe:
		return c.Subs.unsubscribe(ctx, r)
	case frames.Ack, frames.Nack:
		return c.Subs.settle(ctx, r)
	}
	return c.transactions.do(ctx, r)
}

// handle passes a frame to the transport. The guard must have seen it, unless it only begins or ends a transaction.
func (c *Conn) handle(ctx context.Context, r adapter.Request) error {
	if !c.IsOpen() {
		return fmt.Errorf("connection %s: %w", c.Name, broker.ErrClosed)
	}
	if r.Command != frames.Send { // A run of those has been cleared as a whole.
		ctx = guard.Cleared(ctx)
	}
	if tracker := c.tracker(); tracker != nil {
		ctx = cleanup.ForFrame(ctx)
		if c.stomp != nil {
			tracker.BeforeFrame(ctx, r)
		}
	}
	c.traceRequest(r)
	if err := c.session.Handle(ctx, r); err != nil || r.Command != frames.Send {
		return err
	}
	for _, tell := range c.hub.OnSend {
		tell(c, r)
	}
	return nil
}
