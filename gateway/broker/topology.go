package broker

import "strings"

// ExchangeType says how an exchange routes. Live brokers may have more types than these.
type ExchangeType string

// The types that every AMQP broker has.
const (
	Direct  ExchangeType = "direct"
	Fanout  ExchangeType = "fanout"
	Topic   ExchangeType = "topic"
	Headers ExchangeType = "headers"
)

// Exchange is an exchange's declaration.
type Exchange struct {
	Name       string       `json:"name"`
	Type       ExchangeType `json:"type"`
	Durable    bool         `json:"durable"`
	AutoDelete bool         `json:"auto_delete"`
	Internal   bool         `json:"internal"`
	Arguments  Table        `json:"arguments"`
}

// BuiltIn reports whether the exchange is one that every vhost has.
func (e Exchange) BuiltIn() bool { return e.Name == "" || strings.HasPrefix(e.Name, "amq.") }

// BuiltInExchanges returns the exchanges that every vhost has.
func BuiltInExchanges() []Exchange {
	return []Exchange{
		{Name: "", Type: Direct, Durable: true},
		{Name: "amq.direct", Type: Direct, Durable: true},
		{Name: "amq.fanout", Type: Fanout, Durable: true},
		{Name: "amq.headers", Type: Headers, Durable: true},
		{Name: "amq.match", Type: Headers, Durable: true},
		{Name: "amq.rabbitmq.trace", Type: Topic, Durable: true, Internal: true},
		{Name: "amq.topic", Type: Topic, Durable: true},
	}
}

// Queue is a queue's declaration. With an empty Name the broker chooses one.
type Queue struct {
	Name       string `json:"name"`
	Durable    bool   `json:"durable"`
	Exclusive  bool   `json:"exclusive,omitempty"`
	AutoDelete bool   `json:"auto_delete"`
	Arguments  Table  `json:"arguments"`
}

// QueueType is the value of x-queue-type.
type QueueType string

// The queue types.
const (
	Classic QueueType = "classic"
	Quorum  QueueType = "quorum"
	Stream  QueueType = "stream"
)

// TypeUnder returns the type that a declaration gives its queue in a vhost with a default type, which may be "" for unknown.
func (q Queue) TypeUnder(vhostDefault QueueType) QueueType {
	named, _ := q.Arguments.Text("x-queue-type")
	switch {
	case q.Exclusive:
		return Classic
	case named != "":
		return QueueType(named)
	case !q.Durable || q.AutoDelete:
		return Classic
	}
	return vhostDefault
}

// Kind tells a queue from an exchange, whose names may be the same.
type Kind string

// The kinds of thing that a binding leads to.
const (
	KindQueue    Kind = "queue"
	KindExchange Kind = "exchange"
)

// Binding leads from an exchange to a queue or another exchange. Its key and arguments are part of its identity.
type Binding struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
	To          Kind   `json:"destination_type"`
	Key         string `json:"routing_key"`
	Arguments   Table  `json:"arguments"`
}

// ID returns a string that two bindings share exactly when they are the same binding.
func (b Binding) ID() string {
	return Text(Array{String(b.Source), String(b.To), String(b.Destination), Bytes(b.Key), b.Arguments.Sorted()})
}

// Condition makes a deletion conditional. The zero Condition always deletes.
type Condition struct {
	// IfUnused refuses if a queue has consumers, or an exchange has outgoing bindings.
	IfUnused bool
	// IfEmpty refuses if a queue has ready messages.
	IfEmpty bool
}

// Policy applies settings to the queues or exchanges whose names match its pattern.
type Policy struct {
	Name    string `json:"name"`
	Pattern string `json:"pattern"`
	// ApplyTo is all, exchanges, queues, classic_queues, quorum_queues or streams.
	ApplyTo    string `json:"apply-to"`
	Definition Table  `json:"definition"`
	Priority   int    `json:"priority"`
	Operator   bool   `json:"operator,omitempty"`
}

// Vhost is a namespace of queues and exchanges.
type Vhost struct {
	Name             string    `json:"name"`
	DefaultQueueType QueueType `json:"default_queue_type,omitempty"`
}
