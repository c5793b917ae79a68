//go:build live

package server

import (
	"net"
	"regexp"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker/brokertest"
)

func TestLiveUsageLimitsDifferential(t *testing.T) {
	s := startServer(t, Options{HTTP: "0"})
	ours := observeUsageLimits(t, s.HTTPURL(), s.AMQPURL())
	rabbit := observeUsageLimits(t, brokertest.Live(t, "API"), brokertest.Live(t, "AMQP"))
	// RabbitMQ puts its node's name where the user's belongs.
	rabbit = regexp.MustCompile(`for user '[^']*@[^']*'`).ReplaceAllString(rabbit, "for user 'limited'")
	if ours != rabbit {
		t.Errorf("the engine:\n%s\nRabbitMQ:\n%s", ours, rabbit)
	}
}

func TestLiveGlobalPrefetchDifferential(t *testing.T) {
	s := startServer(t, Options{HTTP: "0"})
	if ours, rabbit := observeGlobalPrefetch(t, s.AMQPURL()), observeGlobalPrefetch(t, brokertest.Live(t, "AMQP")); !slices.Equal(ours, rabbit) {
		t.Errorf("the engine: %q\nRabbitMQ:   %q", ours, rabbit)
	}
}

// multipleAck is the end of a basic.ack frame that has multiple set. Its start is the method's number.
var multipleAck = regexp.MustCompile(`(?s)\x00\x3c\x00\x50\x00{6}..\x01`)

type recordingConn struct {
	net.Conn
	read *[]byte
}

func (c recordingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for _, b := range p[:n] {
		*c.read = append(*c.read, b&0x7f) // The expression is matched against text.
	}
	return n, err
}

func TestLiveBothConfirmSeveralAtOnce(t *testing.T) {
	s := startServer(t, Options{HTTP: "0"})
	for _, url := range []string{s.AMQPURL(), brokertest.Live(t, "AMQP")} {
		var read []byte
		conn, err := amqp.DialConfig(url, amqp.Config{Dial: func(network, address string) (net.Conn, error) {
			plain, err := net.Dial(network, address)
			return recordingConn{plain, &read}, err
		}})
		if err != nil {
			t.Fatal(err)
		}
		channel, _ := conn.Channel()
		q, _ := channel.QueueDeclare("", false, false, true, false, nil)
		_ = channel.Confirm(false)
		var confirms []*amqp.DeferredConfirmation
		for range 20_000 {
			confirm, _ := channel.PublishWithDeferredConfirm("", q.Name, false, false, amqp.Publishing{})
			confirms = append(confirms, confirm)
		}
		allAcked := !slices.ContainsFunc(confirms, func(c *amqp.DeferredConfirmation) bool { return !c.Wait() })
		_ = conn.Close()
		if !allAcked || !multipleAck.Match(read) {
			t.Errorf("%s: all acked %v, and some together %v", conn.RemoteAddr(), allAcked, multipleAck.Match(read))
		}
	}
}
