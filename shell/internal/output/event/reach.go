package event

// Reach says which of this shell's subscriptions match a destination, on a server that has no exchanges.
type Reach struct {
	Destination   string      `json:"destination"`
	Server        string      `json:"server"`
	Subscriptions []ReachedBy `json:"subscriptions"`
}

// ReachedBy is one subscription of a Reach.
type ReachedBy struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
	// Matches is nil if only the server can tell, and Reason then says why.
	Matches *bool  `json:"matches"`
	Reason  string `json:"reason,omitempty"`
}

func (Reach) Type() string { return "reach" }
