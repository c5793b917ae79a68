package engine

import (
	"cmp"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// Outlet takes what the engine sends down a channel. It is called with the engine locked, so it
// must neither block nor call the engine.
type Outlet interface {
	// Deliver returns false to stall the channel until Resume.
	Deliver(consumerTag string, d broker.Delivery) bool
	// Overflowing is true if the client is so far behind that direct replies, which have no queue
	// to wait in, must be dropped.
	Overflowing() bool
	Cancelled(consumerTag, reason string)
	// HearsCancels is false if Cancelled would not reach the client.
	HearsCancels() bool
	// Closed reports that the engine has closed the channel.
	Closed(cause error)
}

// Channel is an AMQP channel: consumers that share a sequence of delivery tags. A refusal leaves
// it open; the listener decides whether to close it.
type Channel struct {
	conn      *Conn
	serial    uint64
	outlet    Outlet
	consumers map[string]*consumer
	// resumable has, by tag, the cancelled consumers of quorum queues that still hold messages. It may be nil.
	resumable map[string]*consumer
	lastTag   uint64
	unacked   unackedList
	// stalled stops deliveries, because the outlet is full or the channel is closing.
	stalled bool
	closed  bool
	// prefetch limits the unacked deliveries of all the channel's consumers together.
	prefetch int
	// unackedGets counts the deliveries by basic.get among unacked, which that limit leaves out.
	unackedGets int
	settings    mgmt.ChannelSettings
	publishes   meter
	postponed   []pendingSettlement
	// replyConsumer is the consumer of direct replies, if there has been one.
	replyConsumer *consumer
	opened        instant
	// ackTimer enforces the consumer timeout.
	ackTimer timer
}

func (c *Conn) openChannel(outlet Outlet) *Channel {
	e := c.vhost.engine
	ch := &Channel{
		conn:      c,
		serial:    e.nextSerial(),
		outlet:    outlet,
		consumers: map[string]*consumer{},
		opened:    e.clock.now,
	}
	c.lastChannel++
	ch.settings.Number = c.lastChannel
	ch.ackTimer.fire = ch.checkAckTimeout
	c.channels[ch.serial] = ch
	e.channels[ch] = true
	return ch
}

// do runs an operation under the engine's lock, if the channel is open.
func (ch *Channel) do(operation func() error) error {
	return ch.conn.do(func() error {
		if ch.closed {
			return broker.Refuse(broker.ChannelError, "the channel is closed")
		}
		return operation()
	})
}

func (ch *Channel) consume(spec broker.Consumption, autoAck bool, accepted func()) error {
	return ch.start(ch.newConsumer(spec, autoAck), accepted)
}

func (ch *Channel) newConsumer(spec broker.Consumption, autoAck bool) *consumer {
	return &consumer{Consumption: spec, channel: ch, serial: ch.conn.vhost.engine.nextSerial(), autoAck: autoAck}
}

func (ch *Channel) start(c *consumer, accepted func()) error {
	spec := c.Consumption
	if err := spec.Check(); err != nil {
		return err
	}
	if ch.consumers[spec.Tag] != nil {
		return broker.Refuse(broker.NotAllowed, "attempt to reuse consumer tag '%s'", spec.Tag)
	}
	if spec.Queue == broker.DirectReplyTo {
		return ch.consumeReplies(c, accepted)
	}
	q, err := ch.conn.vhost.permittedQueue(spec.Queue, read, ch.conn)
	if err != nil {
		return err
	}
	if err := q.prepareConsumer(c); err != nil {
		return err
	}
	if err := q.vhost.engine.checkRoom(); err != nil {
		return err
	}
	q.vhost.engine.topologyMemory += c.cost()
	accepted()
	c.queue = q
	if earlier := ch.resumable[spec.Tag]; earlier != nil && earlier.queue == q {
		// A quorum queue takes it for the same consumer, so what that holds counts against the new prefetch.
		earlier.uncount()
		c.unacked = earlier.unacked
		*earlier = *c
		c = earlier
	}
	ch.consumers[spec.Tag] = c
	q.consumers.add(c)
	q.resetIdleTimer()
	q.dispatch()
	return nil
}

// Cancel stops a consumer. Its unacked messages stay with the channel. An unknown tag is no error.
func (ch *Channel) Cancel(tag string) error {
	return ch.do(func() error {
		if c := ch.consumers[tag]; c != nil {
			c.cancel()
			c.dispatchQueue()
		}
		return nil
	})
}

// deliver gives a message its delivery tag and returns the delivery, for the caller to send.
// Unless autoAck is set, the message stays unacked until it is settled.
func (ch *Channel) deliver(q *queue, to *consumer, e entry, autoAck bool) broker.Delivery {
	now := q.clock().now
	q.takeSample(now)
	to.takeSample(q, now)
	to.delivered++
	ch.lastTag++
	q.unacked++
	if !q.isStream() {
		q.unackedBytes += e.message.PayloadSize()
	}
	q.deliveries.count(now)
	q.vhost.deliveries.count(now)
	to.lastTag = ch.lastTag
	q.recordDelivery(&e.envelope, to, autoAck)
	if autoAck {
		q.autoAcks.count(now)
		q.settle(e, broker.Ack)
	} else {
		d := unackedDelivery{tag: ch.lastTag, since: now, entry: e, queue: q, consumer: to}
		if q.isStream() {
			d.envelope = e.placeholder()
		}
		ch.unacked.add(d)
		ch.scheduleAckTimeout(d.deadline())
		to.unacked++
		if to.isGet {
			ch.unackedGets++
		}
	}
	redelivered := e.returns() != returns{}
	if redelivered {
		q.redeliveries.count(now)
		q.vhost.redeliveries.count(now)
	}
	if q.isStream() {
		return broker.Delivery{Message: q.streamedMessage(e), Tag: ch.lastTag}
	}
	return broker.Delivery{Message: q.outgoingMessage(e), Tag: ch.lastTag, Redelivered: redelivered, Past: e.pastWithFailures()}
}

// Settle acks, requeues or rejects one delivery. With multiple it settles every delivery up to and
// including tag, and tag 0 means all of them. An unknown tag is refused.
func (ch *Channel) Settle(tag uint64, multiple bool, verdict broker.Verdict) error {
	return ch.do(func() error {
		batch, err := ch.unacked.take(tag, multiple)
		ch.apply(batch, verdict)
		return err
	})
}

// apply settles a batch that has been taken from ch.unacked, and then lets its queues deliver again.
func (ch *Channel) apply(batch []unackedDelivery, verdict broker.Verdict) {
	ch.applyWithDelay(batch, verdict, 0)
}

func (ch *Channel) applyWithDelay(batch []unackedDelivery, verdict broker.Verdict, delay time.Duration) {
	defer clear(batch) // The slice is reused, and must not keep the messages alive.
	batch = slices.DeleteFunc(batch, func(d unackedDelivery) bool { return d.takenBack })
	if verdict.Discards() {
		// A priority queue dead-letters a batch by priority.
		slices.SortStableFunc(batch, func(a, b unackedDelivery) int {
			return cmp.Compare(b.queue.ready.rank(b.entry), a.queue.ready.rank(a.entry))
		})
	}
	v := ch.conn.vhost
	for _, d := range batch {
		d.recordVerdict(verdict)
		d.queue.takeSample(v.engine.clock.now)
		d.consumer.takeSample(d.queue, v.engine.clock.now)
		d.queue.settleWithDelay(d.entry, verdict, delay)
		d.consumer.unacked--
		if d.consumer.isGet {
			ch.unackedGets--
		}
		if verdict == broker.Ack {
			d.queue.acks.count(v.engine.clock.now)
			v.acks.count(v.engine.clock.now)
		}
	}
	if ch.prefetch > 0 {
		ch.resumeAll()
	}
	for _, d := range batch {
		d.consumer.resume()
	}
	var previous *queue
	for _, d := range batch {
		if d.queue != previous {
			previous = d.queue
			previous.dispatch()
		}
	}
}

// Close cancels the channel's consumers and requeues its unacked messages. Closing twice is no error.
func (ch *Channel) Close() {
	e := ch.conn.vhost.engine
	e.lock()
	defer e.unlock()
	ch.close()
}

func (ch *Channel) close() {
	ch.closed = true
	ch.stalled = true
	delete(ch.conn.channels, ch.serial)
	ch.conn.vhost.engine.clock.clear(&ch.ackTimer)
	consumers := sortedValues(ch.consumers)
	for _, c := range consumers {
		c.cancel()
	}
	ch.rollback()
	ch.apply(ch.unacked.takeAll(), broker.Abandon)
	delete(ch.conn.vhost.engine.channels, ch)
	for _, c := range consumers {
		c.dispatchQueue()
	}
}
