package guard

import (
	"strconv"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// DeliveryCount is the header in which a queue with a delivery limit counts a message's returns.
const DeliveryCount = "x-delivery-count"

// usualDeliveryLimit is that of a quorum queue for which nothing else has been set.
const usualDeliveryLimit = 20

// Source is what the guard has seen of the place from which a subscription takes its messages.
type Source struct {
	// Queue is empty where the server has no queues like RabbitMQ's, or chooses the name.
	Queue string
	// Type is empty if it is not known.
	Type broker.QueueType
	// Limits is nil unless the queue's limits are known.
	Limits *broker.Limits
	// DeclaredLimit is the delivery limit in the queue's arguments, if only that is known. A policy may lower it.
	DeclaredLimit *int
	// SingleActive is true if the queue is known to serve one consumer at a time.
	SingleActive bool
	// Copies is true if nobody else could miss a message: it is the shell's own copy, or stays in its stream.
	Copies bool
	// Unjudged is true on an engine that the run has to itself. Copies is then true of every source.
	Unjudged bool
	// Made is true if the queue is this run's alone.
	Made bool
	// AllowsReturn is true once a message has been seen to come back, which shows that the delivery limit is not zero.
	AllowsReturn bool

	// nackIsFree is true of a broker that does not count a nack towards the delivery limit.
	nackIsFree bool
	// unavailable is set if the queue is seen to be down, or the look at it was interrupted.
	unavailable error
}

// CountsDeliveries reports whether others' messages are seen to spend a delivery when they go back.
func (s Source) CountsDeliveries() bool {
	if s.Copies || s.Made {
		return false
	}
	if s.Limits != nil {
		return s.Limits.DeliveryLimit != broker.NoLimit
	}
	return s.Type == broker.Quorum
}

// AllowsNoReturn reports whether the delivery limit is seen to be zero, so that every delivery is the last.
func (s Source) AllowsNoReturn() bool { return s.CountsDeliveries() && s.highestLimit() == 0 }

// Wear is how near a message is to its queue's delivery limit.
type Wear int

// The degrees of wear.
const (
	// Fresh is a first delivery, or one that does not count.
	Fresh Wear = iota
	// Untried is a first delivery from a quorum queue whose limit cannot be seen, and so may be zero.
	Untried
	// Worn has come back before, and can do so again.
	Worn
	// PerhapsLast has come back before, to a queue whose limit cannot be seen.
	PerhapsLast
	// Last is discarded, or dead-lettered, if it goes back.
	Last
)

// WearOf judges a MESSAGE from the source, and counts the times that it has come back.
func (s Source) WearOf(h frames.Headers) (_ Wear, returns int) {
	if s.Queue == "" || s.Copies || s.Made || s.Type != "" && !s.CountsDeliveries() {
		return Fresh, 0
	}
	// On a first delivery the header, if there is one, came from the publisher.
	if h.Get("redelivered") == "true" {
		returns, _ = strconv.Atoi(h.Get(DeliveryCount))
	}
	switch {
	case returns >= s.highestLimit():
		return Last, returns
	case returns == 0 && s.Limits == nil && s.Type == broker.Quorum && !s.AllowsReturn:
		return Untried, 0
	case returns == 0:
		return Fresh, 0
	case s.Limits == nil:
		return PerhapsLast, returns
	}
	return Worn, returns
}

// highestLimit returns the delivery limit or, where the policies cannot be seen, the one that holds without them.
func (s Source) highestLimit() int {
	switch {
	case s.Limits != nil:
		return s.Limits.DeliveryLimit
	case s.DeclaredLimit == nil:
		return usualDeliveryLimit
	case *s.DeclaredLimit < 0:
		return broker.NoLimit
	}
	return *s.DeclaredLimit
}

// RescueCopy returns a message on its last delivery as it is to be published to its queue again: without
// the count of its deliveries, and without CC, by which the broker would send further copies.
func RescueCopy(m broker.Message, queue string) *broker.Message {
	m.Exchange, m.RoutingKey = "", queue
	m.Headers = m.Headers.Without(DeliveryCount).Without("CC")
	_ = convert.Amend(&m) // It fails only for a value that has been put in, and none has.
	return &m
}
