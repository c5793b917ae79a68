package broker

import "context"

// ExchangeInfo is an exchange's declaration, and the policy that the broker says is in force on it.
type ExchangeInfo struct {
	Exchange
	// Policy is empty for none, and nil if the broker has not said.
	Policy *string `json:"policy"`
}

// ConsumerInfo is a consumer's settings and its current state.
type ConsumerInfo struct {
	Queue      string `json:"queue"`
	Tag        string `json:"tag"`
	Connection string `json:"connection"`
	Prefetch   int    `json:"prefetch"`
	Unacked    Count  `json:"unacked"`
	// Credit is how many more messages a link of AMQP 1.0 may be sent. It is nil for other consumers, and where the broker does not tell.
	Credit *int `json:"credit,omitempty"`
	// AutoAck is true if deliveries need no acknowledgement.
	AutoAck   bool `json:"auto_ack"`
	Exclusive bool `json:"exclusive"`
	// Active is false while it waits for its turn as the single active consumer.
	Active    bool  `json:"active"`
	Arguments Table `json:"arguments"`
	// ByHand is true of the looking shell's own consumer. It is working on nothing: it waits for an ack to be typed.
	ByHand bool `json:"-"`
	// OwnChannel is the management API's name for its channel, if no other consumer shares that.
	OwnChannel string `json:"-"`
	// History is only for a stream's consumer.
	History History `json:"-"`
}

// PrefetchFull reports whether the consumer is known to hold all that it may, and so gets no more.
func (c ConsumerInfo) PrefetchFull() bool {
	return !c.AutoAck && c.Prefetch > 0 && c.Unacked.Exceeds(c.Prefetch-1)
}

// LacksCredit reports whether the consumer is known to be a link that has no credit, and so gets no more.
func (c ConsumerInfo) LacksCredit() bool { return c.Credit != nil && *c.Credit == 0 }

// ConnectionInfo is a connection as the broker sees it.
type ConnectionInfo struct {
	Name     string `json:"name"`
	User     string `json:"user"`
	Vhost    string `json:"vhost"`
	Protocol string `json:"protocol"`
	// Peer is the client's address, or empty for one in this process.
	Peer string `json:"peer"`
	// Blocked is "blocked" or "blocking" during a resource alarm, as RabbitMQ puts it, and otherwise empty.
	Blocked string `json:"blocked,omitempty"`
}

// Inspector reads a vhost without changing it. It is what a snapshot is loaded from.
type Inspector interface {
	// Queue refuses with NotFound if there is none of that name.
	Queue(ctx context.Context, name string) (QueueInfo, error)
	Queues(ctx context.Context) ([]QueueInfo, error)
	Exchanges(ctx context.Context) ([]ExchangeInfo, error)
	// Bindings leaves out the default exchange's implicit ones.
	Bindings(ctx context.Context) ([]Binding, error)
	// BindingsTo returns the bindings that lead to one queue or exchange.
	BindingsTo(ctx context.Context, kind Kind, name string) ([]Binding, error)
	// BindingsFrom returns the bindings that lead from one exchange.
	BindingsFrom(ctx context.Context, exchange string) ([]Binding, error)
	Consumers(ctx context.Context) ([]ConsumerInfo, error)
	Connections(ctx context.Context) ([]ConnectionInfo, error)
	Policies(ctx context.Context) ([]Policy, error)
}

// Release names the software that a broker runs or imitates, and so the rules that it follows.
type Release struct {
	LavinMQ bool   `json:"lavinmq,omitempty"`
	Version string `json:"version"`
}
