package brokertest

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

// Inbox is a broker.Receiver and a broker.Watcher.
type Inbox struct {
	Deliveries chan broker.Delivery
	// News holds why a consumer was cancelled, or a connection lost or blocked.
	News chan string
}

// NewInbox returns an Inbox with room for 10,000 deliveries.
func NewInbox() Inbox { return Inbox{make(chan broker.Delivery, 10_000), make(chan string, 100)} }

func (in Inbox) Deliver(d broker.Delivery) { in.Deliveries <- d }

func (in Inbox) Cancelled(reason string) { in.News <- reason }
func (Inbox) Backlog() <-chan struct{}   { return nil }

func (in Inbox) Lost(cause error) { in.News <- cause.Error() }

func (in Inbox) Blocked(reason string) { in.News <- reason }

// Expect takes one delivery for each letter. An upper-case letter must be a redelivery.
func (in Inbox) Expect(t *testing.T, want string) {
	t.Helper()
	got := ""
	for range want {
		if d := Receive(t, in.Deliveries); d.Redelivered {
			got += strings.ToUpper(string(d.Body))
		} else {
			got += string(d.Body)
		}
	}
	if got != want {
		t.Fatalf("delivered %q, want %q", got, want)
	}
}

// Client is a connection whose methods end the test when they fail.
type Client struct {
	broker.Conn
	t *testing.T
}

// Connect opens a connection that is dropped when the test ends.
func Connect(t *testing.T, b broker.Broker) Client {
	t.Helper()
	conn := Must(b.Connect(t.Context(), broker.Login{}, NewInbox()))
	t.Cleanup(conn.Drop)
	return Wrap(t, conn)
}

// Wrap returns a Client for a connection that the caller closes.
func Wrap(t *testing.T, conn broker.Conn) Client { return Client{conn, t} }

// PrivateQueue declares an exclusive queue, and returns its name.
func (c Client) PrivateQueue() string {
	return Must(c.DeclareQueue(c.t.Context(), broker.Queue{Exclusive: true})).Name
}

// Send publishes a message, and waits for its outcome.
func (c Client) Send(m *broker.Message) broker.Outcome {
	done := make(chan broker.Outcome, 1)
	c.Publish(c.t.Context(), m, func(o broker.Outcome) { done <- o })
	return Receive(c.t, done)
}

// Put sends a queue one message for each letter.
func (c Client) Put(queue, letters string) {
	for _, letter := range letters {
		Check(c.t, c.Send(&broker.Message{RoutingKey: queue, Body: []byte(string(letter))}).Err)
	}
}

// Subscribe starts a consumer that delivers to a new Inbox.
func (c Client) Subscribe(queue string, prefetch int) (broker.Consumer, Inbox) {
	in := NewInbox()
	return Must(c.Consume(c.t.Context(), broker.Consumption{Queue: queue, Tag: "tag", Prefetch: prefetch}, in)), in
}
