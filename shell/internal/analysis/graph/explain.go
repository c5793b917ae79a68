package graph

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// An explanation shows this many of an exchange's missed bindings, and of the queues reached.
const (
	MissesShown = 5
	QueuesShown = 20
)

// Explain follows a message to its queues, and on to their consumers. It reports at most misses of the bindings of
// each exchange that do not match.
func Explain(ctx context.Context, look inspect.Vhost, m *broker.Message, misses int) (event.Explanation, error) {
	routes, err := look.LoadRoutes(ctx, m)
	if err != nil {
		return event.Explanation{}, err
	}
	route, err := routes.Explain(m, misses)
	e := event.Explanation{Key: m.RoutingKey, Route: route, Shown: max(QueuesShown, misses), Partial: routes.Partial}
	if err != nil || len(e.Queues) == 0 {
		return e, err
	}
	shown := e.Queues[:min(len(e.Queues), e.Shown)]
	ends, err := look.LoadQueues(ctx, snapshot.Counts|snapshot.Consumers, shown...)
	if err != nil {
		return e, err
	}
	for _, name := range shown {
		if q := ends.Queue(name); q != nil {
			e.Arrivals = append(e.Arrivals, arrivalAt(*q, ends.ConsumersOf(name), m))
		}
	}
	return e, nil
}
