package graph

import (
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

type vertex struct {
	kind broker.Kind
	name string
}

func exchangeVertex(name string) vertex { return vertex{broker.KindExchange, name} }

func queueVertex(name string) vertex { return vertex{broker.KindQueue, name} }

// deadLetterVertices returns where a queue's dead letters lead: to the queues that they reach if
// those are known, and otherwise to their exchange.
func deadLetterVertices(d *event.DeadLetters) []vertex {
	if d == nil {
		return nil
	}
	if queue, direct := d.Queue(); direct {
		return []vertex{queueVertex(queue)}
	}
	if d.Route == nil {
		return []vertex{exchangeVertex(d.Exchange)}
	}
	var queues []vertex
	for _, name := range d.Route.Queues {
		queues = append(queues, queueVertex(name))
	}
	return queues
}

func keepsDeadLetters(q event.GraphQueue, downstream, upstream map[vertex]bool) bool {
	leadsToChosen := func(v vertex) bool { return upstream[v] }
	return downstream[queueVertex(q.Name)] || slices.ContainsFunc(deadLetterVertices(q.DeadLetters), leadsToChosen)
}

// deadLetterRoutes returns the bindings, by ID, and the exchanges on the known routes of the dead letters
// that are kept.
func deadLetterRoutes(g event.Graph, downstream map[vertex]bool) (bindings, exchanges map[string]bool) {
	bindings, exchanges = map[string]bool{}, map[string]bool{}
	for _, q := range g.Queues {
		if q.DeadLetters == nil || q.DeadLetters.Route == nil || !downstream[queueVertex(q.Name)] {
			continue
		}
		exchanges[q.DeadLetters.Exchange] = true
		for _, b := range q.DeadLetters.Route.Bindings {
			bindings[b.ID()] = true
			exchanges[b.Source] = true
		}
	}
	return bindings, exchanges
}

// Narrow keeps what has that name or, if nothing does, fits it as a pattern; and all that leads to it or from it.
func Narrow(g event.Graph, name string) event.Graph {
	if name == "" {
		return g
	}
	chosen := verticesNamed(g, func(names ...string) bool { return slices.Contains(names, name) })
	if chosen == nil {
		chosen = verticesNamed(g, NameFilter(name))
	}
	onward, back := links(g)
	downstream := reach(chosen, onward)
	upstream := reach(chosen, back)
	keeps := func(from, to vertex) bool { return downstream[from] || upstream[to] }
	onRoute, routeExchanges := deadLetterRoutes(g, downstream)
	kept := event.Graph{Exchanges: []event.GraphExchange{}, Bindings: []broker.Binding{}, Queues: []event.GraphQueue{}}
	for _, p := range g.Producers {
		if v := producerTarget(p); keeps(v, v) {
			kept.Producers = append(kept.Producers, p)
		}
	}
	for _, x := range g.Exchanges {
		if v := exchangeVertex(x.Name); keeps(v, v) || routeExchanges[x.Name] {
			if x.Alternate != nil && !keeps(v, exchangeVertex(*x.Alternate)) {
				x.Alternate = nil
			}
			kept.Exchanges = append(kept.Exchanges, x)
		}
	}
	for _, b := range g.Bindings {
		carriesDeadLetters := routeExchanges[b.Source] && onRoute[b.ID()]
		if carriesDeadLetters || keeps(exchangeVertex(b.Source), vertex{b.To, b.Destination}) {
			kept.Bindings = append(kept.Bindings, b)
		}
	}
	for _, q := range g.Queues {
		if v := queueVertex(q.Name); keeps(v, v) {
			if q.DeadLetters != nil && !keepsDeadLetters(q, downstream, upstream) {
				q.DeadLetters = nil
			}
			kept.Queues = append(kept.Queues, q)
		}
	}
	return kept
}

func producerTarget(p event.GraphProducer) vertex {
	if p.Exchange == "" {
		return queueVertex(p.Key)
	}
	return exchangeVertex(p.Exchange)
}

func verticesNamed(g event.Graph, wanted func(names ...string) bool) (found []vertex) {
	for _, p := range g.Producers {
		if wanted(p.Client) {
			found = append(found, producerTarget(p))
		}
	}
	for _, x := range g.Exchanges {
		if wanted(x.Name) {
			found = append(found, exchangeVertex(x.Name))
		}
	}
	for _, q := range g.Queues {
		if wanted(q.Name) || wanted(q.Consumers...) {
			found = append(found, queueVertex(q.Name))
		}
	}
	return found
}

// links returns the ways that a message can go from each vertex, and the same reversed.
func links(g event.Graph) (onward, back map[vertex][]vertex) {
	onward, back = map[vertex][]vertex{}, map[vertex][]vertex{}
	add := func(from, to vertex) {
		onward[from] = append(onward[from], to)
		back[to] = append(back[to], from)
	}
	for _, x := range g.Exchanges {
		if x.Alternate != nil {
			add(exchangeVertex(x.Name), exchangeVertex(*x.Alternate))
		}
	}
	for _, b := range g.Bindings {
		add(exchangeVertex(b.Source), vertex{b.To, b.Destination})
	}
	for _, q := range g.Queues {
		for _, to := range deadLetterVertices(q.DeadLetters) {
			add(queueVertex(q.Name), to)
		}
	}
	return onward, back
}

// reach returns the given vertices, and all that the links lead to from them.
func reach(from []vertex, by map[vertex][]vertex) map[vertex]bool {
	reached := map[vertex]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		if v := pending[0]; !reached[v] {
			reached[v] = true
			pending = append(pending, by[v]...)
		}
	}
	return reached
}
