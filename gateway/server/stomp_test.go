package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"stompsh/gateway/broker/brokertest"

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
	t.Parallel()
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
	t.Parallel()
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

func TestSTOMPAlwaysSaysWhyItCloses(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{MaxFrame: 200})
	for wire, why := range map[string]string{
		"SEND\nnocolon\n\n\x00": "no colon", "SEND\ncontent-length:999\n\n": "the limit is 200", connectFrame: "already logged in",
		"SEND\ndestination:/exchange/none/k\n\n\x00": "NOT_FOUND - no exchange",
	} {
		c := sendSTOMP(t, s, connectFrame+"FETCH\n\n\x00"+wire).hears("Bad command").hears(why)
		if _, err := c.reader.Read(); !errors.Is(err, io.EOF) {
			t.Errorf("%q: after the ERROR came %v", wire, err)
		}
	}
	c := sendSTOMP(t, s, connectFrame).hears("CONNECTED")
	check(t, s.Close())
	c.hears("shutting down")
}

func TestAGatewayPassesOnWhatCameBeforeAHangUp(t *testing.T) {
	t.Parallel()
	e := newEngine(t, engine.Options{})
	local := brokertest.Connect(t, e)
	queue := local.PrivateQueue()
	_, in := local.Subscribe(queue, 0)
	front := brokertest.Must(Listen(overAMQP(serve(t, e, Options{})), Options{STOMP: "0"}))
	defer func() { check(t, front.Close()) }()
	c := sendSTOMP(t, front, connectFrame).hears("CONNECTED")
	brokertest.Must(io.WriteString(c.conn, strings.Repeat("SEND\ndestination:/amq/queue/"+queue+"\n\nx\x00", 50)))
	check(t, c.conn.(*net.TCPConn).CloseWrite())
	in.Expect(t, strings.Repeat("x", 50))
}
