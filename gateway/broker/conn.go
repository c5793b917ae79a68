package broker

import (
	"context"
	"time"
)

// Broker is something to connect to: the engine, or a live broker.
type Broker interface {
	// Connect logs in. A wrong login or vhost is a *Refusal. watcher may be nil.
	Connect(ctx context.Context, login Login, watcher Watcher) (Conn, error)
}

// Login says who connects, and to what. Empty fields take the broker's defaults.
type Login struct {
	User, Password, Vhost string
	// Name labels the connection in the broker's listings.
	Name string
}

// Watcher is told when a connection is lost or blocked. Its methods may be called from any goroutine,
// and must neither block nor call the broker.
type Watcher interface {
	// Lost reports that the connection ended without Close or Drop.
	Lost(cause error)
	// Blocked reports that the broker has stopped accepting publishes. An empty reason means that it has resumed.
	Blocked(reason string)
}

// NoWatcher is a Watcher that does nothing.
type NoWatcher struct{}

// Lost implements Watcher.
func (NoWatcher) Lost(error) {}

// Blocked implements Watcher.
func (NoWatcher) Blocked(string) {}

// Remote has the extra methods of a Conn to a live broker.
type Remote interface {
	// Node returns the host:port that answered.
	Node() string
	// Ends returns the addresses of the two ends of the socket.
	Ends() (client, server string)
	// Release returns the software that the broker says it runs.
	Release() Release
	// QueueType finds a queue's type over AMQP alone. It returns "" if the broker does not tell.
	QueueType(ctx context.Context, name string) (QueueType, error)
	// IsAutoDelete finds over AMQP alone whether a queue is auto-delete. It returns false if the broker does not tell.
	IsAutoDelete(ctx context.Context, name string) bool
	// QuorumArguments finds over AMQP alone a quorum queue's x-delivery-limit, and the arguments that the broker compares
	// before it, such as x-single-active-consumer. It leaves out what the broker does not tell.
	QuorumArguments(ctx context.Context, name string) Table
	// IsAutoDeleteExchange is IsAutoDelete for an exchange.
	IsAutoDeleteExchange(ctx context.Context, name string) bool
	// CheckPublish returns the refusal that this login would get for any publish with an exchange and a key, or the alarm
	// that would block it. It publishes nothing, and returns nil if the broker does not tell.
	CheckPublish(ctx context.Context, exchange, key string) error
}

// Topology changes a vhost's exchanges, queues and bindings. A *Refusal changes nothing and leaves
// the connection as it was.
type Topology interface {
	DeclareExchange(ctx context.Context, e Exchange) (created bool, err error)
	DeleteExchange(ctx context.Context, name string, only Condition) error
	DeclareQueue(ctx context.Context, q Queue) (QueueStatus, error)
	// DeleteQueue returns how many ready messages went with the queue. A missing queue is no error.
	DeleteQueue(ctx context.Context, name string, only Condition) (int, error)
	PurgeQueue(ctx context.Context, name string) (int, error)
	Bind(ctx context.Context, b Binding) error
	Unbind(ctx context.Context, b Binding) error
	// Exists looks for a queue or exchange without renewing a queue's x-expires.
	Exists(ctx context.Context, kind Kind, name string) (bool, error)
	// CheckQueue returns fresh counts. It is a passive declare, so it renews x-expires.
	// RabbitMQ gives zero for both counts of a quorum queue or a stream that does not answer.
	CheckQueue(ctx context.Context, name string) (QueueStatus, error)
}

// QueueStatus is the answer to a declare.
type QueueStatus struct {
	Name      string
	Ready     int
	Consumers int
	// Created is true if this declare made the queue.
	Created bool
}

// IsAllZeros reports whether the answer could as well be that of a quorum queue or a stream which is down.
func (s QueueStatus) IsAllZeros() bool { return s.Ready == 0 && s.Consumers == 0 }

// Conn is one connection to a vhost. It is safe for concurrent use.
type Conn interface {
	Topology
	// Publish sends m and calls confirm exactly once, perhaps before it returns. The broker's answers come
	// in the order of publishing, but a failure to send may be reported ahead of them.
	// Once ctx has ended, the answers to later publishes no longer wait for this one.
	// confirm must neither block nor call the broker.
	Publish(ctx context.Context, m *Message, confirm func(Outcome))
	// Consume starts a consumer whose deliveries must be settled. A consumer of DirectReplyTo gets
	// the replies to this connection's publishes, and settling those does nothing.
	Consume(ctx context.Context, spec Consumption, to Receiver) (Consumer, error)
	// Fetch opens a channel for taking a queue's messages one by one, without being its consumer.
	Fetch(ctx context.Context, queue string) (Fetcher, error)
	// Close ends the connection cleanly. Unsettled messages are requeued and exclusive queues deleted.
	Close(ctx context.Context) error
	// Drop ends the connection as a crash would.
	Drop()
}

// Consumption describes a consumer.
type Consumption struct {
	Queue string
	Tag   string
	// Prefetch limits unsettled deliveries; 0 is no limit.
	Prefetch  int
	Exclusive bool
	Arguments Table
	// Filter may be nil. Only the engine's streams apply it.
	Filter Filter
	// SQL is a filter as its text, for Conn.Consume. It is refused on what is no stream, and over AMQP 0-9-1.
	SQL string
}

