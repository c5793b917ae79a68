package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/server"
	"stompsh/gateway/transports/amqpclient"
)

var guest = broker.Login{User: "guest", Password: "guest"}

func serve(t *testing.T, b broker.Broker, options gateway.ServeOptions) *gateway.Server {
	t.Helper()
	options.STOMP, options.AMQP, options.WebSocket = "0", "0", "0"
	s := must(gateway.Serve(b, options))
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func overAMQP(s *gateway.Server) broker.Broker {
	return amqpclient.Broker{Address: must(url.Parse(s.AMQPURL())).Host, Login: guest}
}

func TestContractOverAMQP(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) {
			clause(t, overAMQP(serve(t, newEngine(t, gateway.EngineOptions{}), gateway.ServeOptions{})))
		})
	}
}

type stompClient struct {
	net.Conn
	*frames.Reader
	t *testing.T
}

const login = "CONNECT\naccept-version:1.2\n\n\x00"

func dialSTOMP(t *testing.T, s *gateway.Server, wire string) stompClient {
	conn := must(net.Dial("tcp", must(url.Parse(s.STOMPURL())).Host))
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(waitLimit)))
	must(io.WriteString(conn, wire))
	return stompClient{conn, frames.NewReader(conn), t}
}

// hears skips frames up to one that holds the text.
func (c stompClient) hears(text string) stompClient {
	c.t.Helper()
	for {
		f, err := c.Reader.Read()
		if err != nil {
			c.t.Fatalf("waiting for %q: %v", text, err)
		}
		if strings.Contains(fmt.Sprintf("%s %v %s", f.Command, f.Headers, f.Body), text) {
			return c
		}
	}
}

func TestSTOMPAlwaysSaysWhyItCloses(t *testing.T) {
	s := serve(t, newEngine(t, gateway.EngineOptions{}), gateway.ServeOptions{MaxFrame: 200})
	for wire, why := range map[string]string{
		"SEND\nnocolon\n\n\x00": "no colon", "SEND\ncontent-length:999\n\n": "the limit is 200", login: "already logged in",
		"SEND\ndestination:/exchange/none/k\n\n\x00": "NOT_FOUND - no exchange",
	} {
		c := dialSTOMP(t, s, login+"FETCH\n\n\x00"+wire).hears("Bad command").hears(why)
		if _, err := c.Reader.Read(); !errors.Is(err, io.EOF) {
			t.Errorf("%q: after the ERROR came %v", wire, err)
		}
	}
	c := dialSTOMP(t, s, login).hears("CONNECTED")
	check(t, s.Close())
	c.hears("shutting down")
}

