package guard

import (
	"context"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

// This file is for where only the management API counts a queue, as over STOMP. Its figures can miss the latest messages.

// StatisticsTime is how long those figures take to cover a moment. RabbitMQ gathers them every 5 s.
const StatisticsTime = 6 * time.Second

// ReplayOverSTOMP checks a message's way for a queue that would drop its oldest to make room. Its depth cannot be followed there.
// Without the API a replay is a publish like any other.
func (g Guard) ReplayOverSTOMP(ctx context.Context, m *broker.Message) error {
	if !g.minds(ctx) || Allows(ctx, Drops) {
		return nil
	}
	seen, err := g.Vhost.IfNear(ctx).LoadRoutes(ctx, m)
	if err != nil {
		return nil //nolint:nilerr // The way cannot be seen.
	}
	route, err := seen.Route(m)
	if err != nil {
		return nil //nolint:nilerr // The broker says what is wrong.
	}
	seen, err = g.Vhost.LoadQueues(ctx, snapshot.Counts, slices.Concat(route.Queues, route.Possible)...)
	if err != nil {
		return nil //nolint:nilerr // Their limits cannot be seen.
	}
	at := slices.IndexFunc(seen.Queues, func(q broker.QueueInfo) bool {
		return q.LimitsKnown() && q.Limits.LimitsLength() && q.Limits.Overflow == broker.DropHead && !g.Owns(q)
	})
	if at < 0 {
		return nil
	}
	return g.Check(ctx, Effect{Does: "replay messages to " + seen.Queues[at].Name, Risks: []Risk{{
		Harm: Drops, Would: "push out its oldest messages", Unseen: "STOMP does not tell when it is full", Instead: "replay over amqp://",
	}}})
}
