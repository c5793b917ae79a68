package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
)

// An explanation shows this many of an exchange's missed bindings, and of the queues reached.
const (
	missesShown = 5
	queuesShown = 20
)

var routeSetUp = []string{"queue declare eu", "bind amq.topic eu orders.eu.*"}

func explainCommands() []*entry {
	return []*entry{{
		Spec: command.Spec{
			Name: "explain", Summary: "Show where a message would go, and why not elsewhere",
			Detail:   "Give an exchange and a routing key, or a destination alone. It publishes nothing. On a live broker it needs --api.",
			Params:   params{required("EXCHANGE|DEST", command.Exchange), optional("KEY", command.Text)},
			Flags:    params{headerFlag("a header of the message; name:=JSON gives a typed one"), toggle("all", "fold no list")},
			Examples: append(routeSetUp, "explain amq.topic orders.us.created", "explain /topic/orders.eu.created"),
		},
		run: runExplain,
	}}
}

func routeExpectation() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "expect route", Summary: "Such a message would reach exactly these queues", Detail: "It publishes nothing. On a live broker it needs --api.",
			Params: params{required("EXCHANGE", command.Exchange), required("KEY", command.Text), remaining("QUEUE", command.Queue)},
			Flags:  params{headerFlag("a header of the message")}, Examples: append(routeSetUp, "expect route amq.topic orders.eu.created eu"),
		},
		run: runExpectRoute,
	}
}

// routing returns the message that a SEND with the step's headers would publish to an exchange, and what can tell its route.
func (in *invocation) routing(exchange, key string) (*broker.Message, broker.Admin, error) {
	r := newRequest(frames.Send, in.Args["header"])
	r.Headers.Set("destination", "/queue/placeholder")
	m, err := gateway.MessageOf(r)
	if err != nil {
		return nil, nil, err
	}
	m.Exchange, m.RoutingKey = exchange, key
	admin, err := in.conn.Admin()
	return m, admin, err
}

// addressOf returns the exchange and key that a DEST stands for. A bare one is a queue.
func addressOf(destination string) (exchange, key string, err error) {
	if !strings.HasPrefix(destination, "/") {
		return "", destination, nil
	}
	m, err := gateway.MessageOf(newRequest(frames.Send, []command.Value{{Name: "destination", Text: destination}}))
	if err != nil {
		return "", "", err
	}
	return m.Exchange, m.RoutingKey, nil
}

func (in *invocation) route(ctx context.Context, exchange, key string, misses int) (event.Explanation, error) {
	m, admin, err := in.routing(exchange, key)
	if err != nil {
		return event.Explanation{}, err
	}
	return explanationOf(ctx, in.conn, admin, m, misses)
}

func runExplain(ctx context.Context, in *invocation) (err error) {
	exchange, key := in.Text("EXCHANGE|DEST"), in.Text("KEY")
	if !in.Has("KEY") && !in.isOnlyExchange(ctx, exchange) {
		if exchange, key, err = addressOf(exchange); err != nil {
			return err
		}
	}
	misses := missesShown
	if in.Has("all") {
		misses = math.MaxInt
	}
	e, err := in.route(ctx, exchange, key, misses)
	if err != nil {
		return err
	}
	in.emit(e)
	if len(e.Queues) == 0 && exchange == "" {
		in.note("%s", in.adviseMissing(ctx, broker.KindQueue, key))
	}
	return nil
}

// isOnlyExchange reports whether a lone word names an exchange and no queue, and so means that exchange with an empty key.
func (in *invocation) isOnlyExchange(ctx context.Context, name string) bool {
	if strings.HasPrefix(name, "/") || in.conn.Names() == nil || !slices.Contains(in.conn.NamesOf(ctx, broker.KindExchange), name) {
		return false
	}
	_, err := in.conn.Names().Queue(ctx, name)
	return err != nil
}

func runExpectRoute(ctx context.Context, in *invocation) error {
	list := func(queues []string) string { return cmp.Or(render.Fold(queues, queuesShown), "no queue") }
	exchange, key, want := in.Text("EXCHANGE"), in.Text("KEY"), slices.Compact(slices.Sorted(slices.Values(in.Texts("QUEUE"))))
	m, admin, err := in.routing(exchange, key)
	if err != nil {
		return err
	}
	// Reasons take a look at every binding, so they are sought only for a failure.
	route, err := gateway.Explain(ctx, admin, m, 0)
	if err != nil {
		return err
	}
	got := slices.Sorted(slices.Values(route.Queues))
	if len(route.Unknown) == 0 && slices.Equal(want, got) {
		return in.passed("it would reach %s", list(got))
	}
	e, err := explanationOf(ctx, in.conn, admin, m, missesShown)
	switch {
	case err != nil:
		return err
	case len(route.Unknown) > 0:
		return explain(fmt.Errorf("the route cannot be known: it passes through %s, whose type cannot be modelled", strings.Join(route.Unknown, ", ")), render.Lines(e)...)
	}
	return &unmet{want: "a route to " + list(want), got: "a route to " + list(got), causes: render.Lines(e)}
}

// explanationOf follows a message to its queues, and on to their consumers.
func explanationOf(ctx context.Context, conn *link.Conn, from broker.Inspector, m *broker.Message, misses int) (e event.Explanation, err error) {
	e.Key, e.Shown = m.RoutingKey, max(queuesShown, misses)
	if e.Route, err = gateway.Explain(ctx, from, m, misses); err != nil || len(e.Queues) == 0 {
		return e, err
	}
	view, err := conn.View(ctx)
	if err != nil {
		return e, err
	}
	consumers, err := view.Consumers(ctx)
	if err != nil {
		return e, err
	}
	byQueue := map[string][]broker.ConsumerInfo{}
	for _, c := range consumers {
		byQueue[c.Queue] = append(byQueue[c.Queue], c)
	}
	for _, name := range e.Queues[:min(len(e.Queues), e.Shown)] {
		info, err := view.Queue(ctx, name)
		if broker.CodeOf(err) == 0 && err != nil {
			return e, err
		}
		e.Arrivals = append(e.Arrivals, arrivalAt(info, byQueue[name], len(m.Body)))
	}
	return e, nil
}
