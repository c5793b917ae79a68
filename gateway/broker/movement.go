package broker

// MovementKind says what has happened to a message.
type MovementKind string

// The kinds of Movement.
const (
	MovePublished    MovementKind = "published"
	MoveDelivered    MovementKind = "delivered"
	MoveAcked        MovementKind = "acked"
	MoveRequeued     MovementKind = "requeued"
	MoveRejected     MovementKind = "rejected"
	MoveExpired      MovementKind = "expired"
	MoveDeadLettered MovementKind = "dead-lettered"
	MoveDropped      MovementKind = "dropped"
)

// Movement is one step on a message's way.
type Movement struct {
	// Number is the same in all the movements of one message.
	Number uint64
	Kind   MovementKind
	// Journey has the route, if it was published or dead-lettered. Its Message has only the start of a long body.
	Journey
	// Size is that of the whole body.
	Size int
	// Client is the connection that published, received or settled it. Consumer is the tag of the consumer, if any.
	Client, Consumer string
	Queue, Reason    string
}
