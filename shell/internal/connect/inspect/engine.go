package inspect

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/snapshot"
)

// engineSource reads the embedded engine, which hides nothing and is never late.
type engineSource struct {
	engine *engine.Engine
	view   broker.Manager
	// own may be nil.
	own Connection
}

func (s engineSource) rules(context.Context) (broker.Release, error) { return s.engine.Release(), nil }

func (s engineSource) add(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error {
	if parts.Has(snapshot.Exchanges) {
		parts |= snapshot.Policies // They may name an alternate.
	}
	for part := range parts.Each() {
		if err := addList(ctx, s.view, to, part); err != nil {
			return err
		}
	}
	to.Saw(parts)
	if parts.Has(snapshot.Consumers) && s.own != nil {
		markOwn(to.Consumers, s.own.OwnConsumers())
	}
	return nil
}

func markOwn(listed, own []broker.ConsumerInfo) {
	isOwn := map[[2]string]bool{}
	for _, c := range own {
		isOwn[[2]string{c.Connection, c.Tag}] = true
	}
	for i, c := range listed {
		listed[i].ByHand = isOwn[[2]string{c.Connection, c.Tag}]
	}
}

// addList loads one part as the engine or the API lists it. Counts and rates come with the queues.
func addList(ctx context.Context, from broker.Manager, to *snapshot.Vhost, part snapshot.Part) (err error) {
	switch part {
	case snapshot.Queues:
		var listed []broker.QueueInfo
		listed, err = from.Queues(ctx)
		addQueueList(to, listed)
	case snapshot.Exchanges:
		to.Exchanges, err = from.Exchanges(ctx)
	case snapshot.Bindings:
		to.Bindings, err = from.Bindings(ctx)
	case snapshot.Policies:
		to.Policies, err = from.Policies(ctx)
	case snapshot.Consumers:
		to.Consumers, err = from.Consumers(ctx)
	case snapshot.Connections:
		to.Connections, err = from.Connections(ctx)
	case snapshot.Links:
		to.Links, err = from.Links(ctx)
	case snapshot.Unrouted:
		to.Unrouted, err = from.Unrouted(ctx)
	case snapshot.Health:
		var health broker.Health
		health, err = from.Health(ctx)
		to.Broker.Health = &health
	}
	return err
}

func (s engineSource) addQueues(ctx context.Context, to *snapshot.Vhost, names []string, parts snapshot.Part) error {
	for _, name := range names {
		q, err := s.view.Queue(ctx, name)
		if broker.IsMissing(err) {
			continue
		}
		if err != nil {
			return err
		}
		replaceQueue(to, name, &q)
		if err := addBindingsTo(ctx, s.view, to, name, parts); err != nil {
			return err
		}
	}
	return s.add(ctx, to, parts&^perQueue)
}

// addBindingsTo loads the bindings that lead to a queue, if parts has the bindings.
func addBindingsTo(ctx context.Context, from broker.Inspector, to *snapshot.Vhost, queue string, parts snapshot.Part) error {
	if !parts.Has(snapshot.Bindings) {
		return nil
	}
	bindings, err := from.BindingsTo(ctx, broker.KindQueue, queue)
	to.AddBindings(bindings)
	return err
}

// addRoutes has nothing to load, since the snapshot asks the engine's own router.
func (engineSource) addRoutes(context.Context, *snapshot.Vhost, []string, []string) error { return nil }
