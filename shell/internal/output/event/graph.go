package event

import (
	"time"

	"stompsh/gateway/broker"
)

// Graph is a vhost's topology. A queue's binding to the default exchange is included only if it has no other.
type Graph struct {
	Exchanges []GraphExchange  `json:"exchanges"`
	Bindings  []broker.Binding `json:"bindings"`
	Queues    []GraphQueue     `json:"queues"`
	// Producers are known only for the clients of a proxy or a listener.
	Producers []GraphProducer `json:"producers,omitempty"`
}

// GraphProducer is one client's messages to one exchange with one key.
type GraphProducer struct {
	Client   string `json:"client"`
	Exchange string `json:"exchange"`
	Key      string `json:"routing_key"`
	Count    int    `json:"count"`
}

// GraphExchange is an exchange in a Graph.
type GraphExchange struct {
	Name string `json:"name"`
	// ExchangeType is empty for an exchange that is referred to but does not exist.
	ExchangeType broker.ExchangeType `json:"exchange_type"`
	Alternate    *string             `json:"alternate,omitempty"`
}

// GraphQueue is a queue in a Graph.
type GraphQueue struct {
	Name        string            `json:"name"`
	QueueType   broker.QueueType  `json:"queue_type"`
	State       broker.QueueState `json:"state"`
	Private     bool              `json:"private"`
	Ready       broker.Count      `json:"ready"`
	Unacked     broker.Count      `json:"unacked"`
	Consumers   []string          `json:"consumers"`
	DeadLetters *DeadLetters      `json:"dead_letters,omitempty"`
	// Flow is drawn only by watch. It is nil where it is not known.
	Flow *broker.Flow `json:"-"`
}

// DeadLetters is where a queue sends its dead letters. If Key is nil, they keep their own routing key.
type DeadLetters struct {
	Exchange string  `json:"exchange"`
	Key      *string `json:"routing_key,omitempty"`
	// NoQueue is true if they go straight to a queue that is not there.
	NoQueue bool `json:"queue_not_found,omitempty"`
	// Route is set if their key matches only some of the exchange's bindings, or none.
	Route *DeadLetterRoute `json:"route,omitempty"`
}

// DeadLetterRoute is the way that dead letters with a known key take from their exchange.
type DeadLetterRoute struct {
	Queues   []string         `json:"queues"`
	Bindings []broker.Binding `json:"bindings"`
	// Partial is true if only this shell's own bindings could be seen.
	Partial bool `json:"partial,omitempty"`
}

// UnseenType stands for the type of an exchange that cannot be seen without the management API.
const UnseenType broker.ExchangeType = "?"

// Queue returns the queue that dead letters reach through the default exchange. direct is false if they go
// through another exchange, or keep their own routing key.
func (d *DeadLetters) Queue() (name string, direct bool) {
	if d.Exchange != "" || d.Key == nil {
		return "", false
	}
	return *d.Key, true
}

func (Graph) Type() string { return "graph" }

// Scene is what the watch command shows at one moment.
type Scene struct {
	Graph
	// Latest is nil until a message has been routed, and always on a live broker.
	Latest *broker.Journey
	Title  string
	// Clients are the connections that are not this shell's.
	Clients []string
	// Remark says what the scene lacks.
	Remark string
	// Age is zero while the figures are fresh. Failure says why the latest look at the broker gave no newer ones.
	Age     time.Duration
	Failure string
}
