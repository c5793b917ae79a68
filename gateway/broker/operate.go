package broker

import (
	"context"
	"time"
)

// Operator has what the person on call needs beyond an Inspector. On a live broker it goes through the management API.
type Operator interface {
	// Health describes the whole broker.
	Health(ctx context.Context) (Health, error)
	// Vhosts lists those that the user may see.
	Vhosts(ctx context.Context) ([]VhostInfo, error)
	// Activities describes every queue of the vhost. On a live broker the figures are some seconds old.
	Activities(ctx context.Context) ([]Activity, error)
	// Activity describes one queue, with its publishers. It refuses with NotFound if there is none of that name.
	Activity(ctx context.Context, queue string) (Activity, error)
	// Links lists the vhost's shovels and federation upstreams. It fails if the user may not see them.
	Links(ctx context.Context) ([]Link, error)
	// CloseConnection closes one of the vhost's connections, which is named by its ConnectionInfo.Peer.
	CloseConnection(ctx context.Context, peer string) error
}

// Health is the state of a whole broker.
type Health struct {
	// Product is RabbitMQ, LavinMQ or stompsh.
	Product, Version, Cluster string
	// Alarms block every publisher. AlarmsKnown is false if the broker would not tell.
	Alarms      []Alarm
	AlarmsKnown bool
	// Down names the nodes of the cluster that are not running.
	Down []string
}

// Alarm is a node's shortage of a resource, such as memory or disk.
type Alarm struct {
	Node     string `json:"node"`
	Resource string `json:"resource"`
}

// VhostInfo is a vhost with the totals of its queues.
type VhostInfo struct {
	Vhost
	Ready   Count `json:"messages_ready"`
	Unacked Count `json:"messages_unacknowledged"`
}

// Activity is a queue, and what is moving through it.
type Activity struct {
	QueueInfo
	Rate
	// Redelivered is the part of Out that had been delivered before.
	Redelivered float64
	// RatesKnown is false if the broker has no statistics for the queue.
	RatesKnown bool
	// HeadAge is how long the next message has waited, or nil. RabbitMQ knows it only from a timestamp property.
	HeadAge *time.Duration
	// Publishers names the connections that have lately published to the queue.
	// If PublishersGuessed is true, they are only known to be publishing somewhere in the vhost.
	Publishers        []string
	PublishersGuessed bool
}

// Link is a shovel, or a federation upstream. It holds no URI, since those have passwords in them.
type Link struct {
	// Kind is shovel or upstream.
	Kind, Name string
	// From and To are a shovel's ends, which may be on other brokers. An upstream has neither.
	From, To Resource
}
