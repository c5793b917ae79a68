package adapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"stompsh/frames"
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

// Subscription is what a SUBSCRIBE became.
type Subscription struct {
	ID, Destination string
	// Classic is true of the form with exchange and routing_key headers.
	Classic bool
	// Queue has only its name unless Declared.
	Queue broker.Queue
	// Declared is true if the subscription declares its queue, and Created if that made it.
	Declared, Created bool
	// Binding is the one that the subscription made, or nil.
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
	// window is the prefetch asked of the broker, and limit the Request's.
	window    int
	limit     uint64
	exclusive bool

	// Guarded by the session's pumping lock.
	handed, acknowledged uint64

	// active is changed under the session's mu, and may be read without it.
	active atomic.Bool

	// Guarded by the session's mu.
	unsettled map[uint64]struct{}
	// floor is a tag at and below which nothing is unsettled.
	floor uint64
}

// consumerTag is RabbitMQ's, unless that is too long for AMQP.
func (sub *subscription) consumerTag() string {
	if broker.CheckShort("", sub.tag) != nil {
		return fmt.Sprint("S_", sub.serial)
	}
	return sub.tag
}

func (sub *subscription) Deliver(d broker.Delivery) {
	sub.session.arrive(arrival{to: sub, delivery: d})
}

func (sub *subscription) Cancelled(reason string) {
	s := sub.session
	s.arrive(arrival{notify: func() {
		if unsettled, wasActive := s.retire(sub); wasActive {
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

// forget needs mu.
func (s *Session) forget(sub *subscription) {
	sub.active.Store(false)
	delete(s.subscriptions, sub.tag)
	delete(s.bySerial, sub.serial)
}

func (s *Session) retire(sub *subscription) (unsettled int, wasActive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wasActive = sub.active.Load(); wasActive {
		s.forget(sub)
	}
	return len(sub.unsettled), wasActive
}

func (s *Session) find(h frames.Headers) (*subscription, error) {
	id, hasID := h.Lookup("id")
	text, hasDestination := h.Lookup("destination")
	var sub *subscription
	switch {
	case hasID:
		sub = s.lookup(idTag(id))
	case !hasDestination:
		return nil, refuse("Missing destination or id", "UNSUBSCRIBE must include a 'destination' or 'id' header")
	case text == "":
		sub = s.oldestPrivate(h)
	default:
		sub = s.lookup("Q_" + text)
	}
	if sub == nil {
		return nil, refuse("No subscription found", "UNSUBSCRIBE must refer to an existing subscription, and '%s' is none", cmp.Or(id, text))
	}
	return sub, nil
}

// oldestPrivate finds a classic subscription that has neither id nor destination, by its binding if that is given.
func (s *Session) oldestPrivate(h frames.Headers) *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, serial := range slices.Sorted(maps.Keys(s.bySerial)) {
		sub := s.bySerial[serial]
		bound := sub.Binding != nil && sub.Binding.Source == h.Get("exchange") && sub.Binding.Key == h.Get("routing_key")
		if !sub.hasID && sub.Destination == "" && (bound || !h.Has("exchange")) {
			return sub
		}
	}
	return nil
}

func (s *Session) unsubscribe(ctx context.Context, h frames.Headers) error {
	sub, err := s.find(h)
	if err != nil {
		return err
	}
	var how Ending
	private := sub.Queue.Exclusive && sub.Queue.AutoDelete && sub.Created
	if private {
		// The cancel may delete the queue, so what would go with it is counted now.
		status, err := s.conn.CheckQueue(ctx, sub.Queue.Name)
		how.Discarded, private = status.Ready, err == nil && status.Consumers == 1
	}
	// What is already on its way is handed over first: a private queue would take it to its grave.
	if err := sub.consumer.Cancel(ctx); err != nil {
		return err
	}
	s.pumping.Lock()
	defer s.pumping.Unlock()
	if s.pump() == nil && sub.Ack == AckAuto {
		sub.acknowledge(sub.handed)
	}
	var wasActive bool
	if how.Unsettled, wasActive = s.retire(sub); !wasActive {
		return nil // the broker cancelled it meanwhile, which has been reported
	}
	if err := sub.consumer.Close(ctx); err != nil {
		return err
	}
	endsDurable := sub.Binding != nil && sub.Binding.Source == "amq.topic" && !sub.Classic && Request{Frame: frames.Frame{Headers: h}}.durable()
	// Auto-delete would remove a private queue too, but not necessarily before UNSUBSCRIBE completes.
	if private || endsDurable {
		delete(s.declared, sub.Queue.Name)
		var held int
		held, err = s.conn.DeleteQueue(ctx, sub.Queue.Name, broker.Condition{})
		how.Deleted, how.Discarded = err == nil, max(held, how.Discarded+how.Unsettled)
	}
	s.client.Ended(sub.Subscription, how)
	return err
}
