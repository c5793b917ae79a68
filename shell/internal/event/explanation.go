package event

import "stompsh/gateway/broker"

// Explanation is where a message would go, and why not elsewhere.
type Explanation struct {
	Key string `json:"routing_key"`
	broker.Route
	// Arrivals are for the first of the queues.
	Arrivals []Arrival `json:"arrivals"`
	// Shown is the length at which text folds a list.
	Shown int `json:"-"`
}

// Arrival is what would become of a message in one queue.
type Arrival struct {
	Queue     string   `json:"queue"`
	Consumers []string `json:"consumers"`
	// Obstacles say why a consumer might not get it.
	Obstacles []string `json:"obstacles"`
}

func (Explanation) Type() string { return "explanation" }
