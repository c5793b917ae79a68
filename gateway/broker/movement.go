package broker

import "time"

// MovementKind says what has happened to a message.
type MovementKind string

// The kinds of Movement.
const (
	MovePublished MovementKind = "published"
	// MoveDelayed is a publish that a delayed-message exchange holds back, and MoveReleased routes it later.
	MoveDelayed      MovementKind = "delayed"
	MoveReleased     MovementKind = "released"
	MoveDelivered    MovementKind = "delivered"
	MoveAcked        MovementKind = "acked"
	MoveRequeued     MovementKind = "requeued"
	MoveRejected     MovementKind = "rejected"
	MoveExpired      MovementKind = "expired"
	MoveDeadLettered MovementKind = "dead-lettered"
	MoveDropped      MovementKind = "dropped"
	MovePurged       MovementKind = "purged"
)

// Movement is one step on a message's way.
type Movement struct {
	// Seq counts a vhost's recorded movements, from 1.
	Seq uint64
	At  time.Time
	// Number is the same in all the movements of one message.
	Number uint64
	Kind   MovementKind
	// Times is how often it happened. It is more than 1 where repeats have been folded.
	Times int
	// Message is the latest form of the message, and has only the start of a long body. Size is that of the whole body.
	Message *Message
	Size    int
	// Exchange and Key are those that the message had at this step.
	Exchange, Key string
	// Client is the connection that published, received or settled it. Consumer is the tag of the consumer, if any.
	Client, Consumer string
	Queue, Reason    string
	// Path is nil unless the message was routed in this step.
	Path *Path
	// Counts are those of the queues that it touched, just after it.
	Counts []QueueCounts
}

// Path is the route that a message took from its exchange.
type Path struct {
	Legs   []Leg
	Queues []string
}

// Leg is a binding that a message followed, or else the way from an exchange to its alternate.
type Leg struct {
	Binding
	IsAlternate bool
}

// QueueCounts are a queue's figures at some moment.
type QueueCounts struct {
	Queue          string
	Ready, Unacked int
}
