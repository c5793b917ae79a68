package broker

// EventKind says what an Event reports.
type EventKind string

// The kinds of Event.
const (
	QueueDeleted    EventKind = "queue deleted"
	ExchangeDeleted EventKind = "exchange deleted"
	// Dropped is a message that left a queue, or was refused by it, and reached no other.
	Dropped EventKind = "dropped"
	// DeadLettered is a message that left a queue for its dead-letter exchange, and reached Event.To.
	DeadLettered EventKind = "dead-lettered"
	// Delayed is a message that a delayed-message exchange holds back, and Released one that it lets go.
	// A queue, too, delays a retry, or a dead letter that has yet to arrive in all its queues. It may have reached Event.To.
	Delayed  EventKind = "delayed"
	Released EventKind = "released"
)

// Event is something that the engine did by itself or as a side effect, such as dead-lettering a message.
type Event struct {
	Kind  EventKind
	Vhost string
	// Subject and Name are the queue or exchange.
	Subject Kind
	Name    string
	Reason  string
	// Message is the message concerned, if any, and To the queues that it went on to.
	Message *Message
	To      []string
}
