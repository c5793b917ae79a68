package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// This file holds the operations that an AMQP listener needs and broker.Conn lacks.

// Channel opens a channel.
func (c *Conn) Channel(outlet Outlet) (*Channel, error) {
	return doWithResult(c, func() (*Channel, error) { return c.openChannel(outlet), nil })
}

// CheckExchange is a passive declare.
func (c *Conn) CheckExchange(name string) error {
	if name == "" {
		return errDefaultExchange
	}
	return c.do(func() error {
		_, err := c.vhost.exchange(broker.StoredName(name))
		return err
	})
}

// CheckPublish returns the error with which publishing m would be refused, or nil. It publishes nothing.
func (c *Conn) CheckPublish(m *broker.Message) error {
	return c.do(func() error {
		_, err := c.checkPublish(m)
		return err
	})
}

// Consume starts a consumer. accepted is called, with the engine locked, before its first delivery.
func (ch *Channel) Consume(spec broker.Consumption, autoAck bool, accepted func()) error {
	return ch.do(func() error { return ch.consume(spec, autoAck, accepted) })
}

// Publish routes messages in order, and confirm gets the ack or nack of each, as in broker.Conn.Publish. If one is
// refused, Publish returns the error, and does not call confirm for that one or publish the rest.
// Only one goroutine may publish on a connection's channels at a time.
func (ch *Channel) Publish(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) error {
	for len(batch) > 0 {
		results := ch.conn.publishSome(ctx, ch, batch)
		batch = batch[len(results):]
		refusal := results[len(results)-1].outcome.Err
		if errors.Is(refusal, broker.ErrNacked) {
			refusal = nil
		}
		if refusal != nil {
			results = results[:len(results)-1]
		}
		ch.conn.confirmAll(results, confirm)
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// LimitPrefetch limits the unacked deliveries of all the channel's consumers together; 0 is no limit.
func (ch *Channel) LimitPrefetch(count int) error {
	return ch.do(func() error {
		if ch.conn.vhost.engine.flavor.deniesDeprecated {
			return ErrNoGlobalPrefetch
		}
		ch.prefetch = count
		ch.resumeAll()
		return nil
	})
}

// ErrNoGlobalPrefetch is LimitPrefetch's answer under RabbitMQ 4.3's rules, which take the limit for each consumer's instead.
var ErrNoGlobalPrefetch = errors.New("there is no global prefetch")

// Resume lets deliveries flow again after the outlet has stalled them.
func (ch *Channel) Resume() {
	_ = ch.do(func() error { // a closed channel has nothing to resume
		ch.stalled = false
		ch.resumeAll()
		return nil
	})
}

// resumeAll serves first the consumer that has waited longest, so that all take turns under a shared limit.
func (ch *Channel) resumeAll() {
	consumers := slices.SortedFunc(maps.Values(ch.consumers), func(a, b *consumer) int {
		return cmp.Or(cmp.Compare(a.lastTag, b.lastTag), cmp.Compare(a.serial, b.serial))
	})
	for _, c := range consumers {
		c.resume()
	}
	for _, c := range consumers {
		c.dispatchQueue()
	}
}

// pendingSettlement is an ack, nack or reject that takes effect when its transaction is committed.
type pendingSettlement struct {
	batch   []unackedDelivery
	verdict broker.Verdict
}

// Postpone is Settle within a transaction. The tag is checked at once, and the verdict is applied by Commit.
func (ch *Channel) Postpone(tag uint64, multiple bool, verdict broker.Verdict) error {
	return ch.do(func() error {
		batch, err := ch.unacked.take(tag, multiple)
		if len(batch) > 0 {
			ch.postponed = append(ch.postponed, pendingSettlement{slices.Clone(batch), verdict})
			clear(batch) // The slice is reused, and must not keep the messages alive.
		}
		return err
	})
}

// Commit applies the postponed verdicts.
func (ch *Channel) Commit() error {
	return ch.do(func() error {
		for _, p := range ch.postponed {
			ch.apply(p.batch, p.verdict)
		}
		ch.postponed = nil
		return nil
	})
}

// Rollback discards the postponed verdicts, so their deliveries are unacked again.
func (ch *Channel) Rollback() error {
	return ch.do(func() error {
		ch.rollback()
		return nil
	})
}

func (ch *Channel) rollback() {
	if len(ch.postponed) == 0 {
		return
	}
	all := slices.Clone(ch.unacked.takeAll())
	for _, p := range ch.postponed {
		all = append(all, p.batch...)
	}
	slices.SortFunc(all, func(a, b unackedDelivery) int { return cmp.Compare(a.tag, b.tag) })
	ch.unacked = unackedList{items: all, count: len(all)}
	ch.postponed = nil
}