// Filter chooses which of a stream's messages a consumer gets.
type Filter interface {
	// Passes may be called from any goroutine, with or without the engine locked. now is the engine's time.
	Passes(m *Message, now time.Time) bool
	// Size is about the memory that the filter takes, in bytes.
	Size() int
}

// Receiver takes a consumer's messages. Its methods may be called from any goroutine, one at a time,
// and must neither block nor call the broker.
type Receiver interface {
	Deliver(d Delivery)
	// Cancelled reports that the broker ended the consumer.
	Cancelled(reason string)
	// Backlog returns nil if there is room for more deliveries, and otherwise a channel that is closed once there is.
	// Until then the engine drops direct replies to the receiver, and a connection to a live broker stops reading.
	Backlog() <-chan struct{}
}

// Verdict is how a delivery is settled: acknowledged, requeued or rejected.
type Verdict int

// The verdicts. Those after Reject are kinds of Requeue and Reject that only the engine is given, and tells apart.
const (
	Ack Verdict = iota
	Requeue
	// Reject discards the message, or dead-letters it.
	Reject
	// Fail is for a delivery that has failed: by basic.reject.
	// Since RabbitMQ 4.3, only these, and the abandoned, count towards a quorum queue's delivery limit.
	Fail
	// Abandon is Fail for a delivery whose channel has ended. A quorum queue never puts that at its back.
	Abandon
	// TimeOut is for a delivery that a quorum queue takes back by itself, since RabbitMQ 4.3.
	TimeOut
	// Modified and ModifiedFailed are the returns by a Modification. A quorum queue never puts those at its back.
	Modified
	ModifiedFailed
	// Undeliverable is Reject for a delivery that has not failed, and RejectFailed for one that has.
	// Reject itself stands for basic.nack, which is the second of these until RabbitMQ 4.3, and then the first.
	Undeliverable
	RejectFailed
)

// Modification is the outcome modified of AMQP 1.0. Its outcome released is Requeue.
type Modification struct {
	// Failed counts the delivery as a failure.
	Failed bool
	// UndeliverableHere discards the message, or dead-letters it. Otherwise it is requeued.
	UndeliverableHere bool
	// Annotations is an encoded section of message annotations, or empty. Only a quorum queue adds them to the message.
	Annotations []byte
}

// Verdict returns what the modification does, apart from its annotations.
func (m Modification) Verdict() Verdict {
	switch {
	case m.UndeliverableHere && m.Failed:
		return RejectFailed
	case m.UndeliverableHere:
		return Undeliverable
	case m.Failed:
		return ModifiedFailed
	}
	return Modified
}

// Discards reports whether the verdict drops or dead-letters the message.
func (v Verdict) Discards() bool { return v == Reject || v == Undeliverable || v == RejectFailed }

// Settler is a channel with deliveries to settle.
type Settler interface {
	// Settle settles one delivery or, with multiple, all up to it. It does not wait for the broker.
	Settle(tag uint64, multiple bool, v Verdict) error
	// Sync waits until the broker has seen every Settle.
	Sync(ctx context.Context) error
	// Close ends the channel, and requeues what is unsettled.
	Close(ctx context.Context) error
}

// Consumer is a running consumer, with a channel of its own.
type Consumer interface {
	Settler
	// Cancel stops deliveries; none arrives after it returns. Earlier ones can still be settled.
	Cancel(ctx context.Context) error
}

// Modifier is a Consumer that has the outcome modified.
type Modifier interface {
	// Modify is Settle for one delivery.
	Modify(tag uint64, m Modification) error
}

// Resumer is a Consumer that can start again after Cancel.
type Resumer interface {
	// Resume consumes with the same tag on the same channel. A quorum queue takes that for the same consumer,
	// and counts the messages that it still holds against the new prefetch.
	Resume(ctx context.Context, prefetch int) error
}

// Fetcher takes messages from one queue.
type Fetcher interface {
	Settler
	// Next returns the next ready message, or nil if there is none.
	Next(ctx context.Context) (*Delivery, error)
}

// BatchFetcher is a Fetcher that can ask for several messages without waiting for each answer.
type BatchFetcher interface {
	Fetcher
	// NextBatch returns up to n ready messages, in the queue's order. It returns fewer if the queue
	// runs out. After an error, Close puts back any that were taken.
	NextBatch(ctx context.Context, n int) ([]*Delivery, error)
	// ConsumeBatch is a faster NextBatch, which is the queue's consumer for a moment. So it would delete an
	// auto-delete queue, and is refused beside an exclusive consumer. It may return fewer than are ready.
	ConsumeBatch(ctx context.Context, n int) ([]*Delivery, error)
	// ConsumeInOrder is ConsumeBatch for a quorum queue. What it takes returns to the queue in the order of taking,
	// however the channel ends, which is not so after gets. It returns fewer than n only if the queue has run out.
	ConsumeInOrder(ctx context.Context, n int) ([]*Delivery, error)
}