func TestGuards(t *testing.T) {
	e := newEngine(t, gateway.EngineOptions{MaxBody: 10})
	if _, err := gateway.Serve(e, gateway.ServeOptions{STOMP: "0.0.0.0:0"}); !errors.Is(err, server.ErrNeedsLogin) {
		t.Errorf("an open address without a login gave %v", err)
	}
	dialSTOMP(t, serve(t, e, gateway.ServeOptions{LoginTimeout: time.Millisecond}), "").hears("no login came")

	s := serve(t, e, gateway.ServeOptions{User: "teacher", Password: "chalk", MaxConnections: 1})
	dialSTOMP(t, s, login+"CONNECT\nlogin:teacher\npasscode:chalk\n\n\x00").hears("Access refused").hears("CONNECTED")
	dialSTOMP(t, s, "").hears("limit of 1 connections")

	s = serve(t, e, gateway.ServeOptions{Origins: []string{"https://class.example"}})
	if err := connect(t, overAMQP(s)).publish(&broker.Message{Body: make([]byte, 11)}).Err; broker.CodeOf(err) != broker.PreconditionFailed {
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
	e := newEngine(t, gateway.EngineOptions{MaxMemory: 2000})
	local, news := connect(t, e), newInbox()
	queue := local.privateQueue()
	outside := must(overAMQP(serve(t, e, gateway.ServeOptions{})).Connect(t.Context(), guest, news))
	defer outside.Drop()
	const letters = "abcdefghijklmnopqrst"
	for _, letter := range letters {
		outside.Publish(t.Context(), &broker.Message{RoutingKey: queue, Body: []byte{byte(letter)}}, func(broker.Outcome) {})
	}
	if reason := receive(t, news.news); reason != "low on memory" {
		t.Fatalf("the outside publisher was told %q", reason)
	}
	if err := local.publish(&broker.Message{}).Err; broker.CodeOf(err) != broker.ResourceError {
		t.Fatalf("a publish from this process gave %v", err)
	}
	consumer, in := local.consume(queue, 1)
	for i, letter := range letters {
		in.expect(t, string(letter))
		check(t, consumer.Settle(uint64(i+1), false, broker.Ack))
	}
}

func TestAStalledConsumerStallsOnlyItself(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	e := newEngine(t, gateway.EngineOptions{})
	s := serve(t, e, gateway.ServeOptions{})
	const subscribe = login + "SUBSCRIBE\nid:1\ndestination:/topic/t\nreceipt:r\n\n\x00"
	dialSTOMP(t, s, subscribe).hears("RECEIPT")
	reader, publisher := dialSTOMP(t, s, subscribe).hears("RECEIPT"), connect(t, e)
	for range 20 { // far more than the socket of the one that does not read can hold
		check(t, publisher.publish(&broker.Message{Exchange: "amq.topic", RoutingKey: "t", Body: make([]byte, 1<<20)}).Err)
		reader.hears("MESSAGE")
	}
	check(t, s.Close())
}

func TestABurstOfDirectRepliesArrivesWhole(t *testing.T) {
	e := newEngine(t, gateway.EngineOptions{})
	server, client := connect(t, e), connect(t, overAMQP(serve(t, e, gateway.ServeOptions{})))
	queue := server.privateQueue()
	_, requests := server.consume(queue, 0)
	_, replies := client.consume(broker.DirectReplyTo, 0)
	check(t, client.publish(&broker.Message{RoutingKey: queue, Properties: broker.Properties{ReplyTo: broker.DirectReplyTo}}).Err)
	address, body := receive(t, requests.deliveries).ReplyTo, strings.Repeat("x", 300_000)
	for range 20 {
		server.publish(&broker.Message{RoutingKey: address, Body: []byte(body)})
	}
	for range 20 {
		if got := receive(t, replies.deliveries).Body; string(got) != body {
			t.Fatalf("a reply of %d bytes", len(got))
		}
	}
}

func TestAGatewayPassesOnWhatCameBeforeAHangUp(t *testing.T) {
	e := newEngine(t, gateway.EngineOptions{})
	local := connect(t, e)
	queue := local.privateQueue()
	_, in := local.consume(queue, 0)
	front := must(gateway.Serve(overAMQP(serve(t, e, gateway.ServeOptions{})), gateway.ServeOptions{STOMP: "0"}))
	defer func() { check(t, front.Close()) }()
	c := dialSTOMP(t, front, login).hears("CONNECTED")
	must(io.WriteString(c.Conn, strings.Repeat("SEND\ndestination:/amq/queue/"+queue+"\n\nx\x00", 50)))
	check(t, c.Conn.(*net.TCPConn).CloseWrite())
	in.expect(t, strings.Repeat("x", 50))
}

func TestATransactionCountsItsHeaders(t *testing.T) {
	c := dialSTOMP(t, serve(t, newEngine(t, gateway.EngineOptions{}), gateway.ServeOptions{}), login+"BEGIN\ntransaction:t\n\n\x00")
	frame := "SEND\ndestination:/queue/q\ntransaction:t\nbig:" + strings.Repeat("x", 3<<20) + "\n\n\x00"
	for range 86 {
		must(io.WriteString(c.Conn, frame))
	}
	c.hears("256 MiB")
}
