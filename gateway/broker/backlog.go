package broker

// BufferingReceiver is a Receiver that holds deliveries until a client takes them. While it has a backlog,
// the engine drops direct replies to it, and a connection to a live broker stops reading.
type BufferingReceiver interface {
	Receiver
	// Backlog returns nil if there is room for more. Otherwise it returns a channel that is closed once there is.
	Backlog() <-chan struct{}
}
