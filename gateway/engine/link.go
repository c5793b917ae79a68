package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"stompsh/gateway/broker"
)

// This file holds what a listener of AMQP 1.0 needs beyond one of 0-9-1. A session is a Channel, and a
// receiving link is a consumer that has credit in place of a prefetch.

// Credit is the flow control of a link.
type Credit struct {
	// Count is the link's delivery-count, which wraps around. Left is how many more messages may follow.
	Count, Left uint32
	// Drain asks that the credit for which there are no messages be used up.
	Drain bool
}

// Grant takes over the credit that a receiver gives, less what was already on its way to it.
func (c *Credit) Grant(given Credit) {
	c.Left = given.Left - min(c.Count-given.Count, given.Left)
	c.Drain = given.Drain
}

// Spend uses up some of the credit.
func (c *Credit) Spend(n uint32) {
	c.Count += n
	c.Left -= n
}

// Receiver describes a receiving link.
type Receiver struct {
	broker.Consumption
	// Settled is true if its deliveries need no verdict.
	Settled bool
	// Accepted is called before the first delivery, with the queue's name and type. Where the queue is
	// broker.DirectReplyTo, the name is the address for replies, and there is no type.
	Accepted func(queue string, kind broker.QueueType)
	// TimedOut is called in place of the outlet's Cancelled, if the consumer timeout has cancelled it.
	TimedOut func(reason string)
	// Report is called at the end of a drain, and for an echo. All three functions are called with the engine locked.
	Report func(credit Credit, available int)
}

// linkState is what a consumer has if it is a link.
type linkState struct {
	Credit
	report   func(Credit, int)
	timedOut func(string)
}

// Attach starts a consumer that gets nothing until Grant gives it credit.
func (ch *Channel) Attach(r Receiver) error {
	return ch.do(func() error {
		v := ch.conn.vhost
		c := ch.newConsumer(r.Consumption, r.Settled)
		c.link = &linkState{report: r.Report, timedOut: r.TimedOut}
		if r.Queue == broker.DirectReplyTo {
			ch.addReplyConsumer(c)
			r.Accepted(c.replyAddress, "")
			return nil
		}
		return ch.start(c, func() {
			q := v.queues[broker.StoredName(r.Queue)]
			r.Accepted(q.Name, q.kind)
		})
	})
}

// Grant sets a link's credit, and delivers what that allows. With echo, the link's state is then reported.
func (ch *Channel) Grant(tag string, given Credit, echo bool) {
	_ = ch.do(func() error { // A closed channel has no links.
		c := ch.consumers[tag]
		if c == nil {
			return nil
		}
		c.link.Grant(given)
		c.resume()
		c.dispatchQueue()
		if !c.finishDrain() && echo {
			c.link.report(c.link.Credit, c.available())
		}
		return nil
	})
}

// finishDrain ends a drain, unless a stalled channel or a scan is all that keeps messages from the consumer.
func (c *consumer) finishDrain() (finished bool) {
	l := c.link
	if l == nil || !l.Drain || (c.channel.stalled || c.isScanning()) && l.Left > 0 && c.available() > 0 {
		return false
	}
	l.Spend(l.Left)
	l.report(l.Credit, c.available())
	l.Drain = false
	return true
}

// credit returns nil unless the consumer is a link.
func (c *consumer) credit() *int {
	if c.link == nil {
		return nil
	}
	return new(int(min(c.link.Left, math.MaxInt32)))
}

// available counts the messages that the consumer could be given if it had the credit.
func (c *consumer) available() int {
	switch q := c.queue; {
	case q == nil || !q.consumers.isActive(c):
		return 0
	case q.isStream():
		return int(q.log.end() - min(max(c.offset, q.log.first), q.log.end()))
	default:
		return q.ready.length
	}
}

// Detach cancels a link's consumer, if the engine has not, and requeues what it has left unsettled.
func (ch *Channel) Detach(tag string) {
	_ = ch.do(func() error { // A closed channel has requeued everything.
		c := ch.consumers[tag]
		if c != nil {
			c.cancel()
		}
		held := ch.unacked.takeRange(0, ch.lastTag, func(d *unackedDelivery) bool { return d.consumer.Tag == tag })
		ch.apply(held, broker.Modified) // Unlike a release, this never puts a message at the back of a quorum queue.
		if c != nil {
			c.dispatchQueue()
		}
		return nil
	})
}

// SettleRange gives a verdict on the unsettled deliveries in a range of delivery ids, and passes over the rest.
// A delivery's id is its tag less one, cut to 32 bits.
func (ch *Channel) SettleRange(first, last uint32, verdict broker.Verdict) error {
	return ch.do(func() error {
		ch.apply(ch.takeIDs(first, last), verdict)
		return nil
	})
}

