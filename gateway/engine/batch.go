package engine

import (
	"context"
	"errors"

	"stompsh/gateway/broker"
)

// copiesPerTurn is how many copies a batch may give to queues before others get a turn at the lock.
const copiesPerTurn = 256

// PublishBatch is Publish for several messages, for which it takes the lock and reads the clock as seldom as it can.
// It stops after a message that is refused or nacked, and returns how many it has published, that one included.
// Only one goroutine may call it on a connection at a time.
func (c *Conn) PublishBatch(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) int {
	published := 0
	for published < len(batch) {
		results := c.publishSome(ctx, nil, batch[published:])
		published += len(results)
		failed := results[len(results)-1].outcome.Err != nil
		c.confirmAll(results, confirm)
		if failed {
			break
		}
	}
	return published
}

// Publish routes messages in order, and confirm gets the ack or nack of each, as in broker.Conn.Publish. If one is
// refused, Publish returns the error, and does not call confirm for that one or publish the rest.
// Only one goroutine may publish on a connection's channels at a time.
func (ch *Channel) Publish(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) error {
	_, err := ch.publish(ctx, batch, confirm)
	return err
}

func (ch *Channel) publish(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) (published int, err error) {
	for published < len(batch) {
		results := ch.conn.publishSome(ctx, ch, batch[published:])
		refusal := results[len(results)-1].outcome.Err
		if errors.Is(refusal, broker.ErrNacked) {
			refusal = nil
		}
		if refusal != nil {
			results = results[:len(results)-1]
		}
		published += len(results)
		ch.conn.confirmAll(results, confirm)
		if refusal != nil {
			return published, refusal
		}
	}
	return published, nil
}

// publishSome takes the lock once, and publishes at least one message. It stops after one that fails, fills
// the memory or leaves dead letters to be routed. The results are valid until confirmAll.
func (c *Conn) publishSome(ctx context.Context, ch *Channel, batch []*broker.Message) []publishResult {
	if err := c.lockForPublish(ctx); err != nil {
		return []publishResult{{outcome: broker.Outcome{Message: batch[0], Err: err}}}
	}
	e := c.vhost.engine
	defer e.unlock()
	c.results = c.results[:0]
	copies := 0
	for _, m := range batch {
		result := c.publishOn(ch, m)
		c.results = append(c.results, result)
		copies += len(result.outcome.Queues)
		if result.outcome.Err != nil || e.memoryFull() || e.deadLetters.length > 0 || copies >= copiesPerTurn {
			break
		}
	}
	return c.results
}

// confirmAll confirms results of publishSome.
func (c *Conn) confirmAll(results []publishResult, confirm func(broker.Outcome)) {
	for i := range results {
		c.vhost.engine.confirm(results[i], confirm)
	}
	clear(c.results) // The slice is reused, and must not keep the messages alive.
}
