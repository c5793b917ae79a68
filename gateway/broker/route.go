package broker

// Route tells which queues a message would reach, and why the other bindings do not match it.
type Route struct {
	// From is the exchange that it is published to.
	From *Hop `json:"from"`
	// Queues are those that it would reach.
	Queues []string `json:"queues"`
	// Unknown names the exchanges on the way whose type cannot be modelled. Queues is then not the whole answer.
	Unknown []string `json:"unknown_exchanges,omitempty"`
	// Possible are the further queues that those exchanges lead to.
	Possible []string `json:"-"`
}

// Hop is a message's visit to one exchange.
type Hop struct {
	Exchange string       `json:"exchange"`
	Type     ExchangeType `json:"exchange_type"`
	Unknown  bool         `json:"unknown,omitempty"`
	// ReadsHeaders is true if the exchange routes by the message's headers.
	ReadsHeaders bool `json:"-"`
	// Matched are the bindings that match the message.
	Matched []Edge `json:"matched"`
	// Missed are the bindings that came closest to matching, closest first. MoreMissed counts the rest.
	Missed     []Edge `json:"missed"`
	MoreMissed int    `json:"more_missed"`
	// Alternate leads to the alternate exchange, if one is set. If it is not used, its Why gives the reason.
	Alternate *Edge `json:"alternate,omitempty"`
}

// Edge is a binding, with the result of matching one message against it.
type Edge struct {
	Binding
	// Why is the reason that the message does not follow it.
	Why string `json:"why,omitempty"`
	// Next is the visit that it leads to. It is nil for a queue, and for an exchange that was reached before.
	Next *Hop `json:"next,omitempty"`
}
