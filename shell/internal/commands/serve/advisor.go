package serve

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/traffic/clients"
)

// advisor explains a client's troubles as the shell's own are explained. It looks only through the engine or
// the API.
type advisor struct {
	hub    *link.Hub
	target *target.Target
}

func (a advisor) forVhost(vhost string) hints.Advisor {
	return hints.Advisor{Conn: a.hub.Unopened(a.target, vhost), Hub: a.hub}
}

func (a advisor) look(vhost string) inspect.Vhost {
	return inspect.Vhost{Name: vhost, Target: a.target}
}

func (a advisor) Refusal(ctx context.Context, vhost string, refusal *broker.Refusal, request clients.Request) []string {
	if refusal.Cause == broker.InvalidAck || refusal.Cause == broker.UnknownSubscription {
		return nil // The advice for these is about the shell's own commands.
	}
	attempt := hints.Attempt{DeclaresQueue: request.Name == "queue.declare", ExchangeType: request.ExchangeType}
	if a.look(vhost).SeesWhole(ctx) {
		attempt.Arguments = request.Arguments
	}
	return fail.Describe(a.forVhost(vhost).Diagnose(ctx, refusal, attempt)).Details
}

func (a advisor) Unrouted(ctx context.Context, vhost string, messages []*broker.Message) (unrouted []*broker.Message) {
	ctx, cancel := context.WithTimeout(ctx, hints.Timeout)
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
	ctx, cancel := context.WithTimeout(ctx, hints.Timeout)
	defer cancel()
	return a.forVhost(vhost).NearestMiss(ctx, a.look(vhost), m)
}
