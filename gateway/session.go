package gateway

import (
	"context"
	"errors"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/adapter"
)

// Session is one STOMP connection to a broker, within this process. Handle and Pump may run on
// different goroutines.
type Session struct {
	// ConfirmAcks makes every ACK and NACK wait for the broker, not only those with a receipt.
	ConfirmAcks bool

	core *adapter.Session
}

// Client receives a Session's frames and notifications. Its methods are called from within Handle or
// Pump, except where their comments say otherwise.
type Client interface {
	// Wake asks for a call of Pump. It may come from any goroutine, and must not block.
	Wake()
	// Reply receives a CONNECTED or a RECEIPT.
	Reply(f frames.Frame)
	// Message receives a MESSAGE and the message that it was made from. f.Headers is valid only during the call.
	Message(f frames.Frame, source *broker.Message)
	// Flush writes out the messages received so far. Under ack:auto they are acknowledged only if it succeeds.
	Flush() error
	// Declared reports a queue that a SEND made.
	Declared(q broker.Queue)
	// Subscribed reports a new subscription.
	Subscribed(s Subscription)
	// Ended reports the end of a subscription, by UNSUBSCRIBE or by the broker.
	Ended(s Subscription, how Ending)
	// Hint says something that a person would want to know, though nothing failed.
	Hint(text string)
	// PublishFailed reports a SEND that failed, perhaps after Handle had returned.
	PublishFailed(err error)
	// Watcher's methods may come from any goroutine too.
	broker.Watcher
}

// Request is a client's frame, with what a client in this process can add to it.
type Request struct {
	frames.Frame
	// Typed gives some of the frame's headers a type other than string.
	Typed broker.Table
	// Limit makes a SUBSCRIBE take no more than this many messages from its queue. Zero is no limit.
	Limit int
	// Exclusive makes a SUBSCRIBE its queue's only consumer.
	Exclusive bool
	// Window leaves it to the client to acknowledge the messages of a SUBSCRIBE with ack:auto, by calling Acknowledge.
	// The broker sends at most this many that it has not acknowledged.
	Window int
	// InOrder promises that the client does so in the order of arrival, so that a STOMP server can be asked for ack:client.
	InOrder bool
	// FirstPrefetch, unless it is zero, is the prefetch that the broker is asked for until Resume sets another.
	FirstPrefetch int
}

// Tally sums up the broker's answers to a run of SENDs.
type Tally struct {
	// Confirmed counts the messages that the broker took, and Unrouted those of them that reached no queue.
	Confirmed, Unrouted int
	// Queues are those that the last routed message reached, where the broker tells.
	Queues []string
	// Stray is the first unrouted message, or nil.
	Stray *broker.Message
}

// DeclareError is the failure to declare the queue that a SEND or SUBSCRIBE needs.
type DeclareError struct {
	Queue broker.Queue
	Err   error
}

func (e *DeclareError) Error() string { return e.Err.Error() }
func (e *DeclareError) Unwrap() error { return e.Err }

// NewSession returns a session that awaits CONNECT. name labels its connection at the broker, and
// id is its STOMP session id.
func NewSession(b broker.Broker, client Client, name, id string) *Session {
	s := &Session{core: adapter.New(b, clientAdapter{client}, name, id)}
	s.core.ConfirmAcks = &s.ConfirmAcks
	return s
}

// Handle carries out a frame. A *broker.Refusal leaves the session as it was. A SEND may return
// before its confirm: see Confirms.
func (s *Session) Handle(ctx context.Context, r Request) error {
	return publicError(s.core.Handle(ctx, adapter.Request(r)))
}

// Confirms waits for the answer to every SEND so far. It returns the tally since the last call,
// and the first failure.
func (s *Session) Confirms(ctx context.Context) (Tally, error) {
	tally, err := s.core.Confirms(ctx)
	return Tally(tally), publicError(err)
}

// Pump passes the client everything that has arrived from the broker. It returns the error from Client.Flush.
func (s *Session) Pump(ctx context.Context) error { return s.core.Pump(ctx) }

// Acknowledge acknowledges messages of a subscription, by their message-id headers. It does not wait for the broker.
func (s *Session) Acknowledge(subscription string, ids []string) {
	s.core.Acknowledge(subscription, ids)
}

// Stop ends a subscription's deliveries, and reports whether it has. The messages that are on their way still come,
// and all can be acknowledged, in any order, until UNSUBSCRIBE.
func (s *Session) Stop(ctx context.Context, subscription string) bool {
	return s.core.Stop(ctx, subscription)
}

// Resume starts a stopped subscription's deliveries again, with another prefetch and no limit, and reports whether it has.
// Only a live broker can do that.
func (s *Session) Resume(ctx context.Context, subscription string, prefetch int) bool {
	return s.core.Resume(ctx, subscription, prefetch)
}

// Abandon gives a subscription's unsettled messages back by closing its channel, with no cancel before that.
// All that can follow is UNSUBSCRIBE, or the end of the session.
func (s *Session) Abandon(ctx context.Context, subscription string) {
	s.core.Abandon(ctx, subscription)
}

// Drop ends the session without a DISCONNECT, as a crash would.
func (s *Session) Drop() { s.core.Drop() }

// publicError replaces the adapter's own error types, which a caller cannot name.
func publicError(err error) error {
	if err == nil {
		return nil
	}
	if declare, ok := errors.AsType[*adapter.DeclareError](err); ok {
		return (*DeclareError)(declare)
	}
	if send, ok := errors.AsType[*adapter.ReceiptError](err); ok {
		return send.Err
	}
	return err
}

// clientAdapter gives a Client the public types in place of the adapter's.
type clientAdapter struct{ Client }

func (c clientAdapter) Subscribed(s adapter.Subscription) { c.Client.Subscribed(publicSubscription(s)) }
func (c clientAdapter) PublishFailed(err error)           { c.Client.PublishFailed(publicError(err)) }

func (c clientAdapter) Ended(s adapter.Subscription, how adapter.Ending) {
	c.Client.Ended(publicSubscription(s), Ending(how))
}

// Destination returns the STOMP destination that leads to an exchange with a routing key.
func Destination(exchange, key string) string { return adapter.Destination(exchange, key) }

// MessageOf returns the message that a SEND would publish, or the error with which the gateway would refuse it.
func MessageOf(send Request) (*broker.Message, error) {
	return adapter.MessageOf(adapter.Request(send))
}

// FrameOf returns a delivery as a MESSAGE frame, without the headers that a subscription adds.
func FrameOf(d broker.Delivery) frames.Frame { return adapter.FrameOf(d) }
