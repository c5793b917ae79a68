package engine

import "stompsh/gateway/broker"

// Outlet takes what the engine sends down a channel. It is called with the engine locked, so it
// must neither block nor call the engine.
type Outlet interface {
	// Deliver returns false to stall the channel until Resume.
	Deliver(consumerTag string, d broker.Delivery) bool
	Cancelled(consumerTag, reason string)
}

// Channel is an AMQP channel: consumers that share a sequence of delivery tags. A refusal leaves
// it open; closing it is the listener's business.
type Channel struct {
	conn      *Conn
	serial    uint64
	outlet    Outlet
	consumers map[string]*consumer
	lastTag   uint64
	unsettled ledger
	stalled   bool
	closed    bool
}

func (c *Conn) openChannel(outlet Outlet) *Channel {
	ch := &Channel{conn: c, serial: c.vhost.engine.nextSerial(), outlet: outlet, consumers: map[string]*consumer{}}
	c.channels[ch.serial] = ch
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

func (ch *Channel) consume(spec broker.Consumption, autoAck bool) error {
	if err := spec.Check(); err != nil {
		return err
	}
	if ch.consumers[spec.Tag] != nil {
		return broker.Refuse(broker.NotAllowed, "attempt to reuse consumer tag '%s'", spec.Tag)
	}
	q, err := ch.conn.vhost.accessibleQueue(spec.Queue, ch.conn)
	if err != nil {
		return err
	}
	c := &consumer{Consumption: spec, channel: ch, queue: q, serial: q.vhost.engine.nextSerial(), autoAck: autoAck}
	ch.consumers[spec.Tag] = c
	q.consumers.add(c)
	q.dispatch()
	return nil
}

// Cancel stops a consumer. Its unsettled messages stay with the channel. An unknown tag is no error.
func (ch *Channel) Cancel(tag string) error {
	return ch.do(func() error {
		if c := ch.consumers[tag]; c != nil {
			c.cancel()
		}
		return nil
	})
}

// hand gives a message a delivery tag and, unless autoAck, holds it until it is settled.
func (ch *Channel) hand(q *queue, to *consumer, e entry, autoAck bool) broker.Delivery {
	ch.lastTag++
	q.unacked++
	if autoAck {
		q.settle(e, broker.Ack)
	} else {
		ch.unsettled.add(held{tag: ch.lastTag, entry: e, queue: q, consumer: to})
		to.unacked++
	}
	return broker.Delivery{Message: e.message, Tag: ch.lastTag, Redelivered: e.redelivered}
}

// Settle settles one delivery or, with multiple, all up to it; then tag 0 means all.
func (ch *Channel) Settle(tag uint64, multiple bool, verdict broker.Verdict) error {
	return ch.do(func() error {
		batch, err := ch.unsettled.take(tag, multiple)
		ch.apply(batch, verdict)
		return err
	})
}

func (ch *Channel) apply(batch []held, verdict broker.Verdict) {
	for _, h := range batch {
		h.queue.settle(h.entry, verdict)
		h.consumer.unacked--
		h.consumer.resume()
	}
	var previous *queue
	for _, h := range batch {
		if h.queue != previous {
			previous = h.queue
			previous.dispatch()
		}
	}
	clear(batch)
}

// Close cancels the channel's consumers and requeues what it holds. Closing twice is no error.
func (ch *Channel) Close() {
	e := ch.conn.vhost.engine
	e.lock()
	defer e.unlock()
	ch.close()
}

func (ch *Channel) close() {
	ch.closed, ch.stalled = true, true
	delete(ch.conn.channels, ch.serial)
	for _, c := range inOrder(ch.consumers) {
		c.cancel()
	}
	batch, _ := ch.unsettled.take(0, true) // "all" is never unknown
	ch.apply(batch, broker.Requeue)
}
