package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/amqpclient"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t *testing.T, options engine.Options) *engine.Engine {
	t.Helper()
	e := brokertest.Must(engine.Open(options))
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

// serve opens STOMP, AMQP and WebSocket listeners on free loopback ports.
func serve(t *testing.T, b broker.Broker, options Options) *Server {
	t.Helper()
	options.STOMP, options.AMQP, options.WebSocket = "0", "0", "0"
	s := brokertest.Must(Listen(b, options))
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// startServer serves a new engine.
func startServer(t *testing.T, options Options) *Server {
	t.Helper()
	return serve(t, newEngine(t, engine.Options{}), options)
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
	check(t, conn.SetDeadline(time.Now().Add(brokertest.Patience)))
	return &stompClient{t: t, conn: conn, reader: frames.NewReader(conn)}
}

const connectFrame = "CONNECT\naccept-version:1.2\n\n\x00"

// sendSTOMP opens a connection, and writes some frames to it.
func sendSTOMP(t *testing.T, s *Server, wire string) *stompClient {
	t.Helper()
	c := dialSTOMP(t, s)
	brokertest.Must(io.WriteString(c.conn, wire))
	return c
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

// hears skips frames up to one that holds the text.
func (c *stompClient) hears(text string) *stompClient {
	c.t.Helper()
	for {
		f, err := c.reader.Read()
		if err != nil {
			c.t.Fatalf("waiting for %q: %v", text, err)
		}
		if strings.Contains(fmt.Sprintf("%s %v %s", f.Command, f.Headers, f.Body), text) {
			return c
		}
	}
}

func dialAMQP(t *testing.T, s *Server) *amqp.Connection {
	t.Helper()
	conn, err := amqp.Dial(s.AMQPURL())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func overAMQP(s *Server) broker.Broker {
	return amqpclient.Broker{Address: brokertest.Host(s.AMQPURL()), Login: brokertest.Guest}
}
