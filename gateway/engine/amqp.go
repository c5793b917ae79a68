package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// This file holds the operations that an AMQP listener needs and broker.Conn lacks.

// Channel opens a channel.
func (c *Conn) Channel(outlet Outlet) (*Channel, error) {
	return doWithResult(c, func() (*Channel, error) {
		if c.opensChannels {
			if err := c.checkChannelLimit(); err != nil {
				return nil, err
			}
		}
		return c.openChannel(outlet), nil
	})
}

// CheckExchange is a passive declare.
func (c *Conn) CheckExchange(name string) error {
	if name == "" {
		return errDefaultExchange
	}
	return c.do(func() error {
		if err := c.permitPassive(broker.KindExchange, name); err != nil {
			return err
		}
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

// ErrNoGlobalPrefetch is LimitPrefetch's answer under RabbitMQ 4.3's rules.
// The caller then applies the limit to each consumer.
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
		c.finishDrain()
	}
}
