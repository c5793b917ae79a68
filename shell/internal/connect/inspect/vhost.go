// Package inspect loads snapshots, and changes nothing. It looks at a vhost as well as its broker allows: through the
// engine, or the management API, or else through the ledger of what this shell has made.
package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/snapshot/ledger"
)

// Connection is what looking at a vhost needs of the shell's connection to it.
type Connection interface {
	// Topology opens the connection if need be.
	Topology(ctx context.Context) (broker.Topology, error)
	// Remote opens the connection, which must be to a live broker over AMQP.
	Remote(ctx context.Context) (broker.Remote, error)
	// CheckQueue is a passive declare, made by the queue's owner if it is one of this shell's private queues.
	CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error)
	// OwnConsumers lists the consumers that this shell has in the vhost.
	OwnConsumers() []broker.ConsumerInfo
}

// Vhost is the means of looking at one vhost.
type Vhost struct {
	Name   string
	Target *target.Target
	// Without a Ledger and a Connection, only the engine or the API is looked through, and any goroutine may do that.
	Ledger     *ledger.Ledger
	Connection Connection

	inPassing       bool
	withoutRenewing bool
}

// InPassing returns the same vhost, for a step that does not need the management API. That step uses one which was
// given or has been found, and does not wait for a search.
func (v Vhost) InPassing() Vhost {
	v.inPassing = true
	return v
}

// IfNear returns the same vhost, for a step that is better off with the management API, but must not be slowed by the
// lack of one. That step waits for a search only if something answers at once on the API's port.
func (v Vhost) IfNear(ctx context.Context) Vhost {
	v.inPassing = v.Target.MustSearch() && !v.Target.APIPortAnswers(ctx)
	return v
}

// WithoutRenewing returns the same vhost, for a step that looks again and again, and must keep no queue from expiring.
func (v Vhost) WithoutRenewing() Vhost {
	v.withoutRenewing = true
	return v
}

// Whole returns the same vhost, but as the engine or the API alone shows it. Any goroutine may look at that.
func (v Vhost) Whole() Vhost {
	v.Ledger = nil
	v.Connection = nil
	return v
}

