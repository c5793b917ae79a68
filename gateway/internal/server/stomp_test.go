package server

import (
	"context"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
)

// lateBroker answers publishes late, as a live broker does: only once the one with the body "last" has been made.
type lateBroker struct{ broker.Broker }

func (b lateBroker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	conn, err := b.Broker.Connect(ctx, login, watcher)
	return &lateConn{Conn: conn}, err
}

type lateConn struct {
	broker.Conn
	answers []func()
}

func (c *lateConn) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	c.Conn.Publish(ctx, m, func(o broker.Outcome) {
		c.answers = append(c.answers, func() { confirm(o) })
	})
	if string(m.Body) == "last" {
		for _, answer := range c.answers {
			answer()
		}
	}
}

func TestNoReceiptFollowsAFailedSend(t *testing.T) {
	e := engine.New(engine.Options{})
	t.Cleanup(func() { _ = e.Close() })
	s, err := Listen(nil, lateBroker{e}, Options{STOMP: "0"})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })

	c := connectSTOMP(t, s)
	c.send("SEND\ndestination:/topic/t\nreceipt:before\n\n")
	c.send("SEND\ndestination:/exchange/missing\n\n")
	c.send("SEND\ndestination:/topic/t\nreceipt:after\n\nlast")
	c.expect(frames.Receipt, "receipt-id", "before")
	c.expect(frames.Error, "message", "not_found")
	c.expectEOF()
}
