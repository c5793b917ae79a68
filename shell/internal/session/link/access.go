package link

import (
	"cmp"
	"context"
	"fmt"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/intercept"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

// Access hands out a connection's interfaces to its broker. Each comes wrapped, so that every write is guarded,
// traced and recorded, whoever makes it.
type Access struct {
	conn *Conn
	// amqp is nil unless the connection is open, and its frames go through the adapter.
	amqp broker.Conn
	// remote is nil unless that leads to a live broker.
	remote broker.Remote
	// ChosenVersion, unless it is empty, takes the place of the target's version of AMQP, from the next opening on.
	ChosenVersion target.AMQPVersion
	// opened is the login with which amqp was opened.
	opened broker.Login
	// spare is the connection that stands in for a blocked one during Relieve, or nil.
	spare broker.Conn
}

// AMQPVersion returns the version that the user has chosen for the connection, or "".
func (a *Access) AMQPVersion() target.AMQPVersion {
	return cmp.Or(a.ChosenVersion, a.conn.Target.Version)
}

// Require10 refuses what only AMQP 1.0 has, unless the connection speaks that or leads to an engine that has it.
func (a *Access) Require10(what string) error {
	t := a.conn.Target
	switch {
	case t.Protocol == target.OverSTOMP:
		return fmt.Errorf("%s takes AMQP 1.0; use an amqp:// broker, with --protocol amqp10", what)
	case t.Protocol == target.OverAMQP && a.AMQPVersion() != target.AMQP10:
		return fmt.Errorf("%s takes AMQP 1.0; add --protocol amqp10", what)
	case t.IsLavinMQEngine():
		return fmt.Errorf("%s takes AMQP 1.0, which LavinMQ does not have", what)
	}
	return nil
}

// Relieve runs work that frees the broker of messages, which is how an alarm is ended. A broker reads nothing
// from a connection that the alarm has blocked, so Topology then gives work one that has never published.
func (a *Access) Relieve(ctx context.Context, work func() error) error {
	c := a.conn
	if a.amqp == nil || c.blocked == "" {
		return work()
	}
	spare, err := c.Target.BrokerOver(target.AMQP091).Connect(ctx, a.opened, broker.NoWatcher{})
	if err != nil {
		return err
	}
	a.spare = spare
	defer func() {
		a.spare = nil
		_ = spare.Close(ctx) // The work has had its answer.
	}()
	return work()
}

// Topology opens the connection and returns what changes its vhost: AMQP or, beside STOMP, the management API.
func (a *Access) Topology(ctx context.Context) (broker.Topology, error) {
	c := a.conn
	if a.spare != nil {
		return a.wrapTopology(a.spare, a.tracer()), nil
	}
	if err := c.Target.Require(ctx, target.Topology, ""); err != nil {
		return nil, err
	}
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	if a.amqp == nil {
		api, err := c.Target.APIOf(ctx, c.Vhost())
		if err != nil {
			return nil, err
		}
		return a.wrapTopology(api, a.tracer()), nil
	}
	return a.amqp, nil
}

// AMQP opens the connection and returns it, for what STOMP has no frames for.
func (a *Access) AMQP(ctx context.Context) (broker.Conn, error) {
	c := a.conn
	if err := c.Target.Require(ctx, target.AMQP, ""); err != nil {
		return nil, err
	}
	err := c.Open(ctx)
	return a.amqp, err
}

// Beside opens another connection to the same broker, with the same login, over one version of AMQP. The caller must Close it.
// It is guarded, traced and recorded like the first. The error wraps amqp10client.ErrNotSpoken if the broker lacks 1.0.
func (a *Access) Beside(ctx context.Context, version target.AMQPVersion) (broker.Conn, error) {
	if _, err := a.AMQP(ctx); err != nil {
		return nil, err
	}
	wrapped, _, err := a.dial(ctx, version, a.opened, broker.NoWatcher{})
	return wrapped, err
}

// dial opens a connection, and returns it with and without its wrappers.
func (a *Access) dial(ctx context.Context, version target.AMQPVersion, login broker.Login, watcher broker.Watcher) (wrapped, inner broker.Conn, err error) {
	c := a.conn
	tracer := a.tracer()
	if version == target.AMQP10 && c.Target.Can(target.Live) {
		tracer.On = new(false) // The real frames are shown in place of the methods of 0-9-1.
		watcher = &performativeTracer{Watcher: watcher, to: c.hub.performatives, connection: c.Name}
	}
	tracer.Opening(login.Vhost)
	inner, err = c.Target.BrokerOver(version).Connect(ctx, login, watcher)
	if err != nil {
		return nil, nil, err
	}
	var messaging intercept.Messaging = inner
	if version == target.AMQP10 && c.Target.Engine != nil {
		messaging = intercept.AsAMQP10{Messaging: inner}
	}
	return intercept.Conn{Topology: a.wrapTopology(inner, tracer), Messaging: a.wrapMessaging(messaging, tracer)}, inner, nil
}

// Admin returns what manages the vhost beyond AMQP: the engine, or the management API.
func (a *Access) Admin(ctx context.Context) (broker.Admin, error) {
	c := a.conn
	manager, err := c.Target.ManagerOf(ctx, c.Vhost())
	if err != nil {
		return nil, err
	}
	var admin broker.Admin = manager
	if tracker := a.tracker(); tracker != nil {
		admin = tracker.Admin(admin)
	}
	return a.Guard().Admin(admin), nil
}

// Operator returns what the person on call needs of the engine, or of the management API.
func (a *Access) Operator(ctx context.Context) (broker.Operator, error) {
	c := a.conn
	manager, err := c.Target.ManagerOf(ctx, c.Vhost())
	if err != nil {
		return nil, err
	}
	return a.Guard().Operator(manager), nil
}

// Gatekeeper returns what manages the broker's users, behind the guard.
func (a *Access) Gatekeeper(ctx context.Context) (broker.Gatekeeper, error) {
	c := a.conn
	keeper, err := c.Target.Gatekeeper(ctx)
	if err != nil {
		return nil, err
	}
	if tracker := a.tracker(); tracker != nil {
		keeper = tracker.Gatekeeper(keeper)
	}
	return a.Guard().Gatekeeper(keeper), nil
}

// ConfirmEmpty asks a queue that looks empty for a message, which shows whether it is up. A message that has
// just come is put back, and that spends one of its deliveries. So it asks only a queue that this shell has made.
func (a *Access) ConfirmEmpty(ctx context.Context, queue string) (confirmed bool, _ error) {
	if known, _ := a.ledger().Queue(queue); !known.Created || known.TypeUnder("") == broker.Stream {
		return false, nil
	}
	conn, err := a.AMQP(ctx)
	if err != nil {
		return false, err
	}
	fetcher, err := conn.Fetch(guard.Cleared(ctx), queue)
	if err != nil {
		return false, err
	}
	d, err := fetcher.Next(ctx)
	closeErr := fetcher.Close(ctx)
	return d == nil && err == nil, cmp.Or(err, closeErr)
}

// Inspect returns the means of looking at the connection's vhost.
func (a *Access) Inspect() inspect.Vhost {
	c := a.conn
	return inspect.Vhost{Name: c.Vhost(), Target: c.Target, Ledger: a.ledger(), Connection: inspected{c}}
}

func (a *Access) ledger() *ledger.Ledger {
	return a.conn.hub.records[a.conn.Target].ledgerOf(a.conn.Vhost())
}

// Guard returns the guard of the connection's vhost.
func (a *Access) Guard() guard.Guard {
	return guard.Guard{Vhost: a.Inspect(), History: inspected{a.conn}}
}

func (a *Access) tracer() intercept.Tracer {
	c := a.conn
	return intercept.Tracer{Connection: c.Name, On: &c.hub.tracing, Out: c.hub.out}
}

func (a *Access) recorder() intercept.Recorder {
	c := a.conn
	return intercept.Recorder{
		Ledger:     a.ledger(),
		Connection: c.Name,
		Engine:     c.Target.Engine,
		Remark:     func(text string) { c.hub.note("%s", text) },
	}
}

// tracker returns nil unless the hub is to clean up, and the broker is live.
func (a *Access) tracker() *cleanup.Tracker {
	c := a.conn
	if !c.hub.options.CleanUp || !c.Target.Can(target.Live) {
		return nil
	}
	return c.hub.records[c.Target].made.Tracker(c.Vhost(), c.login)
}

func (a *Access) wrapTopology(topology broker.Topology, tracer intercept.Tracer) broker.Topology {
	if tracker := a.tracker(); tracker != nil {
		topology = tracker.Topology(topology)
	}
	topology = a.recorder().Topology(topology)
	topology = a.Guard().Topology(topology)
	return tracer.Topology(topology)
}

func (a *Access) wrapMessaging(messaging intercept.Messaging, tracer intercept.Tracer) intercept.Messaging {
	if tracker := a.tracker(); tracker != nil {
		messaging = tracker.Messaging(messaging)
	}
	messaging = a.conn.reportingPublishes(messaging)
	messaging = a.recorder().Messaging(messaging)
	messaging = tracer.Messaging(messaging)
	return a.Guard().Messaging(messaging)
}

// sharingBroker opens the broker connection of a gateway session, wraps it, and keeps it in the
// Conn, so that the shell's topology commands use the same one.
type sharingBroker struct {
	conn *Conn
	// login holds the headers of the CONNECT as it was typed.
	login frames.Headers
}

func (b sharingBroker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	c := b.conn
	earlier := c.login
	c.login = b.login // The wrappers are for the vhost that this names.
	wrapped, inner, err := c.dial(ctx, c.AMQPVersion(), login, watcher)
	if err != nil {
		c.login = earlier
		return nil, err
	}
	c.opened = login
	c.remote, _ = inner.(broker.Remote)
	c.amqp = wrapped
	return c.amqp, nil
}
