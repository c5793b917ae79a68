package broker

import (
	"math"
	"time"
)

// NoLimit is the value of a count in Limits that is not limited.
const NoLimit = math.MaxInt

// Forever is the value of a duration in Limits that is not limited.
const Forever = time.Duration(math.MaxInt64)

// Overflow is what a full queue does with one more message.
type Overflow string

// The overflow modes.
const (
	// DropHead takes the message, and drops or dead-letters the oldest.
	DropHead Overflow = "drop-head"
	// RejectPublish nacks the message.
	RejectPublish Overflow = "reject-publish"
	// RejectPublishDLX nacks the message, and also dead-letters it.
	RejectPublishDLX Overflow = "reject-publish-dlx"
)

// Limits are what a queue's type, arguments and policies together put in force.
type Limits struct {
	// Type is the kind of queue whose rules apply.
	Type QueueType
	// MaxLength and MaxBytes limit the ready messages and their size, as SizeOf gives it.
	MaxLength, MaxBytes int
	// CountsEnvelope is true of a LavinMQ queue, in which a message's size is more than its body's.
	CountsEnvelope bool
	// Overflow is the mode that really applies. A quorum queue takes reject-publish-dlx as drop-head.
	Overflow Overflow
	// DeliveryLimit is how many times a message may return to the queue. It is negative only where
	// the broker takes that literally, as LavinMQ and RabbitMQ 3.13 do, so that no message may return.
	DeliveryLimit int
	// Retry is how long a message that returns must wait.
	Retry DelayedRetry
	// MessageTTL is how long a message may wait, and Expires how long the queue may go unused.
	MessageTTL, Expires time.Duration
	// DeadLetterExchange and DeadLetterKey are nil where they are not set.
	DeadLetterExchange, DeadLetterKey *string
	// AtLeastOnce is true if the queue keeps a dead letter until it has been routed and accepted. That takes a
	// quorum queue with the strategy at-least-once, a dead-letter exchange, and the overflow reject-publish.
	AtLeastOnce bool
	// Deduplicates is true of a LavinMQ queue that confirms and drops repeated messages.
	Deduplicates bool
}

// DelayedRetry holds back the messages that return to a quorum queue, since RabbitMQ 4.3. The zero value holds none.
type DelayedRetry struct {
	// Failed holds those whose return counts towards the delivery limit, and Returned holds the others.
	Failed, Returned bool
	// The wait is Min for each failed delivery so far, but at least Min and at most Max.
	Min, Max time.Duration
}

// Delay returns the wait of a message that has just returned, and now has so many failed deliveries.
func (r DelayedRetry) Delay(failed bool, failures int) time.Duration {
	if failed && !r.Failed || !failed && !r.Returned {
		return 0
	}
	times := time.Duration(max(1, failures))
	if r.Min > r.Max/times {
		return r.Max
	}
	return r.Min * times
}

// SizeOf returns how much a message counts towards MaxBytes. Nil limits, which are unknown, count the payload.
func (l *Limits) SizeOf(m *Message) int {
	if l != nil && l.CountsEnvelope {
		return m.storedSize()
	}
	return m.PayloadSize()
}

// Depth is the ready messages of a queue: how many there are, and their size.
type Depth struct{ Messages, Bytes int }

// With returns the depth after one more message of the given size.
func (d Depth) With(size int) Depth { return Depth{d.Messages + 1, d.Bytes + size} }

// LimitsLength reports whether the queue can be full. A stream cannot: its limit is for retention.
func (l *Limits) LimitsLength() bool {
	return l.Type != Stream && (l.MaxLength != NoLimit || l.MaxBytes != NoLimit)
}

func (l *Limits) exceededBy(d Depth) bool {
	return l.Type != Stream && (d.Messages > l.MaxLength || d.Bytes > l.MaxBytes)
}

// Rejects reports whether a queue of this depth nacks a message of the given size.
// A quorum queue starts to refuse only once it is over its limit, and LavinMQ refuses to reach MaxBytes.
func (l *Limits) Rejects(d Depth, size int) bool {
	if l.Overflow == DropHead {
		return false
	}
	if l.Type == Quorum {
		return l.exceededBy(d)
	}
	if l.CountsEnvelope {
		size++
	}
	return l.exceededBy(d.With(size))
}

// DropsHead reports whether a queue that has reached this depth drops its oldest message.
func (l *Limits) DropsHead(d Depth) bool { return l.Overflow == DropHead && l.exceededBy(d) }

// DiscardsOnReturn reports whether a message that has already returned to the queue this many
// times is discarded, or dead-lettered, when it is put back once more.
func (l *Limits) DiscardsOnReturn(returns int) bool { return returns >= l.DeliveryLimit }
