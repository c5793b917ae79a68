package inspect

import (
	"context"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

// This file answers the small questions that steps ask on their way.

// SeesWhole reports whether the engine or the management API shows the whole vhost.
func (v Vhost) SeesWhole(ctx context.Context) bool {
	_, err := v.Whole().source(ctx)
	return err == nil
}

// Exists looks for a queue or an exchange. It does not renew a queue's x-expires.
func (v Vhost) Exists(ctx context.Context, kind broker.Kind, name string) (bool, error) {
	topology, err := v.Connection.Topology(ctx)
	if err != nil {
		return false, err
	}
	return topology.Exists(ctx, kind, name)
}

// QueueExists is Exists for a queue.
func (v Vhost) QueueExists(ctx context.Context, name string) (bool, error) {
	return v.Exists(ctx, broker.KindQueue, name)
}

// IsAutoDelete reports whether a live broker says, over AMQP, that a queue is auto-delete.
func (v Vhost) IsAutoDelete(ctx context.Context, name string) bool {
	remote, err := v.Connection.Remote(ctx)
	return err == nil && remote.IsAutoDelete(ctx, name)
}

// IsAutoDeleteExchange is IsAutoDelete for an exchange.
func (v Vhost) IsAutoDeleteExchange(ctx context.Context, name string) bool {
	remote, err := v.Connection.Remote(ctx)
	return err == nil && remote.IsAutoDeleteExchange(ctx, name)
}

// OpenConnections lists a live broker's connections to the vhost, by their peers and users. The list is never late.
func (v Vhost) OpenConnections(ctx context.Context) ([]broker.ConnectionInfo, error) {
	api, err := v.Target.APIOf(ctx, v.Name)
	if err != nil {
		return nil, err
	}
	return api.PresentConnections(ctx)
}

// QueueType returns a queue's type, or "" if it cannot be known. It does not renew the queue's x-expires.
func (v Vhost) QueueType(ctx context.Context, name string) (broker.QueueType, error) {
	q, err := v.Whole().Queue(ctx, name)
	if !errors.Is(err, target.ErrNeedsAPI) {
		return q.Type, err
	}
	if !v.Target.Can(target.AMQP) {
		return "", nil
	}
	remote, err := v.Connection.Remote(ctx)
	if err != nil {
		return "", err
	}
	return remote.QueueType(ctx, name)
}

// IsPlainlyClassic reports whether a queue is known to be classic without the management API.
// Such a queue answers for itself, and its consumers are cancelled when it goes down.
func (v Vhost) IsPlainlyClassic(ctx context.Context, name string) bool {
	if known, _ := v.Ledger.Queue(name); known.Declared && known.TypeUnder("") != "" {
		return known.TypeUnder("") == broker.Classic
	}
	if !v.Target.Can(target.AMQP | target.Live) {
		return false
	}
	remote, err := v.Connection.Remote(ctx)
	if err != nil {
		return false
	}
	kind, _ := remote.QueueType(ctx, name) // Whoever looks next meets the same failure.
	return kind == broker.Classic
}

// HasBinding reports whether a binding exists, and whether that can be known: AMQP alone does not tell.
func (v Vhost) HasBinding(ctx context.Context, b broker.Binding) (exists, known bool) {
	manager, err := v.Target.ManagerOf(ctx, v.Name)
	if err != nil {
		return false, false
	}
	exists, err = manager.HasBinding(ctx, b)
	return exists, err == nil
}

// OutletsOf looks at an exchange's type, bindings and alternate exchange. Over STOMP alone, nothing is known of them.
func (v Vhost) OutletsOf(ctx context.Context, exchange string) (snapshot.Outlets, error) {
	seen, err := v.LoadExchange(ctx, exchange)
	if errors.Is(err, target.ErrNeedsAPI) {
		return snapshot.Outlets{Exchange: broker.Exchange{Name: exchange}}, nil
	}
	if err != nil {
		return snapshot.Outlets{}, err
	}
	return seen.OutletsOf(exchange), nil
}

// LoadExchange returns the exchanges and the policies, with the bindings that start or end at one exchange.
func (v Vhost) LoadExchange(ctx context.Context, name string) (*snapshot.Vhost, error) {
	seen, from, err := v.start(ctx)
	if err != nil {
		return nil, err
	}
	if seen.Partial {
		return indexed(seen, from.add(ctx, seen, snapshot.Exchanges|snapshot.Bindings))
	}
	if _, err := indexed(seen, from.add(ctx, seen, snapshot.Exchanges)); err != nil || seen.Exchange(name) == nil {
		return seen, err
	}
	manager, err := v.Target.ManagerOf(ctx, v.Name)
	if err != nil {
		return nil, err
	}
	outgoing, err := manager.BindingsFrom(ctx, name)
	if err != nil {
		return nil, err
	}
	incoming, err := manager.BindingsTo(ctx, broker.KindExchange, name)
	seen.AddBindings(outgoing)
	seen.AddBindings(incoming)
	return indexed(seen, err)
}

// LoadQueueNames returns a snapshot of the queues' names and the default exchange, which is enough to route by that.
// It needs the engine or the API.
func (v Vhost) LoadQueueNames(ctx context.Context) (*snapshot.Vhost, error) {
	seen, from, err := v.Whole().start(ctx)
	if err != nil {
		return nil, err
	}
	live, isLive := from.(apiSource)
	if !isLive {
		return indexed(seen, from.add(ctx, seen, snapshot.Queues))
	}
	names, err := live.api.QueueNames(ctx)
	seen.Exchanges = []broker.ExchangeInfo{{Exchange: broker.Exchange{Type: broker.Direct, Durable: true}}}
	seen.Queues = make([]broker.QueueInfo, len(names))
	for i, name := range names {
		seen.Queues[i] = broker.QueueInfo{Queue: broker.Queue{Name: name}, Opaque: true}
	}
	return indexed(seen, err)
}

// NamesOf returns the names of the vhost's queues or exchanges, or those in the ledger if the broker does not tell.
func (v Vhost) NamesOf(ctx context.Context, kind broker.Kind) []string {
	part := snapshot.Queues
	if kind == broker.KindExchange {
		part = snapshot.Exchanges
	}
	seen, err := v.Whole().Load(ctx, part)
	if err == nil {
		return seen.Names(kind)
	}
	if v.Ledger == nil {
		return nil
	}
	return v.Ledger.Names(kind)
}
