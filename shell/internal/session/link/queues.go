package link

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
)

// Queues asks what a connection can find out about single queues by itself, where a snapshot cannot tell or would be too late.
type Queues struct {
	conn *Conn
	// types holds what a STOMP server has answered in this session.
	types map[string]broker.QueueType
}

// TypeOf asks a STOMP server like RabbitMQ for the type of a queue. It returns "" on any other, and fails if the queue is missing.
func (q *Queues) TypeOf(ctx context.Context, queue string) (broker.QueueType, error) {
	c := q.conn
	if c.stomp == nil || !c.Dialect().Exchanges {
		return "", nil
	}
	if known := q.types[queue]; known != "" {
		return known, nil
	}
	found, err := c.Target.STOMPEndpoint().QueueType(ctx, c.login, queue)
	q.types[queue] = found
	return found, err
}

// addArguments asks the broker itself for what matters in a quorum queue's arguments, where the API has not told them.
func (q *Queues) addArguments(ctx context.Context, source *guard.Source) {
	c := q.conn
	if source.Limits != nil || !source.CountsDeliveries() {
		return
	}
	var arguments broker.Table
	switch {
	case c.remote != nil:
		arguments = c.remote.QuorumArguments(ctx, source.Queue)
	case c.stomp != nil && !source.SingleActive:
		arguments = c.Target.STOMPEndpoint().QuorumArguments(ctx, c.login, source.Queue)
	default:
		return
	}
	source.SingleActive = arguments.Get("x-single-active-consumer") == broker.Bool(true)
	if limit, declared := arguments.Int("x-delivery-limit"); declared {
		source.DeclaredLimit = new(int(limit))
	}
}

func (q *Queues) isAutoDeleteOverSTOMP(ctx context.Context, queue string) bool {
	c := q.conn
	return c.stomp != nil && c.Target.STOMPEndpoint().IsAutoDelete(ctx, c.login, queue)
}

// consumersOf counts this shell's subscriptions to a queue.
func (q *Queues) consumersOf(queue string) (count int) {
	for _, open := range q.conn.neighbours() {
		for _, s := range open.Subs.byID {
			if s.Active && s.Queue.Name == queue {
				count++
			}
		}
	}
	return count
}
