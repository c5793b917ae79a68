package engine

import (
	"container/list"
	"time"

	"stompsh/gateway/broker"
)

// quorumPrefetch is the prefetch that a quorum queue applies to a consumer that asks for no limit.
const quorumPrefetch = 2000

type consumer struct {
	broker.Consumption
	channel *Channel
	// queue is nil for a consumer of direct replies, which has a replyAddress.
	queue        *queue
	replyAddress string
	serial       uint64
	autoAck      bool
	priority     int64
	// timeout is its consumer timeout, where the queue enforces that. It is fixed when the consumer starts.
	timeout time.Duration
	// timedOut is true if that timeout has cancelled it.
	timedOut bool
	// offset is that of the next message to read from a stream.
	offset    uint64
	unacked   int
	delivered int
	samples   samples
	// lastTag is that of its latest delivery.
	lastTag uint64
	// link is nil unless it is a link of AMQP 1.0.
	link *linkState
	// scan is the latest that its filter has needed, or nil.
	scan *scan
	// isGet is true of the stand-in that holds a message which was taken by basic.get.
	isGet bool
	// element is the consumer's place in its queue's rotation, or nil while it is not in the rotation.
	element   *list.Element
	cancelled bool
	// countedAfterCancel is true while the consumer is one of its queue's cancelledConsumers.
	countedAfterCancel bool
}

// prepareConsumer checks that the queue can take a new consumer, and sets the consumer's priority,
// timeout and stream offset from its arguments.
func (q *queue) prepareConsumer(c *consumer) error {
	if err := q.readConsumerArguments(c); err != nil {
		return err
	}
	c.Exclusive = c.Exclusive && q.kind == broker.Classic
	shared := len(q.consumers.all) > 0 || q.consumers.singleActive
	switch {
	case q.state == broker.Closed:
		return broker.Refuse(broker.PreconditionFailed, "%s is closed", q.describe())
	case q.consumers.exclusive || c.Exclusive && shared:
		return broker.Refuse(broker.AccessRefused, "%s in exclusive use", q.describe())
	case q.kind != broker.Classic && c.channel.prefetch > 0:
		return broker.Refuse(broker.NotImplemented, "%s does not support global qos", q.describe())
	case q.isStream():
		return q.prepareStreamConsumer(c)
	}
	return nil
}

func (q *queue) readConsumerArguments(c *consumer) error {
	c.timeout = q.consumerTimeout
	if c.link != nil { // RabbitMQ does not check that a link's arguments suit its queue.
		c.priority, _ = c.Arguments.Int("x-priority")
		return nil
	}
	for _, f := range c.Arguments {
		switch f.Name {
		case "x-consumer-timeout":
			if !q.vhost.engine.flavor.quorumTimeouts {
				continue
			}
			if q.kind != broker.Quorum {
				return wrongKind(f.Name, q.describe(), q.kind)
			}
			if problem := nonNegative(f.Value); problem != "" {
				return invalidArgument(f.Name, q.describe(), problem)
			}
			c.timeout = millisecondsOf(f.Value)
		case "x-priority":
			if q.isStream() {
				return wrongKind(f.Name, q.describe(), q.kind)
			}
			priority, ok := broker.Integer(f.Value)
			if !ok {
				return invalidArgument(f.Name, q.describe(), "expected integer, got "+f.Value.Type())
			}
			c.priority = priority
		case "x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered":
			if !q.isStream() {
				return wrongKind(f.Name, q.describe(), q.kind)
			}
		}
	}
	return nil
}

func (q *queue) prepareStreamConsumer(c *consumer) error {
	if c.autoAck && c.link == nil {
		return broker.Refuse(broker.NotImplemented,
			"automatic acknowledgement not supported by stream %s", q.describe())
	}
	if c.Prefetch == 0 && c.link == nil {
		return broker.Refuse(broker.PreconditionFailed,
			"consumer prefetch count is not set for stream %s", q.describe())
	}
	offset, err := q.log.startOffset(q, c)
	if err != nil {
		return err
	}
	c.offset = offset
	return nil
}

// hasCredit reports whether the consumer can take another message: its channel is not stalled, and
// neither its own prefetch nor the channel's is used up.
func (c *consumer) hasCredit() bool {
	ch := c.channel
	if ch.stalled || ch.prefetch > 0 && ch.unacked.count-ch.unackedGets >= ch.prefetch {
		return false
	}
	if c.link != nil {
		return c.link.Left > 0
	}
	if c.autoAck {
		return true
	}
	limit := c.Prefetch
	if limit == 0 && c.queue.kind == broker.Quorum {
		limit = quorumPrefetch
	}
	return limit == 0 || c.unacked < limit
}

// cost allows for the channel and the subscription that a STOMP client's consumer has to itself.
func (c *consumer) cost() int {
	cost := 2*partOverhead + c.Arguments.Size()
	if c.Filter != nil {
		cost += c.Filter.Size()
	}
	return cost
}

func (c *consumer) deliver(e entry) {
	if c.link != nil {
		c.link.Spend(1)
	}
	d := c.channel.deliver(c.queue, c, e, c.autoAck)
	if !c.channel.outlet.Deliver(c.Tag, d) {
		c.channel.stalled = true
	}
	// A quorum queue notices at once that the credit is spent; a classic one only at the consumer's next turn.
	if c.queue.kind == broker.Quorum && !c.hasCredit() {
		c.queue.consumers.leave(c)
	}
}

// resume returns the consumer to the rotation if it has credit again.
func (c *consumer) resume() {
	if c.countedAfterCancel && c.unacked == 0 {
		c.uncount()
	}
	if c.cancelled || c.queue == nil {
		return
	}
	s := &c.queue.consumers
	if s.singleActive && c.unacked == 0 && c == s.active {
		s.finishHandover()
	}
	if c.element == nil && s.isActive(c) && c.hasCredit() {
		s.join(c)
	}
}

// uncount takes the consumer from its queue's cancelled consumers.
func (c *consumer) uncount() {
	c.countedAfterCancel = false
	c.queue.cancelledConsumers--
	if c.channel.resumable[c.Tag] == c {
		delete(c.channel.resumable, c.Tag)
	}
}

func (c *consumer) cancel() {
	c.cancelled = true
	delete(c.channel.consumers, c.Tag)
	q := c.queue
	if q == nil {
		delete(c.channel.conn.vhost.replyConsumers, c.replyAddress)
		return
	}
	q.vhost.engine.topologyMemory -= c.cost()
	c.Arguments = nil // They are no longer counted, and unacked messages keep the consumer alive.
	c.Filter = nil
	if c.scan != nil {
		c.scan.stopped.Store(true)
	}
	q.consumers.remove(c)
	c.countedAfterCancel = q.kind == broker.Quorum && c.unacked > 0
	if c.countedAfterCancel {
		q.cancelledConsumers++
		if c.channel.resumable == nil {
			c.channel.resumable = map[string]*consumer{}
		}
		c.channel.resumable[c.Tag] = c
	}
	q.resetIdleTimer()
	if q.AutoDelete && len(q.consumers.all) == 0 && q.state != broker.Closed {
		q.autoDelete("it is auto-delete and its last consumer left")
	}
}

// dispatchQueue dispatches the consumer's queue, if it has one. After a cancel, this is what starts
// deliveries to the next single active consumer.
func (c *consumer) dispatchQueue() {
	if c.queue != nil {
		c.queue.dispatch()
	}
}