// A source adds to a snapshot. It leaves alone what is there already, and its caller indexes the result.
type source interface {
	rules(ctx context.Context) (broker.Release, error)
	// add loads some parts whole.
	add(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error
	// addQueues loads some queues with their freshest counts, and with the bindings that lead to them if parts has those.
	// It passes over a queue that does not exist.
	addQueues(ctx context.Context, to *snapshot.Vhost, names []string, parts snapshot.Part) error
	// addRoutes loads all that a message to one of some exchanges could pass through. keys are those of the messages.
	addRoutes(ctx context.Context, to *snapshot.Vhost, exchanges, keys []string) error
	// history returns nil if there are no samples of the queue. Several may run at once.
	history(ctx context.Context, queue string) (broker.History, error)
}

// source returns an error that wraps target.ErrNeedsAPI if there is no way to look.
func (v Vhost) source(ctx context.Context) (source, error) {
	if engine := v.Target.Engine; engine != nil {
		return engineSource{engine, engine.View(v.Name), v.Connection}, nil
	}
	api, err := v.api(ctx)
	if err == nil {
		return apiSource{api, v}, nil
	}
	if !errors.Is(err, target.ErrNeedsAPI) || v.Connection == nil {
		return nil, err
	}
	if !v.Target.Can(target.AMQP) {
		return nil, target.OnlySTOMP(err)
	}
	return ledgerSource{vhost: v, noAPI: err}, nil
}

func (v Vhost) api(ctx context.Context) (*apiclient.API, error) {
	if v.inPassing && v.Target.MustSearch() {
		return nil, target.ErrNeedsAPI
	}
	return v.Target.APIOf(ctx, v.Name)
}

// start returns a snapshot with nothing in it, and the source to fill it from.
func (v Vhost) start(ctx context.Context) (*snapshot.Vhost, source, error) {
	from, err := v.source(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := newSnapshot(ctx, v.Target, from)
	if err != nil {
		return nil, nil, err
	}
	seen := s.Add(broker.Vhost{Name: v.Name})
	if v.Target.Engine != nil {
		seen.RouteWith(v.Target.Engine.View(v.Name).Router())
	}
	_, seen.Partial = from.(ledgerSource)
	return seen, from, nil
}

func newSnapshot(ctx context.Context, t *target.Target, from source) (*snapshot.Snapshot, error) {
	rules, err := from.rules(ctx)
	if t.Engine != nil {
		return snapshot.New(rules, t.Engine.Now()), err
	}
	return snapshot.New(rules, time.Now()), err
}

// Load returns some parts of the vhost, each as whole as it can be seen.
func (v Vhost) Load(ctx context.Context, parts snapshot.Part) (*snapshot.Vhost, error) {
	seen, from, err := v.start(ctx)
	if err != nil {
		return nil, err
	}
	return indexed(seen, from.add(ctx, seen, parts))
}

// LoadQueues returns some queues with their freshest counts, and some further parts. Of the bindings, it has just
// those that lead to the queues. A queue that does not exist is left out.
func (v Vhost) LoadQueues(ctx context.Context, parts snapshot.Part, names ...string) (*snapshot.Vhost, error) {
	seen, from, err := v.start(ctx)
	if err != nil {
		return nil, err
	}
	return indexed(seen, from.addQueues(ctx, seen, names, parts))
}

// LoadQueue is LoadQueues for one queue. It refuses with broker.NotFound if there is none of that name.
func (v Vhost) LoadQueue(ctx context.Context, name string, parts snapshot.Part) (*snapshot.Vhost, broker.QueueInfo, error) {
	seen, err := v.LoadQueues(ctx, parts, name)
	if err != nil {
		return nil, broker.QueueInfo{}, err
	}
	if seen.Queue(name) == nil {
		return nil, broker.QueueInfo{}, broker.RefuseMissing(broker.KindQueue, name, v.Name)
	}
	return seen, *seen.Queue(name), nil
}

// Queue is LoadQueue, for a caller that needs nothing but the queue.
func (v Vhost) Queue(ctx context.Context, name string) (broker.QueueInfo, error) {
	_, q, err := v.LoadQueue(ctx, name, snapshot.Counts)
	return q, err
}

// LoadRoutes returns all that decides where some messages go. Any other message to the same exchanges can be routed with it
// too, unless it gets to the default exchange.
func (v Vhost) LoadRoutes(ctx context.Context, messages ...*broker.Message) (*snapshot.Vhost, error) {
	seen, from, err := v.start(ctx)
	if err != nil {
		return nil, err
	}
	var exchanges, keys []string
	for _, m := range messages {
		exchanges = append(exchanges, m.Exchange)
		keys = append(keys, engine.KeysOf(m)...)
	}
	return indexed(seen, from.addRoutes(ctx, seen, exchanges, keys))
}

// Add loads further parts into a snapshot. The queues that it has already are kept as they are.
func (v Vhost) Add(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error {
	from, err := v.source(ctx)
	if err != nil {
		return err
	}
	_, err = indexed(to, from.add(ctx, to, parts))
	return err
}

// AddDeadLetterRoutes loads what it takes to follow every dead letter of the vhost. It asks for
// no exchange or binding if no queue has a dead-letter exchange.
func (v Vhost) AddDeadLetterRoutes(ctx context.Context, to *snapshot.Vhost) error {
	if !to.WasAskedFor(snapshot.Queues) {
		if err := v.Add(ctx, to, snapshot.Queues|snapshot.Counts); err != nil {
			return err
		}
	}
	deadLetters := func(q broker.QueueInfo) bool { return q.Limits != nil && q.Limits.DeadLetterExchange != nil }
	if !slices.ContainsFunc(to.Queues, deadLetters) {
		return nil
	}
	return v.Add(ctx, to, snapshot.Exchanges|snapshot.Bindings)
}

// Recount gives some queues of a snapshot their freshest counts, and drops those that are gone.
func (v Vhost) Recount(ctx context.Context, seen *snapshot.Vhost, names []string) error {
	from, err := v.source(ctx)
	if _, lags := from.(apiSource); !lags || len(names) == 0 {
		return err
	}
	_, err = indexed(seen, from.addQueues(ctx, seen, names, snapshot.Counts|snapshot.Rates))
	return err
}

// RecountAll gives every queue of a long list the broker's present totals, in place of its statistics. A short list has them already.
func (v Vhost) RecountAll(ctx context.Context, seen *snapshot.Vhost) error {
	from, err := v.source(ctx)
	api, lags := from.(apiSource)
	isStatistic := func(q broker.QueueInfo) bool { return q.Type == broker.Classic && q.Ready.Lagging() }
	if !lags || !slices.ContainsFunc(seen.Queues, isStatistic) {
		return err
	}
	seen.Queues, err = api.withTotals(ctx, seen.Queues)
	_, err = indexed(seen, err)
	return err
}

func indexed(seen *snapshot.Vhost, err error) (*snapshot.Vhost, error) {
	if err != nil {
		return nil, err
	}
	seen.Index()
	return seen, nil
}

// LoadBroker returns some parts of those of a broker's vhosts that are wanted. It needs the engine or the API.
func LoadBroker(
	ctx context.Context, t *target.Target, parts snapshot.Part, wanted func(vhost string) bool,
) (*snapshot.Snapshot, error) {
	from, err := Vhost{Target: t}.source(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSnapshot(ctx, t, from)
	if err != nil {
		return nil, err
	}
	vhosts, err := DeclaredVhosts(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, named := range vhosts {
		if !wanted(named.Name) {
			continue
		}
		if err := (Vhost{Name: named.Name, Target: t}).Add(ctx, s.Add(named), parts); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// DeclaredVhosts lists the vhosts that the user may see, without counting their messages.
func DeclaredVhosts(ctx context.Context, t *target.Target) (all []broker.Vhost, _ error) {
	if t.Engine == nil {
		api, err := t.APIOf(ctx, "")
		if err != nil {
			return nil, err
		}
		return api.DeclaredVhosts(ctx)
	}
	counted, err := t.Engine.View("").Vhosts(ctx)
	for _, v := range counted {
		all = append(all, v.Vhost)
	}
	return all, err
}
