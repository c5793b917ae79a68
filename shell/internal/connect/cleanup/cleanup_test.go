package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func durable(name string) broker.Queue { return broker.Queue{Name: name, Durable: true} }

func topic(name string) broker.Exchange {
	return broker.Exchange{Name: name, Type: broker.Topic, Durable: true}
}

func binding(source, queue, key string) broker.Binding {
	return broker.Binding{Source: source, Destination: queue, To: broker.KindQueue, Key: key}
}

func policy(name string, maxLength int) broker.Policy {
	definition := broker.Table{{Name: "max-length", Value: broker.Int(maxLength)}}
	return broker.Policy{Name: name, Pattern: ".*", ApplyTo: "queues", Definition: definition}
}

// fixture is an engine that already has a queue, an exchange, a binding and a policy, all named "old".
type fixture struct {
	engine   *gateway.Engine
	conn     broker.Conn
	record   *Broker
	tracker  *Tracker
	topology broker.Topology
	admin    broker.Admin
	before   []string
	target   *target.Target
}

func newFixture(t *testing.T, withAPI bool) *fixture {
	ctx := t.Context()
	f := &fixture{engine: must(gateway.NewEngine(gateway.EngineOptions{}))}
	t.Cleanup(func() { check(f.engine.Close()) })
	server := must(gateway.Serve(f.engine, gateway.ServeOptions{AMQP: "0", HTTP: "0"}))
	t.Cleanup(func() { check(server.Close()) })
	address := must(target.ParseAddress(server.AMQPURL()))
	address.API = "none"
	if withAPI {
		address.API = server.HTTPURL()
	}
	f.target = must(target.New(address, gateway.EngineOptions{}))
	t.Cleanup(func() { check(f.target.Close()) })
	f.conn = must(f.target.Broker.Connect(ctx, broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	t.Cleanup(f.conn.Drop)
	must(f.conn.DeclareQueue(ctx, durable("old")))
	must(f.conn.DeclareExchange(ctx, topic("old")))
	check(f.conn.Bind(ctx, binding("old", "old", "old")))
	check(f.engine.View("/").SetPolicy(ctx, policy("old", 1)))
	f.before = f.contents(ctx)
	f.record = New(NewAuthorship(), func(_ context.Context, vhost string) broker.Admin {
		if !withAPI {
			return nil
		}
		return f.engine.View(vhost)
	})
	f.tracker = f.record.Tracker("/", nil)
	f.topology = f.tracker.Topology(f.conn)
	f.admin = f.tracker.Admin(f.engine.View("/"))
	return f
}

// contents describes everything on the broker, in sorted lines.
func (f *fixture) contents(ctx context.Context) []string {
	var lines []string
	for _, d := range must(f.engine.View("/").Export(ctx, true)) {
		lines = append(lines, "vhost "+d.Vhost.Name)
		for name, limit := range d.Limits {
			lines = append(lines, fmt.Sprintf("limit %s %d", name, limit))
		}
		for _, q := range d.Queues {
			lines = append(lines, "queue "+q.Name)
		}
		for _, x := range d.Exchanges {
			lines = append(lines, "exchange "+x.Name)
		}
		for _, b := range d.Bindings {
			lines = append(lines, fmt.Sprintf("binding %s %s %s", b.Source, b.Destination, b.Key))
		}
		for _, p := range d.Policies {
			lines = append(lines, fmt.Sprintf("policy %s %v", p.Name, p.Definition))
		}
	}
	slices.Sort(lines)
	return lines
}

// site reaches the fixture's broker. It leaves out the guard's wrappers, which a shell's connection has.
type site struct {
	*fixture
	vhost string
	// refusal is the answer to logging in, or nil.
	refusal error
}

func (s site) Guard() guard.Guard {
	return guard.Guard{Vhost: inspect.Vhost{Name: s.vhost, Target: s.target, Ledger: ledger.New(), Connection: s}, History: s}
}

func (s site) Topology(context.Context) (broker.Topology, error) { return s.conn, s.refusal }
func (s site) AMQP(context.Context) (broker.Conn, error)         { return s.conn, s.refusal }
func (s site) Remote(context.Context) (broker.Remote, error) {
	return s.conn.(broker.Remote), s.refusal
}
func (s site) Admin(context.Context) (broker.Admin, error) { return s.engine.View(s.vhost), nil }
func (s site) Gatekeeper(context.Context) (broker.Gatekeeper, error) {
	return s.engine, nil
}
func (site) HangUp(context.Context)              {}
func (site) OwnConsumers() []broker.ConsumerInfo { return nil }
func (site) Alone() bool                         { return false }
func (site) CleansUp() bool                      { return false }

func (s site) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	return s.conn.CheckQueue(ctx, name)
}

func (f *fixture) undo(ctx context.Context) (notes []string) {
	return must(f.record.Undo(ctx, func(footprint *Footprint) Site { return site{fixture: f, vhost: footprint.vhost} }))
}

// frame tells the tracker of a frame, and then declares what a STOMP broker would declare for it.
func (f *fixture) frame(ctx context.Context, command frames.Command, destination string, headers ...frames.Header) {
	r := adapter.Request{Frame: frames.Frame{Command: command, Headers: headers}}
	r.Headers.Add("destination", destination)
	if command == frames.Subscribe {
		r.Headers.Add("id", "s")
	}
	f.tracker.BeforeFrame(ctx, r)
	plan := must(adapter.Plan(r))
	if !plan.Declared || plan.Queue.Name == "" {
		return
	}
	must(f.conn.DeclareQueue(ctx, durable(plan.Queue.Name)))
	if plan.Binding != nil {
		check(f.conn.Bind(ctx, *plan.Binding))
	}
}

func TestUndoLeavesTheBrokerAsItWas(t *testing.T) {
	ctx := t.Context()
	for name, change := range map[string]func(*fixture){
		"new queue, exchange and bindings": func(f *fixture) {
			must(f.topology.DeclareQueue(ctx, durable("new")))
			must(f.topology.DeclareExchange(ctx, topic("new")))
			check(f.topology.Bind(ctx, binding("new", "old", "a")))
			check(f.topology.Bind(ctx, binding("old", "new", "b")))
			check(f.topology.Bind(ctx, binding("old", "old", "c")))
		},
		"old ones declared again": func(f *fixture) {
			must(f.topology.DeclareQueue(ctx, durable("old")))
			must(f.topology.DeclareExchange(ctx, topic("old")))
			check(f.topology.Bind(ctx, binding("old", "old", "old")))
		},
		"old ones deleted and declared again": func(f *fixture) {
			check(f.topology.Unbind(ctx, binding("old", "old", "old")))
			check(f.topology.Unbind(ctx, binding("old", "old", "old")))
			must(f.topology.DeleteQueue(ctx, "old", broker.Condition{}))
			check(f.topology.DeleteExchange(ctx, "old", broker.Condition{}))
			must(f.topology.DeclareQueue(ctx, durable("old")))
			must(f.topology.DeclareExchange(ctx, topic("old")))
			check(f.topology.Bind(ctx, binding("old", "old", "old")))
		},
		"a new queue deleted and declared again": func(f *fixture) {
			for range 2 {
				must(f.topology.DeleteQueue(ctx, "new", broker.Condition{}))
				must(f.topology.DeclareQueue(ctx, durable("new")))
			}
		},
		"a declare after Ctrl-C": func(f *fixture) {
			interrupted, cancel := context.WithCancel(ctx)
			cancel()
			must(f.topology.DeclareQueue(interrupted, durable("new")))
		},
		"policies": func(f *fixture) {
			check(f.admin.SetPolicy(ctx, policy("new", 2)))
			check(f.admin.SetPolicy(ctx, policy("old", 3)))
			check(f.admin.DeletePolicy(ctx, "old", false))
		},
		"vhosts": func(f *fixture) {
			must(f.admin.DeclareVhost(ctx, broker.Vhost{Name: "new"}))
			must(f.admin.DeclareVhost(ctx, broker.Vhost{Name: "/"}))
		},
		"an import": func(f *fixture) {
			must(f.admin.Import(ctx, []*broker.Definitions{{
				Vhost:     broker.Vhost{Name: "/"},
				Queues:    []broker.Queue{durable("old"), durable("new")},
				Exchanges: []broker.Exchange{topic("old"), topic("new")},
				Bindings:  []broker.Binding{binding("old", "old", "old"), binding("old", "old", "new")},
				Policies:  []broker.Policy{policy("old", 2), policy("new", 3)},
				Limits:    broker.UsageLimits{broker.MaxQueues: 2},
			}, {
				Vhost:  broker.Vhost{Name: "new"},
				Queues: []broker.Queue{durable("old")},
			}}))
		},
		"STOMP frames": func(f *fixture) {
			for range 2 {
				f.frame(ctx, frames.Send, "/queue/old")
				f.frame(ctx, frames.Send, "/queue/new")
				f.frame(ctx, frames.Subscribe, "/queue/new")
			}
			f.frame(ctx, frames.Subscribe, "/exchange/old/new", frames.Header{Name: "x-queue-name", Value: "old"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, true)
			change(f)
			equal(t, f.undo(ctx), nil)
			equal(t, f.contents(ctx), f.before)
		})
	}
}

func TestWithoutTheAPIWhatMayBeOldIsLeftAndNamed(t *testing.T) {
	ctx := t.Context()
	f := newFixture(t, false)
	check(f.topology.Bind(ctx, binding("old", "old", "old")))
	f.frame(ctx, frames.Send, "/queue/old")
	f.frame(ctx, frames.Subscribe, "/queue/old")
	must(f.topology.DeclareQueue(ctx, durable("new")))
	const why = " was left, because without --api it cannot be told whether it was there before"
	equal(t, f.undo(ctx), []string{"the binding from old to old by 'old'" + why, "the queue old" + why})
	equal(t, f.contents(ctx), f.before)
}

func TestUndoLogsInAsTheConnectionThatMadeTheChange(t *testing.T) {
	f := newFixture(t, true)
	f.record.Tracker("/", frames.Headers{{Name: "login", Value: "reader"}}).Topology(f.conn)
	writer := f.record.Tracker("/", frames.Headers{{Name: "login", Value: "writer"}}).Topology(f.conn)
	must(writer.DeclareQueue(t.Context(), durable("new")))
	login := f.record.sortedFootprints()[0].Login
	equal(t, []string{login.Get("login"), login.Get("host")}, []string{"writer", "/"})
}

func TestAFailedUndoIsNotARefusal(t *testing.T) {
	f := newFixture(t, true)
	must(f.topology.DeclareQueue(t.Context(), durable("new")))
	refusal := broker.Refuse(broker.AccessRefused, "no")
	_, err := f.record.Undo(t.Context(), func(*Footprint) Site { return site{f, "/", refusal} })
	equal(t, []string{fmt.Sprint(err)}, []string{"what the script made could not be cleaned up: " + refusal.Error()})
	if errors.Is(err, refusal) {
		t.Error("the failure wraps the refusal")
	}
}

func TestAVhostThatWasThereIsKeptThoughItIsDeclaredAgain(t *testing.T) {
	ctx, f := t.Context(), newFixture(t, true)
	must(f.engine.View("/").DeclareVhost(ctx, broker.Vhost{Name: "theirs"}))
	before := f.contents(ctx)
	check(f.admin.DeleteVhost(ctx, "theirs"))
	must(f.admin.DeclareVhost(ctx, broker.Vhost{Name: "theirs"}))
	f.undo(ctx)
	equal(t, f.contents(ctx), before)
}

func TestARescuedMessageIsCopiedOnlyToItsOwnQueue(t *testing.T) {
	ctx := t.Context()
	conn := newFixture(t, false).conn
	last := durable("last")
	last.Arguments = broker.Table{{Name: "x-queue-type", Value: broker.String(broker.Quorum)}, {Name: "x-delivery-limit", Value: broker.Int(0)}}
	must(conn.DeclareQueue(ctx, last))
	headers := broker.Table{{Name: "CC", Value: broker.Array{broker.String("copied")}}}
	confirmed := make(chan error, 1)
	conn.Publish(ctx, &broker.Message{RoutingKey: "last", Properties: broker.Properties{Headers: headers}}, func(o broker.Outcome) { confirmed <- o.Err })
	check(<-confirmed)
	must(conn.DeclareQueue(ctx, durable("copied"))) // It has missed the original, so anything in it is a stray copy.

	seen := broker.QueueInfo{Limits: &broker.Limits{DeliveryLimit: 0}}
	seen.Name = "last"
	if must(readQueue(ctx, conn, seen, func(*broker.Message) bool { return false })) {
		t.Error("another client's message passed for the test's own")
	}
	for queue, want := range map[string]int{"last": 1, "copied": 0} {
		if got := must(conn.CheckQueue(ctx, queue)).Ready; got != want {
			t.Errorf("%s holds %d messages, want %d", queue, got, want)
		}
	}
}
