package server

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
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
	s, err := Listen(lateBroker{e}, Options{STOMP: "0"})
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

func TestABurstOfLikeSendsArrivesOnceAndInOrder(t *testing.T) {
	const count = 1000
	c := connectSTOMP(t, startServer(t, Options{}))
	var burst strings.Builder
	for i := range count {
		fmt.Fprintf(&burst, "SEND\ndestination:/queue/q\ntype:%d\n\n%d\x00", i/300, i)
	}
	c.send(burst.String() + "SUBSCRIBE\nid:s\ndestination:/queue/q\n\n")
	for i := range count {
		if body := c.expect(frames.Message, "type", fmt.Sprint(i/300)); body != fmt.Sprint(i) {
			t.Fatalf("message %d has the body %q", i, body)
		}
	}
	c.send("DISCONNECT\nreceipt:r\n\n")
	c.expect(frames.Receipt, "receipt-id", "r")
}
