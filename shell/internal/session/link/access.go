package link

import (
	"cmp"
	"context"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/intercept"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

// This file hands out the broker's interfaces. Each comes wrapped, so that every write is guarded,
// traced and recorded, whoever makes it.

// Topology opens the connection and returns what changes its vhost: AMQP or, beside STOMP, the management API.
func (c *Conn) Topology(ctx context.Context) (broker.Topology, error) {
	if err := c.Target.Require(ctx, target.Topology, ""); err != nil {
		return nil, err
	}
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	if c.amqp == nil {
		api, err := c.Target.APIOf(ctx, c.Vhost())
		if err != nil {
			return nil, err
		}
		return c.wrapTopology(api), nil
	}
	return c.amqp, nil
}

// AMQP opens the connection and returns it, for what STOMP has no frames for.
func (c *Conn) AMQP(ctx context.Context) (broker.Conn, error) {
	if err := c.Target.Require(ctx, target.AMQP, ""); err != nil {
		return nil, err
	}
	err := c.Open(ctx)
	return c.amqp, err
}

// Admin returns what manages the vhost beyond AMQP: the engine, or the management API.
func (c *Conn) Admin(ctx context.Context) (broker.Admin, error) {
	manager, err := c.Target.ManagerOf(ctx, c.Vhost())
	if err != nil {
		return nil, err
	}
	var admin broker.Admin = manager
	if tracker := c.tracker(); tracker != nil {
		admin = tracker.Admin(admin)
	}
	return c.Guard().Admin(admin), nil
}

// Operator returns what the person on call needs of the engine, or of the management API.
func (c *Conn) Operator(ctx context.Context) (broker.Operator, error) {
	manager, err := c.Target.ManagerOf(ctx, c.Vhost())
	if err != nil {
		return nil, err
	}
	return c.Guard().Operator(manager), nil
}

// Gatekeeper returns what manages the broker's users, behind the guard.
func (c *Conn) Gatekeeper(ctx context.Context) (broker.Gatekeeper, error) {
	keeper, err := c.Target.Gatekeeper(ctx)
	if err != nil {
		return nil, err
	}
	if tracker := c.tracker(); tracker != nil {
		keeper = tracker.Gatekeeper(keeper)
	}
	return c.Guard().Gatekeeper(keeper), nil
}

// ConfirmEmpty asks a queue that looks empty for a message, which shows whether it is up. A message that has
// just come is put back, and that spends one of its deliveries. So it asks only a queue that this shell has made.
func (c *Conn) ConfirmEmpty(ctx context.Context, queue string) (confirmed bool, _ error) {
	if known, _ := c.ledger().Queue(queue); !known.Created || known.TypeUnder("") == broker.Stream {
		return false, nil
	}
	conn, err := c.AMQP(ctx)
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
func (c *Conn) Inspect() inspect.Vhost {
	return inspect.Vhost{Name: c.Vhost(), Target: c.Target, Ledger: c.ledger(), Connection: inspected{c}}
}

func (c *Conn) ledger() *ledger.Ledger { return c.hub.records[c.Target].ledgerOf(c.Vhost()) }

// Guard returns the guard of the connection's vhost.
func (c *Conn) Guard() guard.Guard { return guard.Guard{Vhost: c.Inspect(), History: inspected{c}} }

func (c *Conn) tracer() intercept.Tracer {
	return intercept.Tracer{Connection: c.Name, On: &c.hub.tracing, Out: c.hub.out}
}

func (c *Conn) recorder() intercept.Recorder {
	return intercept.Recorder{
		Ledger:     c.ledger(),
		Connection: c.Name,
		Engine:     c.Target.Engine,
		Remark:     func(text string) { c.hub.note("%s", text) },
	}
}

// tracker returns nil unless the hub is to clean up, and the broker is live.
func (c *Conn) tracker() *cleanup.Tracker {
	if !c.hub.options.CleanUp || !c.Target.Can(target.Live) {
		return nil
	}
	return c.hub.records[c.Target].made.Tracker(c.Vhost(), c.login)
}

func (c *Conn) wrapTopology(topology broker.Topology) broker.Topology {
	if tracker := c.tracker(); tracker != nil {
		topology = tracker.Topology(topology)
	}
	topology = c.recorder().Topology(topology)
	topology = c.Guard().Topology(topology)
	return c.tracer().Topology(topology)
}

func (c *Conn) wrapMessaging(messaging intercept.Messaging) intercept.Messaging {
	if tracker := c.tracker(); tracker != nil {
		messaging = tracker.Messaging(messaging)
	}
	messaging = c.recorder().Messaging(messaging)
	messaging = c.tracer().Messaging(messaging)
	return c.Guard().Messaging(messaging)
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
	c.tracer().Opening(login.Vhost)
	inner, err := c.Target.Broker.Connect(ctx, login, watcher)
	if err != nil {
		return nil, err
	}
	c.login = b.login // The wrappers are for the vhost that this names.
	c.remote, _ = inner.(broker.Remote)
	c.amqp = intercept.Conn{Topology: c.wrapTopology(inner), Messaging: c.wrapMessaging(inner)}
	return c.amqp, nil
}

// inspected is a Conn as the packages inspect and guard need it.
type inspected struct{ *Conn }

func (c inspected) Alone() bool {
	return c.Target.Engine != nil && !c.Target.Can(target.Lasting) && !c.hub.outside.Listens()
}

func (c inspected) CleansUp() bool { return c.tracker() != nil }

func (c inspected) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	asker := c.Conn
	if owner := c.hub.Find(c.ledger().OwnerOf(name)); owner != nil {
		asker = owner
	}
	topology, err := asker.Topology(ctx)
	if err != nil {
		return broker.QueueStatus{}, err
	}
	return topology.CheckQueue(ctx, name)
}

func (c inspected) Remote(ctx context.Context) (broker.Remote, error) {
	err := c.Open(ctx)
	return c.remote, err
}

func (c inspected) OwnConsumers() []broker.ConsumerInfo {
	var own []broker.ConsumerInfo
	for _, conn := range c.neighbours() {
		for _, s := range conn.Subs() {
			if s.Active {
				own = append(own, s.asConsumer())
			}
		}
	}
	return own
}

// neighbours returns the open connections to the same vhost, this one among them if it is open.
func (c *Conn) neighbours() []*Conn {
	var open []*Conn
	for _, other := range c.hub.conns {
		if other.IsOpen() && other.Target == c.Target && other.Vhost() == c.Vhost() {
			open = append(open, other)
		}
	}
	return open
}
