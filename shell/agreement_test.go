package shell_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/analysis/lint"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/shelltest"
	"stompsh/shell/internal/snapshot"

	"pgregory.net/rapid"
)

func drawOne[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// drawSetting adds one of some values to a table, or now and then none.
func drawSetting(t *rapid.T, to *broker.Table, name string, values ...broker.Value) {
	if value := drawOne(t, name, append([]broker.Value{nil}, values...)...); value != nil {
		*to = to.With(name, value)
	}
}

func texts(all ...string) (values []broker.Value) {
	for _, text := range all {
		values = append(values, broker.String(text))
	}
	return values
}

var (
	drawnExchanges = []string{"x1", "x2", "x3", "x4"}
	drawnQueues    = []string{"q1", "q2", "q3", "q4"}
	drawnKeys      = []string{"a", "b", "a.b", "q1"}
)

func drawExchange(t *rapid.T, name string, rules broker.Release) broker.Exchange {
	plain := []broker.ExchangeType{broker.Direct, broker.Topic, broker.Fanout, broker.Headers}
	others := []broker.ExchangeType{"x-consistent-hash", "x-random", "x-local-random", "x-modulus-hash"}
	if rules.LavinMQ {
		others = []broker.ExchangeType{"x-consistent-hash", "x-delayed-message"}
	}
	x := broker.Exchange{Name: name, Durable: true, Type: drawOne(t, "type", slices.Concat(plain, plain, others)...)}
	if x.Type == "x-delayed-message" {
		x.Arguments = x.Arguments.With("x-delayed-type", broker.String(broker.Topic))
	}
	if argument := drawOne(t, "argument", "", "alternate-exchange", "x-alternate-exchange"); argument != "" {
		drawSetting(t, &x.Arguments, argument, texts("x3", "x4", "missing")...)
	}
	return x
}

func drawQueue(t *rapid.T, name string) broker.Queue {
	kind := drawOne(t, "queue type", "classic", "quorum", "quorum", "stream")
	q := broker.Queue{Name: name, Durable: true, Arguments: broker.Table{{Name: "x-queue-type", Value: broker.String(kind)}}}
	drawSetting(t, &q.Arguments, "x-max-length-bytes", broker.Int(2_000_000))
	if kind == "stream" {
		return q
	}
	drawSetting(t, &q.Arguments, "x-max-length", broker.Int(2000))
	drawSetting(t, &q.Arguments, "x-overflow", texts("drop-head", "reject-publish")...)
	drawSetting(t, &q.Arguments, "x-dead-letter-exchange", texts("x1", "x2", "", "missing")...)
	if q.Arguments.Get("x-dead-letter-exchange") != nil {
		drawSetting(t, &q.Arguments, "x-dead-letter-routing-key", texts(drawnKeys...)...)
	}
	if kind == "quorum" {
		drawSetting(t, &q.Arguments, "x-delivery-limit", broker.Int(7))
		drawSetting(t, &q.Arguments, "x-dead-letter-strategy", texts("at-least-once")...)
	}
	return q
}

// drawPolicies gives each its own priority, since a broker may break a tie either way.
func drawPolicies(t *rapid.T, rules broker.Release) (all []broker.Policy) {
	for priority := range rapid.IntRange(0, 4).Draw(t, "policies") {
		p := broker.Policy{
			Name:     fmt.Sprint("p", priority),
			Priority: priority,
			Operator: drawOne(t, "operator", false, false, true),
			Pattern:  drawOne(t, "pattern", "^q", "^[qx]", "[12]$", "^(?!amq|q1)..$"),
			ApplyTo:  drawOne(t, "apply-to", "queues", "classic_queues", "quorum_queues", "streams"),
		}
		drawSetting(t, &p.Definition, "max-length", broker.Int(1000), broker.Int(3000))
		if !p.Operator || !rules.LavinMQ {
			drawSetting(t, &p.Definition, "delivery-limit", broker.Int(5), broker.Int(30))
		}
		if !p.Operator {
			p.ApplyTo = drawOne(t, "or", p.ApplyTo, "all", "exchanges")
			drawSetting(t, &p.Definition, "alternate-exchange", texts("x4")...)
			drawSetting(t, &p.Definition, "dead-letter-exchange", texts("x2")...)
			drawSetting(t, &p.Definition, "dead-letter-routing-key", texts("b")...)
		}
		if len(p.Definition) == 0 {
			p.Definition = p.Definition.With("max-length-bytes", broker.Int(1_000_000))
		}
		all = append(all, p)
	}
	return all
}

func drawVhost(t *rapid.T, rules broker.Release) *broker.Definitions {
	d := &broker.Definitions{Policies: drawPolicies(t, rules)}
	for _, name := range drawnExchanges {
		d.Exchanges = append(d.Exchanges, drawExchange(t, name, rules))
	}
	for _, name := range drawnQueues {
		d.Queues = append(d.Queues, drawQueue(t, name))
	}
	for range rapid.IntRange(1, 9).Draw(t, "bindings") {
		source := drawOne(t, "source", d.Exchanges...)
		b := broker.Binding{Source: source.Name, To: broker.KindQueue, Key: drawOne(t, "key", "a", "b", "a.*", "#")}
		b.Destination = drawOne(t, "destination", slices.Concat(drawnQueues, drawnQueues, drawnExchanges)...)
		switch source.Type {
		case broker.Headers:
			drawSetting(t, &b.Arguments, "h", texts("1", "2")...)
		case "x-consistent-hash":
			b.Key = "1"
		case "x-local-random":
			b.Key = ""
			b.Destination = drawOne(t, "queue", drawnQueues...)
		}
		if slices.Contains(drawnExchanges, b.Destination) {
			b.To = broker.KindExchange
		}
		d.Bindings = append(d.Bindings, b)
	}
	return d
}

// exportedVhost returns the snapshot that is worked out from a vhost's exported file.
func exportedVhost(ctx context.Context, t rapid.TB, from broker.Admin, rules broker.Release) *snapshot.Vhost {
	text := shelltest.OrFatal(definitions.Format(shelltest.OrFatal(from.Export(ctx, false))(t)))(t)
	return snapshot.FromFile(rules, shelltest.OrFatal(definitions.ParseContents(text))(t), "/").Vhosts[0]
}

// testbed is an engine with a random topology, and the three ways to see it.
type testbed struct {
	*rapid.T
	vhost broker.Manager
	conn  broker.Conn
	// looks are the engine itself, and its listeners. views has their snapshots, and that of the exported file.
	looks map[string]inspect.Vhost
	views map[string]*snapshot.Vhost
}

func newTestbed(t *rapid.T, name string) *testbed {
	own := shelltest.OrFatal(target.New(shelltest.OrFatal(target.ParseAddress(name))(t), gateway.EngineOptions{StopClock: true}))(t)
	t.Cleanup(func() { _ = own.Close() })
	rules := own.Engine.Release()
	b := &testbed{T: t, vhost: own.Engine.View("/")}
	if remarks, err := b.vhost.Import(t.Context(), []*broker.Definitions{drawVhost(t, rules)}); err != nil {
		t.Fatal(err, remarks)
	}
	server := shelltest.OrFatal(gateway.Serve(own.Engine, gateway.ServeOptions{AMQP: "127.0.0.1:0", HTTP: "127.0.0.1:0"}))(t)
	t.Cleanup(func() { _ = server.Close() })
	address := shelltest.OrFatal(target.ParseAddress(server.AMQPURL()))(t)
	address.API = server.HTTPURL()
	served := shelltest.OrFatal(target.New(address, gateway.EngineOptions{}))(t)
	t.Cleanup(func() { _ = served.Close() })

	b.conn = shelltest.OrFatal(own.Engine.Connect(t.Context(), broker.Login{Vhost: "/"}, nil))(t)
	b.looks = map[string]inspect.Vhost{"engine": {Name: "/", Target: own}, "served": {Name: "/", Target: served}}
	b.views = map[string]*snapshot.Vhost{"file": exportedVhost(t.Context(), t, b.vhost, rules)}
	for way, look := range b.looks {
		b.views[way] = shelltest.OrFatal(look.Load(t.Context(), snapshot.Topology))(t)
	}
	return b
}

func (b *testbed) depths() map[string]broker.Count {
	depths := map[string]broker.Count{}
	for _, q := range shelltest.OrFatal(b.vhost.Queues(b.Context()))(b) {
		depths[q.Name] = q.Ready
	}
	return depths
}

// arrivals returns the queues that really get a message from an action.
func (b *testbed) arrivals(action func()) (queues []string) {
	before := b.depths()
	action()
	for name, depth := range b.depths() {
		if depth != before[name] {
			queues = append(queues, name)
		}
	}
	slices.Sort(queues)
	return queues
}

func (b *testbed) publish(m broker.Message) []string {
	for _, name := range drawnQueues {
		_, _ = b.conn.PurgeQueue(b.Context(), name) // A stream refuses.
	}
	return b.arrivals(func() {
		confirmed := make(chan error, 1)
		b.conn.Publish(b.Context(), &m, func(o broker.Outcome) { confirmed <- o.Err })
		shelltest.NoError(b, <-confirmed)
	})
}

// reject rejects the message at the head of a queue.
func (b *testbed) reject(queue string) (arrivals []string) {
	fetcher := shelltest.OrFatal(b.conn.Fetch(b.Context(), queue))(b)
	defer func() { shelltest.NoError(b, fetcher.Close(b.Context())) }()
	delivery := shelltest.OrFatal(fetcher.Next(b.Context()))(b)
	return b.arrivals(func() {
		shelltest.NoError(b, fetcher.Settle(delivery.Tag, false, broker.Reject))
		shelltest.NoError(b, fetcher.Sync(b.Context()))
	})
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// wantRoute allows doubt only where the route names an exchange that it cannot follow.
func (b *testbed) wantRoute(what string, route broker.Route, arrivals []string) {
	if !isSubset(route.Queues, arrivals) || len(route.Unknown) == 0 && !isSubset(arrivals, route.Queues) {
		b.Fatalf("%s: the route leads to %v, and the message reached %v", what, route.Queues, arrivals)
	}
}

// drawnFrom returns the queues to which a graph's arrows lead from an exchange.
func drawnFrom(g event.Graph, exchange string) (queues []string) {
	reached := []string{exchange}
	for i := 0; i < len(reached); i++ {
		var next []string
		for _, x := range g.Exchanges {
			if x.Name == reached[i] && x.Alternate != nil {
				next = append(next, *x.Alternate)
			}
		}
		for _, b := range g.Bindings {
			if b.Source == reached[i] && b.To == broker.KindQueue {
				queues = append(queues, b.Destination)
			} else if b.Source == reached[i] {
				next = append(next, b.Destination)
			}
		}
		reached = append(reached, slices.DeleteFunc(next, func(name string) bool { return slices.Contains(reached, name) })...)
	}
	return queues
}

func (b *testbed) checkPublish(m broker.Message) {
	routes := map[string]broker.Route{"file": shelltest.OrFatal(b.views["file"].Explain(&m, 0))(b)}
	for way, look := range b.looks {
		routes[way] = shelltest.OrFatal(graph.Explain(b.Context(), look, &m, 0))(b).Route
	}
	arrivals := b.publish(m)
	for way, v := range b.views {
		b.wantRoute("explain, by the "+way, routes[way], arrivals)
		if drawn := drawnFrom(graph.Draw(v), m.Exchange); !isSubset(arrivals, drawn) {
			b.Fatalf("graph, by the %s: %s leads to %v, and the message reached %v", way, m.Exchange, drawn, arrivals)
		}
	}
}

// predictDeadLetter follows a message with a queue's own name for its key, from where the graph says that the queue's dead letters go.
func (b *testbed) predictDeadLetter(v *snapshot.Vhost, queue string) broker.Route {
	g := graph.Draw(v)
	drawn := g.Queues[slices.IndexFunc(g.Queues, func(q event.GraphQueue) bool { return q.Name == queue })].DeadLetters
	if drawn == nil {
		return broker.Route{}
	}
	letter := &broker.Message{Exchange: drawn.Exchange, RoutingKey: queue}
	if drawn.Key != nil {
		letter.RoutingKey = *drawn.Key
	}
	return shelltest.OrFatal(v.Route(letter))(b)
}

func (b *testbed) checkDeadLetter(queue string) {
	b.publish(broker.Message{RoutingKey: queue})
	// The engine foretells a random exchange's pick only for the very next message.
	routes := map[string]broker.Route{}
	for way, v := range b.views {
		routes[way] = b.predictDeadLetter(v, queue)
	}
	arrivals := b.reject(queue)
	for way, v := range b.views {
		route := routes[way]
		b.wantRoute("the dead letters of "+queue+", by the "+way, route, arrivals)

		// Without a key of their own, lint judges dead letters by the queue's bindings, which this message did not come by.
		limits := v.Queue(queue).Limits
		if limits.DeadLetterExchange == nil || limits.DeadLetterKey == nil && len(v.BindingsTo(broker.KindQueue, queue)) > 0 {
			continue
		}
		saysUnrouted := slices.ContainsFunc(shelltest.OrFatal(lint.Vhost(b.Context(), v, lint.Options{}))(b), func(f event.Finding) bool {
			codes := []finding.Code{finding.MissingDeadLetterExchange, finding.DeadLettersDropped, finding.DeadLettersStuck}
			return f.Subject == "queue "+queue && slices.Contains(codes, f.Code)
		})
		if saysUnrouted && len(arrivals) > 0 || !saysUnrouted && len(arrivals) == 0 && route.DecidedByKey() {
			b.Fatalf("lint, by the %s: unrouted is %t, and the dead letter of %s reached %v", way, saysUnrouted, queue, arrivals)
		}
	}
}

// checkDiff wants no difference between the views, and true examples of what the loss of a binding changes.
func (b *testbed) checkDiff() {
	for way, v := range b.views {
		var report diff.Report
		shelltest.NoError(b, report.Add(b.Context(), b.views["engine"], v))
		if len(report.Differences)+len(report.Routes) > 0 {
			b.Fatalf("diff, of the engine and the %s: %+v", way, report)
		}
	}
	before := b.views["served"]
	gone := drawOne(b.T, "unbound", before.Bindings...)
	shelltest.NoError(b, b.conn.Unbind(b.Context(), gone))
	var report diff.Report
	shelltest.NoError(b, report.Add(b.Context(), before, exportedVhost(b.Context(), b, b.vhost, before.Broker.Rules)))
	if len(report.Differences) != 1 {
		b.Fatalf("diff, after an unbind: %+v", report.Differences)
	}
	checkExamples := func(unbound bool) {
		for _, c := range report.Routes {
			arrivals := b.publish(broker.Message{Exchange: c.Exchange, RoutingKey: c.Key, Properties: broker.Properties{Headers: c.Headers}})
			if slices.Contains(arrivals, c.Queue) != (c.Reaches == unbound) {
				b.Fatalf("diff says %+v, and with unbound=%t the message reached %v", c, unbound, arrivals)
			}
		}
	}
	checkExamples(true)
	shelltest.NoError(b, b.conn.Bind(b.Context(), gone))
	checkExamples(false)
}

func TestDeliveryExplainGraphLintAndDiffAgree(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"embedded", "embedded:4.3", "embedded:lavinmq"} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			b := newTestbed(t, name)
			for _, exchange := range drawnExchanges {
				m := broker.Message{Exchange: exchange, RoutingKey: drawOne(t, "routing key", drawnKeys...)}
				drawSetting(t, &m.Headers, "h", texts("1", "2")...)
				b.checkPublish(m)
			}
			for _, q := range b.views["engine"].Queues {
				if q.Type != broker.Stream {
					b.checkDeadLetter(q.Name)
				}
			}
			b.checkDiff()
		}))
	}
}

func TestAServedLavinMQHasOneAlternateForGraphExplainAndTheGuard(t *testing.T) {
	t.Parallel()
	engine := shelltest.OrFatal(gateway.NewEngine(gateway.EngineOptions{LavinMQ: true}))(t)
	defer func() { _ = engine.Close() }()
	server := shelltest.OrFatal(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0", HTTP: "127.0.0.1:0"}))(t)
	defer func() { _ = server.Close() }()
	args := []string{"-b", server.AMQPURL(), "--api", server.HTTPURL()}
	shelltest.Run("exchange declare spare fanout\nqueue declare lost\nbind spare lost\nexchange declare orders topic x-alternate-exchange=spare", args...).Want(t, 0)

	shelltest.Run("explain orders eu.new", args...).Want(t, 0, "spare", "lost")
	graph := shelltest.Run("graph", append(args, "-o", "json")...).Want(t, 0).Text
	if !strings.Contains(graph, `"alternate":"spare"`) {
		t.Errorf("the graph is %s", graph)
	}
	shelltest.Run("subscribe /exchange/orders/eu.new", append(args, "--read-only")...).Want(t, 3, "divert messages from spare")
}
