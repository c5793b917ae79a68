// Package topo builds pictures of a vhost: its whole graph, a part of that, or the route of one message.
package topo

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/render"
)

// Survey reads a vhost's whole topology, or as much as a partial view shows. It leaves out unused built-in exchanges.
func Survey(ctx context.Context, view inspect.View) (event.Graph, error) {
	s, err := fetchLists(ctx, view)
	if err != nil {
		return event.Graph{}, err
	}
	g := assemble(s, view.Partial)
	routeDeadLetters(ctx, g, s, view.Partial)
	if view.Partial {
		addUnseenExchanges(&g)
	}
	return g, nil
}

func fetchLists(ctx context.Context, view inspect.View) (*surveyed, error) {
	exchanges, err := view.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	queues, err := view.Queues(ctx)
	if err != nil {
		return nil, err
	}
	bindings, err := view.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	consumers, err := view.Consumers(ctx)
	if err != nil {
		return nil, err
	}
	policies, _ := view.Policies(ctx) // Where policies cannot be seen, the arguments are still drawn.
	alternates, _ := gateway.ApplyPolicies(policies, queues, exchanges)
	return &surveyed{
		Inspector: view, exchanges: exchanges, queues: queues, bindings: bindings,
		consumers: consumers, policies: policies, alternates: alternates,
	}, nil
}

// surveyed answers the router's questions from lists that have already been fetched.
type surveyed struct {
	broker.Inspector
	exchanges []broker.Exchange
	policies  []broker.Policy
	bindings  []broker.Binding
	queues    []broker.QueueInfo
	consumers []broker.ConsumerInfo
	// alternates maps an exchange to its alternate, whether an argument or a policy names that.
	alternates map[string]string
	// bySource indexes the bindings. It is built when it is first needed.
	bySource map[string][]broker.Binding
}

func (s *surveyed) Exchanges(context.Context) ([]broker.Exchange, error) { return s.exchanges, nil }

func (s *surveyed) Policies(context.Context) ([]broker.Policy, error) { return s.policies, nil }

func (s *surveyed) BindingsFrom(_ context.Context, exchange string) ([]broker.Binding, error) {
	if s.bySource == nil {
		s.bySource = map[string][]broker.Binding{}
		for _, b := range s.bindings {
			s.bySource[b.Source] = append(s.bySource[b.Source], b)
		}
	}
	return s.bySource[exchange], nil
}

// addUnseenExchanges adds the exchanges that this shell has used or named, but did not declare.
func addUnseenExchanges(g *event.Graph) {
	drawn := map[string]bool{"": true}
	var named []string
	for _, x := range g.Exchanges {
		drawn[x.Name] = true
		if x.Alternate != nil {
			named = append(named, *x.Alternate)
		}
	}
	for _, b := range g.Bindings {
		named = append(named, b.Source)
		if b.To == broker.KindExchange {
			named = append(named, b.Destination)
		}
	}
	for _, q := range g.Queues {
		if q.DeadLetters != nil {
			named = append(named, q.DeadLetters.Exchange)
		}
	}
	for _, name := range named {
		if !drawn[name] {
			drawn[name] = true
			g.Exchanges = append(g.Exchanges, event.GraphExchange{Name: name, ExchangeType: event.UnseenType})
		}
	}
}

// assemble builds the graph. In a partial view, a queue that is not seen is not known to be missing.
func assemble(s *surveyed, partial bool) event.Graph {
	g := event.Graph{
		Exchanges: []event.GraphExchange{},
		Bindings:  append([]broker.Binding{}, s.bindings...),
		Queues:    []event.GraphQueue{},
	}
	exists := map[string]bool{}
	for _, q := range s.queues {
		exists[q.Name] = true
	}
	readers := map[string][]string{}
	for _, c := range s.consumers {
		readers[c.Queue] = append(readers[c.Queue], readerName(c))
	}
	bound := map[string]bool{}
	for _, b := range s.bindings {
		if b.To == broker.KindQueue {
			bound[b.Destination] = true
		}
	}
	for _, q := range s.queues {
		drawn := graphQueue(q, readers[q.Name])
		if d := drawn.DeadLetters; d != nil {
			to, direct := d.Queue()
			d.NoQueue = direct && !exists[to] && !partial
		}
		g.Queues = append(g.Queues, drawn)
		if !bound[q.Name] {
			g.Bindings = append(g.Bindings, defaultBinding(q.Name))
		}
	}
	used := usedExchanges(g, s.alternates)
	for _, x := range s.exchanges {
		if x.BuiltIn() && !used[x.Name] {
			continue
		}
		drawn := event.GraphExchange{Name: x.Name, ExchangeType: x.Type}
		if alternate, has := s.alternates[x.Name]; has {
			drawn.Alternate = &alternate
		}
		g.Exchanges = append(g.Exchanges, drawn)
	}
	return g
}

