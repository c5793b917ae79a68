package link

import (
	"context"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file cuts off a private queue before its end.

// unbind cuts off a private queue that is about to be deleted. RabbitMQ would otherwise nack the publishes
// that are on their way to it, which are other clients'.
func (a *Access) unbind(ctx context.Context, queue string) {
	bindings := a.ledger().BindingsTo(broker.KindQueue, queue)
	if a.remote == nil || len(bindings) == 0 {
		return
	}
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	for _, b := range bindings {
		if a.amqp.Unbind(ctx, b) != nil {
			return // The bindings go with the queue in any case.
		}
	}
	// The queue answers only after it has taken in what was routed to it before.
	_, _ = a.amqp.CheckQueue(ctx, queue)
}

// unbindsByAPI reports whether the API is in reach, and the broker permits the kind of private queue that it can unbind.
func (a *Access) unbindsByAPI(ctx context.Context) bool {
	c := a.conn
	if !a.Inspect().InPassing().SeesWhole(ctx) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	api, err := c.Target.APIOf(ctx, c.Vhost())
	return err == nil && api.PermitsTransientQueues(ctx)
}

// apiPatience is how long a subscription waits for the API to say what it permits.
const apiPatience = time.Second

// unbind cuts off the subscription's private queue, as Access.unbind does. Over STOMP that goes through the API.
func (s *Sub) unbind(ctx context.Context) {
	c := s.Conn
	if c.stomp == nil {
		c.unbind(ctx, s.Queue.Name)
		return
	}
	// Only the API can have shown which queue the binding leads to.
	if s.Binding == nil || s.Binding.Destination == "" {
		return
	}
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	topology, err := c.Topology(ctx)
	if err != nil || topology.Unbind(ctx, *s.Binding) != nil {
		return // The binding goes with the queue in any case.
	}
	_, _ = topology.CheckQueue(ctx, s.Queue.Name) // Meanwhile the queue takes in what was routed to it before.
}
