package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/frames"
	"stompsh/gateway/engine"
)

func TestAMQPTransactionReachesSTOMPSubscriber(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	subscriber := connectSTOMP(t, s)
	subscriber.send("SUBSCRIBE\nid:s\ndestination:/queue/q\nreceipt:r\n\n")
	subscriber.expect(frames.Receipt, "receipt-id", "r")

	ch, err := dialAMQP(t, s).Channel()
	check(t, err)
	check(t, ch.Tx())
	check(t, ch.PublishWithContext(t.Context(), "", "q", false, false, amqp.Publishing{Type: "rolled back"}))
	check(t, ch.TxRollback())
	body := strings.Repeat("x", 2*frameMax) // it needs several body frames
	message := amqp.Publishing{Type: "committed", Body: []byte(body)}
	check(t, ch.PublishWithContext(t.Context(), "", "q", false, false, message))
	check(t, ch.TxCommit())

	if got := subscriber.expect(frames.Message, "type", "committed"); got != body {
		t.Errorf("the body has %d bytes, want %d", len(got), len(body))
	}
}

func TestAMQPChannelErrorLeavesConnectionOpen(t *testing.T) {
	t.Parallel()
	conn := dialAMQP(t, startServer(t, Options{}))
	ch, err := conn.Channel()
	check(t, err)
	_, _, err = ch.Get("missing", true)
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.NotFound {
		t.Fatalf("got %v, want NOT_FOUND", err)
	}
	_, err = conn.Channel()
	check(t, err)
}

func TestOnlyBrokerErrorsCloseSTOMPConnection(t *testing.T) {
	t.Parallel()
	c := connectSTOMP(t, startServer(t, Options{}))
	c.send("SEND\n\n")
	c.expect(frames.Error, "message", "Missing destination")
	c.send("SUBSCRIBE\nid:s\ndestination:/amq/queue/missing\n\n")
	c.expect(frames.Error, "message", "not_found")
	c.expectEOF()
}

func TestLoginIsChecked(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{User: "ann", Password: "secret"})
	c := dialSTOMP(t, s)
	c.send("CONNECT\nlogin:ann\npasscode:wrong\n\n")
	c.expect(frames.Error, "message", "Bad CONNECT")

	c = dialSTOMP(t, s)
	c.send("CONNECT\nlogin:ann\npasscode:secret\n\n")
	c.expect(frames.Connected, "version", "1.0")

	_, err := amqp.Dial(s.AMQPURL())
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.AccessRefused {
		t.Errorf("as guest over AMQP: %v", err)
	}
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{MaxConnections: 1})
	dialAMQP(t, s)
	c := dialSTOMP(t, s)
	body := c.expect(frames.Error, "message", "not_allowed")
	if want := "NOT_ALLOWED - the limit of 1 connections has been reached\n"; body != want {
		t.Errorf("got %q, want %q", body, want)
	}
	c.expectEOF()
}

func TestCloseTellsClientsWhy(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	closed := dialAMQP(t, s).NotifyClose(make(chan *amqp.Error, 1))
	check(t, s.Close())
	reason := <-closed
	if reason == nil || reason.Reason != "CONNECTION_FORCED - the broker is shutting down" {
		t.Errorf("got %v", reason)
	}
}

func TestAllowsOrigin(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{Origins: []string{"https://Example.com/"}})
	for origin, want := range map[string]bool{
		"":                              true,
		"http://localhost:3000":         true,
		"http://[::1]":                  true,
		"https://example.com":           true,
		"http://example.com":            false,
		"https://localhost.example.org": false,
		"null":                          false,
	} {
		if got := s.allowsOrigin(origin); got != want {
			t.Errorf("allowsOrigin(%q) = %v", origin, got)
		}
	}
}