func (ch *Channel) takeIDs(first, last uint32) []unackedDelivery {
	// An id means the nearest tag, which may be one that has not been given yet.
	from := int64(ch.lastTag) + int64(int32(first+1-uint32(ch.lastTag)))
	to := from + int64(last-first)
	return ch.unacked.takeRange(uint64(max(from, 0)), uint64(max(to, 0)), nil)
}

// WithNextTag calls send, with the engine locked, for a delivery that comes from no queue.
func (ch *Channel) WithNextTag(send func(tag uint64)) error {
	return ch.do(func() error {
		ch.lastTag++
		send(ch.lastTag)
		return nil
	})
}

// Stall stops deliveries until Resume.
func (ch *Channel) Stall() {
	_ = ch.do(func() error { // A closed channel is stalled already.
		ch.stalled = true
		return nil
	})
}

// ErrMemoryFull is Transfer's answer while publishers are blocked.
var ErrMemoryFull = errors.New("the memory is full")

// Transfer is Publish that does not wait for memory, and says how many messages it has published.
// The error is about the one after those. done is called after the last confirm.
func (ch *Channel) Transfer(batch []*broker.Message, confirm func(broker.Outcome), done func()) (published int, err error) {
	impatient, cancel := context.WithCancelCause(context.Background())
	cancel(ErrMemoryFull)
	published, err = ch.publish(impatient, batch, confirm)
	ch.AfterConfirms(done)
	return published, err
}

// AfterConfirms calls done once every earlier publish has had its confirm.
func (ch *Channel) AfterConfirms(done func()) {
	ch.conn.vhost.engine.confirm(publishResult{}, func(broker.Outcome) { done() })
}

// AwaitMemory waits while publishers are blocked.
func (c *Conn) AwaitMemory(ctx context.Context) error {
	if err := c.lockForPublish(ctx); err != nil {
		return err
	}
	c.vhost.engine.unlock()
	return nil
}

// CheckTarget refuses an exchange that the connection may not publish to, or that is missing or internal.
func (c *Conn) CheckTarget(exchange string) error {
	return c.do(func() error {
		if err := c.permitPublish(exchange); err != nil {
			return err
		}
		_, err := c.vhost.publishTarget(exchange)
		return err
	})
}

// CheckNode refuses a queue or an exchange that is missing. It takes no permission. The address of direct replies counts as a queue.
func (c *Conn) CheckNode(kind broker.Kind, name string) error {
	return c.do(func() (err error) {
		if kind == broker.KindExchange {
			_, err = c.vhost.exchange(name)
		} else if c.vhost.replyConsumers[name] == nil {
			_, err = c.vhost.queue(name)
		}
		return err
	})
}

// dynamicPrefix starts the name of a queue that ends with its link.
const dynamicPrefix = "amq.dyn-"

// DeclareNode declares a classic queue for a link, unless one of any kind has that name. It returns the name,
// which it makes up if there is none.
func (c *Conn) DeclareNode(spec broker.Queue) (string, error) {
	return doWithResult(c, func() (string, error) {
		v := c.vhost
		declare := v.makeQueue
		switch {
		case spec.Name != "":
			spec.Name = broker.StoredName(spec.Name)
			declare = v.declareQueue
		case spec.Exclusive:
			v.engine.generatedNames++
			spec.Name = fmt.Sprint(dynamicPrefix, v.engine.generatedNames)
		default:
			spec.Name = v.generateQueueName()
		}
		exists := v.queues[spec.Name] != nil
		if err := c.checkDeclare(broker.KindQueue, spec.Name, exists, nil); err != nil || exists {
			return spec.Name, err
		}
		if spec.Durable {
			spec.Arguments = spec.Arguments.With("x-queue-type", broker.String(broker.Classic))
		}
		_, err := declare(spec, c)
		return spec.Name, err
	})
}

// DeleteDynamic deletes an exclusive queue of the connection's, whose link has ended.
func (c *Conn) DeleteDynamic(name string) {
	_ = c.do(func() error { // A closed connection has lost its queues.
		if q := c.vhost.queues[name]; q != nil && q.owner == c {
			q.autoDelete("it is dynamic and its link ended")
		}
		return nil
	})
}

// WatchQueue has deleted called, with the engine locked, if the queue is deleted before stop is called.
// It returns nil if there is no such queue.
func (c *Conn) WatchQueue(name string, deleted func()) (stop func()) {
	e := c.vhost.engine
	e.lock()
	defer e.unlock()
	q := c.vhost.queues[name]
	if q == nil {
		return nil
	}
	q.onDelete = append(q.onDelete, &deleted)
	return func() {
		e.lock()
		defer e.unlock()
		q.onDelete = slices.DeleteFunc(q.onDelete, func(f *func()) bool { return f == &deleted })
	}
}

// Follows43 reports whether the engine has the rules of RabbitMQ 4.3, which refuses what is deprecated.
func (e *Engine) Follows43() bool { return e.flavor.deniesDeprecated }
