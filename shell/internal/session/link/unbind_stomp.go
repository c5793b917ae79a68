package link

import (
	"context"
	"time"

	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file cuts off a private queue before its end where the connection is STOMP, which has no frame for that.

// apiPatience is how long a subscription waits for the API to say what it permits.
const apiPatience = time.Second

// unbindsByAPI reports whether the API is in reach, and the broker permits the kind of private queue that it can unbind.
func (c *Conn) unbindsByAPI(ctx context.Context) bool {
	if !c.Inspect().InPassing().SeesWhole(ctx) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	api, err := c.Target.APIOf(ctx, c.Vhost())
	return err == nil && api.PermitsTransientQueues(ctx)
}

// unbind cuts off the subscription's private queue, as Conn.unbind does. Over STOMP that goes through the API.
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
