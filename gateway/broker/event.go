package broker

// EventKind says what an Event reports.
type EventKind string

// The kinds of Event.
const (
	QueueDeleted    EventKind = "queue deleted"
	ExchangeDeleted EventKind = "exchange deleted"
	// Dropped is a message that left a queue, or never entered it, without being acknowledged.
	Dropped EventKind = "dropped"
)

// Event is something that the engine did without being asked to in so many words.
type Event struct {
	Kind  EventKind
	Vhost string
	// Name is the queue or exchange.
	Name   string
	Reason string
	// Message is the message concerned, if any.
	Message *Message
}
