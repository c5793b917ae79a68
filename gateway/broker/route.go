package broker

// Route tells where a message would go, and why not elsewhere.
type Route struct {
	// From is the exchange that it is published to.
	From *Hop `json:"from"`
	// Queues are those that it would reach.
	Queues []string `json:"queues"`
	// Unknown names the exchanges on the way whose type cannot be modelled. Queues is then not the whole answer.
	Unknown []string `json:"unknown_exchanges,omitempty"`
}

// Hop is a message's visit to one exchange.
type Hop struct {
	Exchange string       `json:"exchange"`
	Type     ExchangeType `json:"exchange_type"`
	Unknown  bool         `json:"unknown,omitempty"`
	// Matched are the bindings that it takes.
	Matched []Edge `json:"matched"`
	// Missed are the nearest of the others, the nearest first, and MoreMissed counts the rest.
	Missed     []Edge `json:"missed"`
	MoreMissed int    `json:"more_missed"`
	// Alternate is the way to the alternate exchange, if one is set. If it is not taken, its Why says why.
	Alternate *Edge `json:"alternate,omitempty"`
}

// Edge is a binding, as one message finds it.
type Edge struct {
	Binding
	// Why is the reason that it is not taken.
	Why string `json:"why,omitempty"`
	// Next is the visit that it leads to. It is nil for a queue, and for an exchange that was reached before.
	Next *Hop `json:"next,omitempty"`
}
