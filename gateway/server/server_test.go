package server

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/frames"
	"stompsh/gateway/engine"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer opens STOMP and AMQP listeners on free loopback ports, in front of a new engine.
func startServer(t *testing.T, options Options) *Server {
	t.Helper()
	e := engine.New(engine.Options{})
	t.Cleanup(func() { _ = e.Close() })
	options.STOMP = "0"
	options.AMQP = "0"
	s, err := Listen(e, options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

type stompClient struct {
	t      *testing.T
	conn   net.Conn
	reader *frames.Reader
}

func dialSTOMP(t *testing.T, s *Server) *stompClient {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.STOMPURL(), "stomp://"))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &stompClient{t: t, conn: conn, reader: frames.NewReader(conn)}
}

func connectSTOMP(t *testing.T, s *Server) *stompClient {
	t.Helper()
	c := dialSTOMP(t, s)
	c.send("CONNECT\naccept-version:1.2\n\n")
	c.expect(frames.Connected, "version", "1.2")
	return c
}

// send writes a frame, and adds its closing NUL.
func (c *stompClient) send(frame string) {
	c.t.Helper()
	_, err := io.WriteString(c.conn, frame+"\x00")
	check(c.t, err)
}

// expect reads the next frame, checks its command and one header, and returns its body.
func (c *stompClient) expect(command frames.Command, header, value string) string {
	c.t.Helper()
	f, err := c.reader.Read()
	check(c.t, err)
	if f.Command != command || f.Headers.Get(header) != value {
		c.t.Fatalf("got %s %v %q, want %s with %s:%s", f.Command, f.Headers, f.Body, command, header, value)
	}
	return string(f.Body)
}

func (c *stompClient) expectEOF() {
	c.t.Helper()
	if f, err := c.reader.Read(); !errors.Is(err, io.EOF) {
		c.t.Errorf("got %s, %v, want the end of the stream", f.Command, err)
	}
}

func dialAMQP(t *testing.T, s *Server) *amqp.Connection {
	t.Helper()
	conn, err := amqp.Dial(s.AMQPURL())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestAMQPTransactionReachesSTOMPSubscriber(t *testing.T) {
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
	c := connectSTOMP(t, startServer(t, Options{}))
	c.send("SEND\n\n")
	c.expect(frames.Error, "message", "Missing destination")
	c.send("SUBSCRIBE\nid:s\ndestination:/amq/queue/missing\n\n")
	c.expect(frames.Error, "message", "not_found")
	c.expectEOF()
}

func TestLoginIsChecked(t *testing.T) {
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
	s := startServer(t, Options{})
	closed := dialAMQP(t, s).NotifyClose(make(chan *amqp.Error, 1))
	check(t, s.Close())
	reason := <-closed
	if reason == nil || reason.Reason != "CONNECTION_FORCED - the broker is shutting down" {
		t.Errorf("got %v", reason)
	}
}

func TestAllowsOrigin(t *testing.T) {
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
