package adapter

import (
	"context"
	"fmt"
	"sync/atomic"

	"stompsh/gateway/broker"
)

// AckMode is the value of SUBSCRIBE's ack header.
type AckMode string

// The ack modes.
const (
	AckAuto       AckMode = "auto"
	AckClient     AckMode = "client"
	AckIndividual AckMode = "client-individual"
)

// Subscription describes the queue, binding and consumer that a SUBSCRIBE set up.
type Subscription struct {
	ID, Destination string
	// Classic is true if the SUBSCRIBE had the form with exchange and routing_key headers.
	Classic bool
	// Queue holds only a name, unless Declared is true.
	Queue broker.Queue
	// Declared is true if the subscription declares its queue, and Created if the queue did not exist before.
	Declared, Created bool
	// Binding is the binding that the subscription made, or nil.
	Binding  *broker.Binding
	Ack      AckMode
	Prefetch int
	// Rivals counts the consumers that the queue already had, if it was Declared.
	Rivals int
}

// Ending says how a subscription ended.
type Ending struct {
	// Cancelled is the broker's reason, or empty after UNSUBSCRIBE.
	Cancelled string
	// Unsettled counts the messages that went back to the queue.
	Unsettled int
	// Deleted is true if the queue was deleted with it, and Discarded counts the messages that it then held.
	Deleted   bool
	Discarded int
}

// subscription implements broker.Receiver.
type subscription struct {
	Subscription
	session  *Session
	serial   int
	hasID    bool
	tag      string
	consumer broker.Consumer
	// idPrefix and a delivery tag make a message-id.
	idPrefix     string
	hasAckHeader bool
	// brokerPrefetch is the prefetch asked of the broker. It differs from Prefetch under ack:auto or a limit.
	brokerPrefetch int
	// These come from the Request.
	limit     uint64
	exclusive bool
	sql       string
	window    int

	// These are the last tag passed to the client, and the last one acknowledged under ack:auto.
	// The session's pumpMu guards them.
	lastDelivered, lastAcked uint64

	// active is changed under the session's mu, and may be read without it.
	active atomic.Bool

	// Guarded by the session's mu.
	unsettled map[uint64]struct{}
	// settledUpTo is a tag at and below which nothing is unsettled.
	settledUpTo uint64
}

// acksOnFlush reports whether a message is acknowledged as soon as the client has flushed it.
func (sub *subscription) acksOnFlush() bool { return sub.Ack == AckAuto && sub.window == 0 }

// consumerTag returns the tag that RabbitMQ's plugin would use, or a short one if that is too long for AMQP.
func (sub *subscription) consumerTag() string {
	if broker.CheckShort("", sub.tag) != nil {
		return fmt.Sprint("S_", sub.serial)
	}
	return sub.tag
}

func (sub *subscription) Deliver(d broker.Delivery) {
	s := sub.session
	size := d.Size()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.bytes += size
	s.enqueueLocked(event{to: sub, delivery: d, size: size})
}

func (sub *subscription) Cancelled(reason string) {
	s := sub.session
	s.enqueue(event{notify: func() {
		if unsettled, wasActive := s.deactivate(sub); wasActive {
			_ = sub.consumer.Close(context.Background()) // the broker is done with it either way
			s.client.Ended(sub.Subscription, Ending{Cancelled: reason, Unsettled: unsettled})
		}
	}})
}

func (s *Session) lookup(tag string) *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.subscriptions[tag]
}

// removeLocked takes a subscription out of the session. The caller must hold mu.
func (s *Session) removeLocked(sub *subscription) {
	sub.active.Store(false)
	delete(s.subscriptions, sub.tag)
	delete(s.bySerial, sub.serial)
}

// deactivate ends a subscription unless it has ended already, and counts its unsettled messages.
func (s *Session) deactivate(sub *subscription) (unsettled int, wasActive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasActive = sub.active.Load()
	if wasActive {
		s.removeLocked(sub)
	}
	return len(sub.unsettled), wasActive
}
