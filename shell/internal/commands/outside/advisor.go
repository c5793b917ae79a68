package outside

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/advice"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/monitor"
	"stompsh/shell/internal/target"
)

// advisor explains a client's troubles as the shell's own are explained. It looks only through the engine or
// the API.
type advisor struct {
	hub    *link.Hub
	target *target.Target
}

func (a advisor) forVhost(vhost string) advice.Advisor {
	return advice.Advisor{Conn: a.hub.Unopened(a.target, vhost), Hub: a.hub}
}

func (a advisor) look(vhost string) inspect.Vhost {
	return inspect.Vhost{Name: vhost, Target: a.target}
}

func (a advisor) Refusal(ctx context.Context, vhost string, refusal *broker.Refusal, request monitor.Request) []string {
	if refusal.Cause == broker.InvalidAck || refusal.Cause == broker.UnknownSubscription {
		return nil // The advice for these is about the shell's own commands.
	}
	attempt := advice.Attempt{DeclaresQueue: request.Name == "queue.declare", ExchangeType: request.ExchangeType}
	if a.look(vhost).SeesWhole(ctx) {
		attempt.Arguments = request.Arguments
	}
	return fail.Describe(a.forVhost(vhost).Diagnose(ctx, refusal, attempt)).Details
}

func (a advisor) Unrouted(ctx context.Context, vhost string, messages []*broker.Message) (unrouted []*broker.Message) {
	ctx, cancel := context.WithTimeout(ctx, advice.Timeout)
	defer cancel()
	routes, err := a.look(vhost).LoadRoutes(ctx, messages...)
	if err != nil {
		return nil // What cannot be seen is not known to be unrouted.
	}
	for _, m := range messages {
		route, err := routes.Explain(m, 0)
		if err == nil && route.LeadsNowhere() {
			unrouted = append(unrouted, m)
		}
	}
	return unrouted
}

func (a advisor) NearestMiss(ctx context.Context, vhost string, m *broker.Message) []string {
	if !a.look(vhost).SeesWhole(ctx) {
		return []string{"with --api, the nearest binding is shown"}
	}
	ctx, cancel := context.WithTimeout(ctx, advice.Timeout)
	defer cancel()
	return a.forVhost(vhost).NearestMiss(ctx, a.look(vhost), m)
}
