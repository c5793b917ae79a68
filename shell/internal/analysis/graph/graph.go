// Package graph draws a snapshot: its whole graph, a part of that, or the route of one message.
package graph

import (
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// Parts are those of a snapshot that a graph shows.
const Parts = snapshot.Topology | snapshot.Counts | snapshot.Consumers

// Draw returns the graph of a vhost. It leaves out unused built-in exchanges.
func Draw(v *snapshot.Vhost) event.Graph {
	g := assemble(v)
	if v.Partial {
		addUnseenExchanges(&g)
	}
	return g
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

func assemble(v *snapshot.Vhost) event.Graph {
	g := event.Graph{
		Exchanges: []event.GraphExchange{},
		Bindings:  append([]broker.Binding{}, v.Bindings...),
		Queues:    []event.GraphQueue{},
	}
	for _, q := range v.Queues {
		g.Queues = append(g.Queues, graphQueue(v, q))
		if len(v.BindingsTo(broker.KindQueue, q.Name)) == 0 {
			g.Bindings = append(g.Bindings, defaultBinding(q.Name))
		}
	}
	used := usedExchanges(g, v)
	for _, x := range v.Exchanges {
		if x.BuiltIn() && !used[x.Name] {
			continue
		}
		drawn := event.GraphExchange{Name: x.Name, ExchangeType: x.Type}
		if alternate, has := v.AlternateOf(x.Name); has {
			drawn.Alternate = &alternate
		}
		g.Exchanges = append(g.Exchanges, drawn)
	}
	return g
}

// usedExchanges returns the exchanges that have a binding, take dead letters, or are the alternate of a drawn one.
func usedExchanges(g event.Graph, v *snapshot.Vhost) map[string]bool {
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
	for _, x := range v.Exchanges {
		if alternate, has := v.AlternateOf(x.Name); has && (used[x.Name] || !x.BuiltIn()) {
			used[alternate] = true
		}
	}
	return used
}

func graphQueue(v *snapshot.Vhost, q broker.QueueInfo) event.GraphQueue {
	drawn := event.GraphQueue{
		Name:        q.Name,
		QueueType:   q.Type,
		State:       q.State,
		Private:     q.Exclusive,
		Ready:       q.Ready,
		Unacked:     q.Unacked,
		Consumers:   []string{},
		DeadLetters: deadLettersOf(v, q),
		Flow:        q.Flow,
	}
	for _, c := range v.ConsumersOf(q.Name) {
		drawn.Consumers = append(drawn.Consumers, readerName(c))
	}
	if unnamed := q.Consumers.Or(0) - len(drawn.Consumers); unnamed > 0 {
		drawn.Consumers = append(drawn.Consumers, wording.Count(unnamed, "other consumer"))
	}
	return drawn
}

// readerName is a subscription's id or, since AMQP clients' tags are mostly random, the client's name.
func readerName(c broker.ConsumerInfo) string {
	_, isSubscription := adapter.SubscriptionID(c.Tag)
	if isSubscription || c.Connection == "" {
		return consumerName(c)
	}
	return snapshot.ClientName(c.Connection)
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
