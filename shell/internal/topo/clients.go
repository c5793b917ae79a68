package topo

import (
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// WithClients adds what watched clients were seen to do. A whole graph needs only their producers.
func WithClients(g, seen event.Graph, partial bool) event.Graph {
	g.Producers = seen.Producers
	if !partial {
		return g
	}
	for _, x := range seen.Exchanges {
		at := slices.IndexFunc(g.Exchanges, func(other event.GraphExchange) bool { return other.Name == x.Name })
		if at < 0 {
			g.Exchanges = append(g.Exchanges, x)
		} else if g.Exchanges[at].ExchangeType == event.UnseenType {
			g.Exchanges[at].ExchangeType = x.ExchangeType
		}
	}
	addQueues(&g, seen.Queues)
	drawn := map[string]bool{}
	bound := map[string]bool{}
	g.Bindings = slices.DeleteFunc(append(g.Bindings, seen.Bindings...), func(b broker.Binding) bool {
		repeat := drawn[b.ID()]
		drawn[b.ID()] = true
		if b.To == broker.KindQueue {
			bound[b.Destination] = true
		}
		return repeat
	})
	for _, q := range g.Queues {
		if !bound[q.Name] {
			g.Bindings = append(g.Bindings, defaultBinding(q.Name))
		}
	}
	addDefaultExchange(&g)
	addUnseenExchanges(&g)
	return g
}

// addQueues adds each queue once, with the consumers of all its mentions.
func addQueues(g *event.Graph, queues []event.GraphQueue) {
	index := map[string]int{}
	for i, q := range g.Queues {
		index[q.Name] = i
	}
	for _, q := range queues {
		if _, drawn := index[q.Name]; !drawn {
			index[q.Name] = len(g.Queues)
			g.Queues = append(g.Queues, event.GraphQueue{Name: q.Name, Consumers: []string{}})
		}
		drawn := &g.Queues[index[q.Name]]
		drawn.Consumers = append(drawn.Consumers, q.Consumers...)
		if q.Unacked.N > 0 {
			drawn.Unacked = broker.Counted(drawn.Unacked.N + q.Unacked.N)
		}
	}
}
