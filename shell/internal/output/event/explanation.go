package event

import "stompsh/gateway/broker"

// Explanation says which queues a message would reach, and why the other bindings do not match.
type Explanation struct {
	Key string `json:"routing_key"`
	broker.Route
	// Arrivals describe the first few of the queues that the message would reach.
	Arrivals []Arrival `json:"arrivals"`
	// Partial is true if only this shell's own bindings could be seen.
	Partial bool `json:"-"`
	// Shown is the most items of each list that the text output prints.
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
