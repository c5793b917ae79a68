package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/snapshot/ledger"
)

// ledgerSource reads what this shell has made or used, and checks that against the broker over AMQP.
type ledgerSource struct {
	vhost Vhost
	// noAPI is the reason that the management API cannot be used.
	noAPI error
}

const noAPIForCount = "AMQP does not tell it, and there is no management API"

// ZeroOrDown is the reason that a replicated queue's counts are unknown, where a passive declare has given zeros.
const ZeroOrDown = "RabbitMQ gives zero for a quorum queue or a stream that is down as well, and only its management API tells which"

func (s ledgerSource) rules(ctx context.Context) (broker.Release, error) {
	remote, err := s.vhost.Connection.Remote(ctx)
	if err != nil {
		return broker.Release{}, err
	}
	return remote.Release(), nil
}

// gap says why the ledger is all that there is.
func (s ledgerSource) gap() string {
	const partial = "without --api this shows only what this shell has made or used"
	if search, searched := errors.AsType[target.NotFoundError](s.noAPI); searched {
		return fmt.Sprintf("%s; %v", partial, search.Why)
	}
	return partial
}

func (s ledgerSource) add(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error {
	to.Miss(snapshot.Everything, s.gap())
	if parts == snapshot.Policies {
		return fmt.Errorf("policies cannot be seen over AMQP; %w", s.noAPI)
	}
	book := s.vhost.Ledger
	if parts.Has(snapshot.Queues) {
		if err := s.addQueues(ctx, to, book.Names(broker.KindQueue), 0); err != nil {
			return err
		}
	} else if parts.Has(snapshot.Bindings) {
		if err := s.forgetMissing(ctx, broker.KindQueue, book.Names(broker.KindQueue)); err != nil {
			return err
		}
	}
	if parts.Has(snapshot.Exchanges | snapshot.Bindings) {
		if err := s.forgetMissing(ctx, broker.KindExchange, book.Names(broker.KindExchange)); err != nil {
			return err
		}
		to.Exchanges = book.Exchanges()
	}
	if parts.Has(snapshot.Bindings) {
		to.Bindings = book.Bindings()
	}
	if parts.Has(snapshot.Consumers) {
		to.Consumers = s.vhost.Connection.OwnConsumers()
	}
	return nil
}

func (s ledgerSource) addQueues(ctx context.Context, to *snapshot.Vhost, names []string, parts snapshot.Part) error {
	for _, name := range names {
		q, err := s.queue(ctx, name)
		if broker.IsMissing(err) {
			s.vhost.Ledger.Forget(broker.KindQueue, name)
			continue
		}
		if err != nil {
			return err
		}
		to.Queues = append(to.Queues, q)
		if parts.Has(snapshot.Bindings) {
			to.AddBindings(s.vhost.Ledger.BindingsTo(broker.KindQueue, name))
		}
	}
	return s.add(ctx, to, parts&^(perQueue|snapshot.Policies))
}

func (s ledgerSource) queue(ctx context.Context, name string) (broker.QueueInfo, error) {
	known, _ := s.vhost.Ledger.Queue(name)
	q := s.describe(name, known)
	if s.vhost.withoutRenewing && known.Arguments.Get("x-expires") != nil {
		q.ForgetFigures("counting it would renew its x-expires")
		exists, err := s.vhost.QueueExists(ctx, name)
		if err == nil && !exists {
			err = broker.RefuseMissing(broker.KindQueue, name, s.vhost.Name)
		}
		return q, err
	}
	status, err := s.vhost.Connection.CheckQueue(ctx, name)
	if broker.CodeOf(err) == broker.ResourceLocked {
		q = broker.QueueInfo{Queue: broker.Queue{Name: name, Exclusive: true}, Type: broker.Classic, Opaque: true}
		q.ForgetFigures("it is another connection's exclusive queue, and there is no management API")
		return q, nil
	}
	if err != nil {
		return q, err
	}
	q.Ready = broker.Counted(status.Ready)
	q.Consumers = broker.Counted(status.Consumers)
	if q.Type == broker.Stream {
		q.Ready = q.Ready.Lagged()
	}
	if status.Consumers > 0 {
		return q, nil
	}
	kind := q.Type
	if kind == "" {
		if kind, err = s.vhost.QueueType(ctx, name); err != nil {
			return q, err
		}
	}
	rules, err := s.rules(ctx)
	switch {
	case rules.LavinMQ:
	case status.IsAllZeros() && kind != broker.Classic: // A user who may not read the queue is not told its type.
		q.ForgetFigures(ZeroOrDown)
	case kind == broker.Stream:
		q.Consumers = broker.Unknown("only the management API counts a stream's consumers")
	}
	return q, err
}

// describe tells what follows from a queue's declaration, if the ledger has that.
func (s ledgerSource) describe(name string, known ledger.Queue) broker.QueueInfo {
	q := broker.QueueInfo{Queue: broker.Queue{Name: name}, Opaque: true}
	if known.Declared {
		q = broker.QueueInfo{Queue: known.Queue, Type: known.TypeUnder(""), Owner: known.Owner}
	}
	q.ForgetFigures(noAPIForCount)
	if known.Owner == "" {
		return q
	}
	// Nobody else can hold a message of a private queue, so this shell's count is the whole.
	q.Unacked = broker.Counted(0)
	for _, c := range s.vhost.Connection.OwnConsumers() {
		if c.Queue == name {
			q.Unacked = q.Unacked.Plus(c.Unacked)
		}
	}
	return q
}

// forgetMissing takes out of the ledger those of the named queues or exchanges that the broker no longer has.
func (s ledgerSource) forgetMissing(ctx context.Context, kind broker.Kind, names []string) error {
	topology, err := s.vhost.Connection.Topology(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if kind == broker.KindExchange && (broker.Exchange{Name: name}).BuiltIn() {
			continue
		}
		exists, err := topology.Exists(ctx, kind, name)
		if err != nil {
			return err
		}
		if !exists {
			s.vhost.Ledger.Forget(kind, name)
		}
	}
	return nil
}

func (s ledgerSource) addRoutes(ctx context.Context, to *snapshot.Vhost, exchanges, keys []string) error {
	if err := s.add(ctx, to, snapshot.Exchanges); err != nil {
		return err
	}
	to.Bindings = s.vhost.Ledger.Bindings()
	to.Index()
	if !slices.Contains(to.Reachable(exchanges...), "") {
		return nil
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		exists, err := s.vhost.QueueExists(ctx, key)
		if err != nil {
			return err
		}
		if exists {
			to.Queues = append(to.Queues, broker.QueueInfo{Queue: broker.Queue{Name: key}, Opaque: true})
		}
	}
	return nil
}
