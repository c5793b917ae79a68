package broker

// Unrouted counts the messages that were published in the last minute, and reached no queue.
type Unrouted struct {
	Count Count `json:"count"`
	// Exchanges are those that they are known to have been published to.
	Exchanges []string `json:"exchanges,omitempty"`
}

// Journey is the route that one message took.
type Journey struct {
	Message *Message
	// DiedIn is the queue that dead-lettered it, or empty if a client published it.
	DiedIn   string
	Bindings []Binding
	// Detours are the exchanges that passed it to their alternates.
	Detours []string
	Queues  []string
}
