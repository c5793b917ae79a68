package event

import "stompsh/gateway/broker"

// Listing is printed as a table in text, and as one object for each row in JSON.
type Listing struct {
	// Of is what the rows are, in the plural.
	Of   string
	Rows []Event
	// Partial is true if there may be more than can be seen.
	Partial bool
	// Filtered is true if only the rows that meet a condition were asked for.
	Filtered bool
}

// Subscription is a row in a listing of subscriptions.
type Subscription struct {
	Connection  string `json:"connection"`
	ID          string `json:"id"`
	Destination string `json:"destination"`
	Queue       string `json:"queue"`
	// Sharing is private or shared, or empty where the queue is not known.
	Sharing  string           `json:"sharing"`
	Bindings []broker.Binding `json:"bindings"`
	Ack      string           `json:"ack"`
	Prefetch int              `json:"prefetch"`
	Ready    broker.Count     `json:"ready"`
	Unacked  int              `json:"unacked"`
	// Blocked is true while the prefetch is full.
	Blocked bool `json:"blocked"`
	Muted   bool `json:"muted,omitempty"`
	// Full is true if it holds all that it can of messages that it has passed over, or that nothing has expected.
	Full bool `json:"full,omitempty"`
	// Cancelled is the broker's reason, if it ended the subscription.
	Cancelled string `json:"cancelled,omitempty"`
}

// Queue is a row in a listing of queues.
type Queue struct {
	broker.Queue
	QueueType broker.QueueType  `json:"queue_type"`
	State     broker.QueueState `json:"state"`
	Ready     broker.Count      `json:"ready"`
	Unacked   broker.Count      `json:"unacked"`
	Consumers broker.Count      `json:"consumers"`
	// Unknown is the reason, if Ready is not known.
	Unknown string `json:"unknown,omitempty"`
	Owner   string `json:"owner,omitempty"`
	// Opaque is true where the flags and arguments are not known.
	Opaque bool `json:"properties_unknown,omitempty"`
	Rates
	// Policy names the policy that applies, if there is one and that can be seen.
	Policy string `json:"policy,omitempty"`
}

// QueueDetail is the answer to queue show.
type QueueDetail struct {
	Queue
	ReadyBytes broker.Count `json:"ready_bytes"`
	// Withheld counts the dead letters that a quorum queue keeps, and its messages that wait for a retry.
	Withheld broker.Count     `json:"withheld"`
	Bindings []broker.Binding `json:"bindings"`
	Readers  []Consumer       `json:"consumer_details"`
	Settings []Setting        `json:"settings"`
}

// Setting is a value in force on a queue.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
	// Overrides are the values from other sources that this one takes precedence over.
	Overrides []Setting `json:"overrides,omitempty"`
}

// Exchange is a row in a listing of exchanges.
type Exchange struct {
	Name         string              `json:"name"`
	ExchangeType broker.ExchangeType `json:"exchange_type"`
	Durable      bool                `json:"durable"`
	AutoDelete   bool                `json:"auto_delete"`
	Internal     bool                `json:"internal"`
	Arguments    broker.Table        `json:"arguments"`
}

// Binding is a row in a listing of bindings.
type Binding struct{ broker.Binding }

// Consumer is a row in a listing of consumers.
type Consumer broker.ConsumerInfo

// Connection is a row in a listing of connections.
type Connection struct {
	Name string `json:"name"`
	// Own is true of this shell's connections, and Current of the one in use.
	Own      bool   `json:"own"`
	Current  bool   `json:"current"`
	Broker   string `json:"broker"`
	Vhost    string `json:"vhost"`
	User     string `json:"user"`
	Protocol string `json:"protocol"`
	Peer     string `json:"peer,omitempty"`
	State    string `json:"state"`
}

// Policy is a row in a listing of policies.
type Policy struct{ broker.Policy }

func (Listing) Type() string      { return "listing" }
func (Subscription) Type() string { return "subscription" }
func (Queue) Type() string        { return "queue" }
func (Exchange) Type() string     { return "exchange" }
func (Binding) Type() string      { return "binding" }
func (Consumer) Type() string     { return "consumer" }
func (Connection) Type() string   { return "connection" }
func (Policy) Type() string       { return "policy" }
