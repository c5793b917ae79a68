package server

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// burstConn can hold writes back, so that the server finds many publishes in one read.
type burstConn struct {
	net.Conn
	held *bytes.Buffer
}

func (c *burstConn) Write(p []byte) (int, error) {
	if c.held != nil {
		return c.held.Write(p)
	}
	return c.Conn.Write(p)
}

// openBurstChannel returns a channel in confirm mode, and a function that sends all that publish writes at once.
func openBurstChannel(t *testing.T, s *Server) (_ *amqp.Channel, burst func(publish func())) {
	socket := &burstConn{}
	conn, err := amqp.DialConfig(s.AMQPURL()+"?heartbeat=0", amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		socket.Conn, err = new(net.Dialer).DialContext(t.Context(), network, address)
		return socket, err
	}})
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	check(t, err)
	check(t, ch.Confirm(false))
	return ch, func(publish func()) {
		held := new(bytes.Buffer)
		socket.held = held
		publish()
		socket.held = nil
		_, err := held.WriteTo(socket.Conn)
		check(t, err)
	}
}

func TestEachPublishOfABurstGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	const count, room = 300, 200
	ch, burst := openBurstChannel(t, startServer(t, Options{}))
	_, err := ch.QueueDeclare("q", true, false, false, false, amqp.Table{"x-max-length": room, "x-overflow": "reject-publish"})
	check(t, err)
	confirms := ch.NotifyPublish(make(chan amqp.Confirmation, 2*count))
	returns := ch.NotifyReturn(make(chan amqp.Return, count))
	message := func(i int) amqp.Publishing {
		return amqp.Publishing{Type: fmt.Sprint("type", i/50), Body: []byte(strings.Repeat("x", i%70))}
	}
	burst(func() {
		for _, key := range []string{"q", "nowhere"} {
			for i := range count {
				check(t, ch.PublishWithContext(t.Context(), "", key, true, false, message(i)))
			}
		}
	})

	for i := range 2 * count {
		want := amqp.Confirmation{DeliveryTag: uint64(i + 1), Ack: i < room || i >= count}
		if got := <-confirms; got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	for i := range count {
		if got, want := <-returns, message(i); got.Type != want.Type || !slices.Equal(got.Body, want.Body) {
			t.Fatalf("return %d has %s %q", i, got.Type, got.Body)
		}
	}
	for i := range room {
		got, _, err := ch.Get("q", true)
		check(t, err)
		if want := message(i); got.Type != want.Type || !slices.Equal(got.Body, want.Body) {
			t.Fatalf("message %d has %s %q", i, got.Type, got.Body)
		}
	}
}
