package engine

import (
	"fmt"

	"stompsh/gateway/broker"
)

// consumeReplies starts a consumer of direct replies. It has no queue.
func (ch *Channel) consumeReplies(c *consumer, accepted func()) error {
	switch {
	case !c.autoAck:
		return broker.Refuse(broker.PreconditionFailed, "reply consumer cannot acknowledge")
	case ch.replyConsumer != nil && !ch.replyConsumer.cancelled:
		return broker.Refuse(broker.PreconditionFailed, "reply consumer already set")
	}
	accepted()
	ch.replyConsumer = c
	ch.addReplyConsumer(c)
	return nil
}

func (ch *Channel) addReplyConsumer(c *consumer) {
	v := ch.conn.vhost
	v.engine.generatedNames++
	c.replyAddress = fmt.Sprint(broker.DirectReplyTo, ".", v.engine.generatedNames)
	c.Arguments = nil // They have no effect, and this consumer is not counted against any limit.
	c.Filter = nil
	ch.consumers[c.Tag] = c
	v.replyConsumers[c.replyAddress] = c
}

// reply delivers a direct reply to the consumer that its routing key names, and returns that, or else nil.
// A reply has no queue to wait in, so it is dropped if that client is far behind, or has given no credit.
func (v *vhost) reply(m *broker.Message) *consumer {
	c := v.replyConsumers[m.RoutingKey]
	if c == nil || c.channel.outlet.Overflowing() {
		return nil
	}
	if c.link != nil {
		if c.link.Left == 0 {
			return nil
		}
		c.link.Spend(1)
	}
	c.channel.lastTag++
	if !c.channel.outlet.Deliver(c.Tag, broker.Delivery{Message: m, Tag: c.channel.lastTag}) {
		c.channel.stalled = true
	}
	return c
}
