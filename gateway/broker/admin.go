package broker

import "context"

// QueueAction changes a queue's state.
type QueueAction string

// The actions. LavinMQ has all but Close, since its queues close only when their storage fails.
const (
	Pause   QueueAction = "pause"
	Resume  QueueAction = "resume"
	Restart QueueAction = "restart"
	Close   QueueAction = "close"
)

// Admin has the operations that AMQP lacks. On a live broker they go through the management API.
type Admin interface {
	Inspector
	// HasBinding reports whether a binding with the same ends, key and arguments exists.
	HasBinding(ctx context.Context, b Binding) (bool, error)
	// SetPolicy makes or replaces a policy.
	SetPolicy(ctx context.Context, p Policy) error
	// DeletePolicy refuses with NotFound if there is none of that name.
	DeletePolicy(ctx context.Context, name string, operator bool) error
	// ChangeQueue applies an action to a queue. It fails on RabbitMQ, which has none of them.
	ChangeQueue(ctx context.Context, name string, action QueueAction) error
	// DeclareVhost makes a vhost, or sets its default queue type.
	DeclareVhost(ctx context.Context, v Vhost) (created bool, err error)
	// DeleteVhost deletes a vhost with all that is in it, and ends its connections.
	DeleteVhost(ctx context.Context, name string) error
	// Import adds definitions, and removes nothing. The remarks describe what it could not apply as written.
	Import(ctx context.Context, all []*Definitions) (remarks []string, err error)
	// Export returns the definitions of every vhost, or else of this one alone, whose name is then empty.
	Export(ctx context.Context, everyVhost bool) ([]*Definitions, error)
}

// Setting is a value in force on a queue, and where it comes from.
type Setting struct {
	// Name is the argument's name without its "x-" prefix.
	Name   string
	Value  Value
	Source string
	// Overrides are the values from other sources that this one takes precedence over.
	Overrides []Setting
}

// DirectReplyTo is the pseudo-queue for replies that need no queue.
const DirectReplyTo = "amq.rabbitmq.reply-to"