func TestGuards(t *testing.T) {
	t.Parallel()
	e := newEngine(t, engine.Options{MaxBody: 10})
	if _, err := Listen(e, Options{STOMP: "0.0.0.0:0"}); !errors.Is(err, ErrNeedsLogin) {
		t.Errorf("an open address without a login gave %v", err)
	}
	sendSTOMP(t, serve(t, e, Options{LoginTimeout: time.Millisecond}), "").hears("no login came")

	s := serve(t, e, Options{User: "teacher", Password: "chalk", MaxConnections: 1})
	sendSTOMP(t, s, connectFrame+"CONNECT\nlogin:teacher\npasscode:chalk\n\n\x00").hears("Access refused").hears("CONNECTED")
	sendSTOMP(t, s, "").hears("limit of 1 connections")

	s = serve(t, e, Options{Origins: []string{"https://class.example"}})
	if err := brokertest.Connect(t, overAMQP(s)).Send(&broker.Message{Body: make([]byte, 11)}).Err; broker.CodeOf(err) != broker.PreconditionFailed {
		t.Errorf("a large body gave %v", err)
	}
	for origin, allowed := range map[string]bool{"http://localhost:3000": true, "https://class.example": true, "https://localhost.example": false, "null": false} {
		conn, _, err := websocket.Dial(t.Context(), s.WebSocketURL(), &websocket.DialOptions{ //nolint:bodyclose // Dial does
			HTTPHeader: http.Header{"Origin": {origin}}, Subprotocols: []string{"v10.stomp", "v12.stomp"},
		})
		if (err == nil) != allowed {
			t.Errorf("origin %s: %v", origin, err)
		}
		if err != nil {
			continue
		}
		if got := conn.Subprotocol(); got != "v12.stomp" {
			t.Errorf("origin %s: the subprotocol is %q", origin, got)
		}
		check(t, conn.CloseNow())
	}
}

func TestPublishersWaitAtTheMemoryLimit(t *testing.T) {
	t.Parallel()
	e := newEngine(t, engine.Options{MaxMemory: 2000})
	local, news := brokertest.Connect(t, e), brokertest.NewInbox()
	queue := local.PrivateQueue()
	outside := brokertest.Must(overAMQP(serve(t, e, Options{})).Connect(t.Context(), brokertest.Guest, news))
	defer outside.Drop()
	const letters = "abcdefghijklmnopqrst"
	for _, letter := range letters {
		outside.Publish(t.Context(), &broker.Message{RoutingKey: queue, Body: []byte{byte(letter)}}, func(broker.Outcome) {})
	}
	if reason := brokertest.Receive(t, news.News); reason != "low on memory" {
		t.Fatalf("the outside publisher was told %q", reason)
	}
	if err := local.Send(&broker.Message{}).Err; broker.CodeOf(err) != broker.ResourceError {
		t.Fatalf("a publish from this process gave %v", err)
	}
	consumer, in := local.Subscribe(queue, 1)
	for i, letter := range letters {
		in.Expect(t, string(letter))
		check(t, consumer.Settle(uint64(i+1), false, broker.Ack))
	}
}

func TestABurstOfDirectRepliesArrivesWhole(t *testing.T) {
	t.Parallel()
	e := newEngine(t, engine.Options{})
	server, client := brokertest.Connect(t, e), brokertest.Connect(t, overAMQP(serve(t, e, Options{})))
	queue := server.PrivateQueue()
	_, requests := server.Subscribe(queue, 0)
	_, replies := client.Subscribe(broker.DirectReplyTo, 0)
	check(t, client.Send(&broker.Message{RoutingKey: queue, Properties: broker.Properties{ReplyTo: broker.DirectReplyTo}}).Err)
	address, body := brokertest.Receive(t, requests.Deliveries).ReplyTo, strings.Repeat("x", 300_000)
	for range 20 {
		server.Send(&broker.Message{RoutingKey: address, Body: []byte(body)})
	}
	for range 20 {
		if got := brokertest.Receive(t, replies.Deliveries).Body; string(got) != body {
			t.Fatalf("a reply of %d bytes", len(got))
		}
	}
}
