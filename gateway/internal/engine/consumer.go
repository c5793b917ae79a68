package engine

import (
	"container/list"

	"stompsh/gateway/broker"
)

type consumer struct {
	broker.Consumption
	channel *Channel
	queue   *queue
	serial  uint64
	autoAck bool
	unacked int
	// turn is its place in the queue's rotation, or nil while it is out for want of credit.
	turn      *list.Element
	cancelled bool
}

func (c *consumer) hasCredit() bool {
	return !c.channel.stalled && (c.autoAck || c.Prefetch == 0 || c.unacked < c.Prefetch)
}

func (c *consumer) deliver(e entry) {
	d := c.channel.hand(c.queue, c, e, c.autoAck)
	if !c.channel.outlet.Deliver(c.Tag, d) {
		c.channel.stalled = true
	}
}

// resume returns the consumer to the rotation if it has credit again.
func (c *consumer) resume() {
	if c.turn == nil && !c.cancelled && c.hasCredit() {
		c.queue.consumers.join(c)
	}
}

func (c *consumer) cancel() {
	q := c.queue
	c.cancelled = true
	delete(c.channel.consumers, c.Tag)
	q.consumers.remove(c)
	if q.AutoDelete && len(q.consumers.all) == 0 {
		q.autoDelete("it is auto-delete and its last consumer left")
	}
}

// consumerSet takes turns as RabbitMQ does: a consumer found without credit leaves the rotation,
// and rejoins at the back.
type consumerSet struct {
	all      map[uint64]*consumer
	rotation list.List
}

func (s *consumerSet) add(c *consumer) {
	if s.all == nil {
		s.all = map[uint64]*consumer{}
	}
	s.all[c.serial] = c
	s.join(c)
}

func (s *consumerSet) remove(c *consumer) {
	delete(s.all, c.serial)
	s.leave(c)
}

func (s *consumerSet) join(c *consumer) { c.turn = s.rotation.PushBack(c) }

func (s *consumerSet) leave(c *consumer) {
	if c.turn != nil {
		s.rotation.Remove(c.turn)
		c.turn = nil
	}
}

// next returns the consumer whose turn it is, or nil if none has credit.
func (s *consumerSet) next() *consumer {
	for s.rotation.Len() > 0 {
		c := s.rotation.Front().Value.(*consumer)
		if c.hasCredit() {
			s.rotation.MoveToBack(c.turn)
			return c
		}
		s.leave(c)
	}
	return nil
}