// usedExchanges returns the exchanges that have a binding, take dead letters, or are the alternate of a drawn one.
func usedExchanges(g event.Graph, alternates map[string]string) map[string]bool {
	used := map[string]bool{}
	for _, b := range g.Bindings {
		used[b.Source] = true
		if b.To != broker.KindQueue {
			used[b.Destination] = true
		}
	}
	for _, q := range g.Queues {
		if q.DeadLetters == nil {
			continue
		}
		if _, direct := q.DeadLetters.Queue(); !direct {
			used[q.DeadLetters.Exchange] = true
		}
	}
	for name, alternate := range alternates {
		if used[name] || !(broker.Exchange{Name: name}).BuiltIn() {
			used[alternate] = true
		}
	}
	return used
}

func graphQueue(q broker.QueueInfo, readers []string) event.GraphQueue {
	drawn := event.GraphQueue{
		Name:      q.Name,
		QueueType: q.Type,
		State:     q.State,
		Private:   q.Exclusive,
		Ready:     q.Ready,
		Unacked:   q.Unacked,
		Consumers: append([]string{}, readers...),
	}
	if unnamed := q.Consumers.N - len(readers); unnamed > 0 {
		drawn.Consumers = append(drawn.Consumers, render.Count(unnamed, "other consumer"))
	}
	if q.Limits != nil && q.Limits.DeadLetterExchange != nil {
		drawn.DeadLetters = &event.DeadLetters{Exchange: *q.Limits.DeadLetterExchange, Key: q.Limits.DeadLetterKey}
	}
	return drawn
}

// readerName is a subscription's id or, since AMQP clients' tags are mostly random, the client's name.
func readerName(c broker.ConsumerInfo) string {
	_, isSubscription := gateway.SubscriptionID(c.Tag)
	if isSubscription || c.Connection == "" {
		return consumerName(c)
	}
	return ClientName(c.Connection)
}

// ClientName drops the broker's end from a connection that RabbitMQ has named by its two addresses.
func ClientName(connection string) string {
	client, _, _ := strings.Cut(connection, " -> ")
	return client
}

func defaultBinding(queue string) broker.Binding {
	return broker.Binding{Destination: queue, To: broker.KindQueue, Key: queue}
}

// WithDefaultBindings draws the default exchange's way to a queue that has others too, if the latest message took it.
func WithDefaultBindings(g event.Graph, latest *broker.Journey) event.Graph {
	if latest == nil || latest.Message.Exchange != "" || latest.DiedIn != "" {
		return g
	}
	for _, queue := range latest.Queues {
		exists := slices.ContainsFunc(g.Queues, func(q event.GraphQueue) bool { return q.Name == queue })
		isDefault := func(b broker.Binding) bool { return b.Source == "" && b.Destination == queue }
		if exists && !slices.ContainsFunc(g.Bindings, isDefault) {
			g.Bindings = append(g.Bindings, defaultBinding(queue))
		}
	}
	addDefaultExchange(&g)
	return g
}

// addDefaultExchange draws the default exchange if a binding needs it.
func addDefaultExchange(g *event.Graph) {
	used := slices.ContainsFunc(g.Bindings, func(b broker.Binding) bool { return b.Source == "" })
	if used && !slices.ContainsFunc(g.Exchanges, func(x event.GraphExchange) bool { return x.Name == "" }) {
		g.Exchanges = append(g.Exchanges, event.GraphExchange{ExchangeType: broker.Direct})
	}
}
