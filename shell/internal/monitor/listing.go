package monitor

import (
	"cmp"
	"maps"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// listed returns the clients that have logged in, oldest first. The caller holds the lock.
func (m *Monitor) listed() []*client {
	all := slices.AppendSeq(slices.Clone(m.gone), maps.Values(m.open))
	all = slices.DeleteFunc(all, func(c *client) bool { return !c.greeted })
	slices.SortFunc(all, func(a, b *client) int { return cmp.Compare(a.serial, b.serial) })
	return all
}

// Clients describes the open clients, and the last few that have left.
func (m *Monitor) Clients() []event.Client {
	m.mu.Lock()
	defer m.mu.Unlock()
	var rows []event.Client
	for _, c := range m.listed() {
		rows = append(rows, c.row())
	}
	return rows
}

func (c *client) row() event.Client {
	row := event.Client{
		Name:          c.name(),
		Peer:          c.peer,
		Protocol:      string(c.protocol),
		Vhost:         c.vhost,
		Open:          !c.closed,
		Subscriptions: []event.ClientSubscription{},
		Published:     []event.Published{},
	}
	for _, s := range c.subscriptions {
		row.Subscriptions = append(row.Subscriptions, event.ClientSubscription{
			ID:          s.id,
			Destination: s.destination,
			Received:    s.received,
			Unacked:     s.unacked,
			Prefetch:    s.prefetch,
			AutoAck:     s.autoAck,
		})
	}
	for _, r := range c.routes.order {
		row.Published = append(row.Published, event.Published{Destination: r.destination, Count: r.count})
	}
	if c.routes.others > 0 {
		row.Published = append(row.Published, event.Published{Count: c.routes.others})
	}
	return row
}

// Graph returns what the clients of a vhost have been seen to declare, consume and publish.
// Of those that have left, it has only what they published.
func (m *Monitor) Graph(vhost string) event.Graph {
	m.mu.Lock()
	defer m.mu.Unlock()
	var g event.Graph
	for _, c := range m.listed() {
		if c.vhost != vhost {
			continue
		}
		c.drawProducer(&g)
		if !c.closed {
			c.drawConsumer(&g)
		}
	}
	return g
}

func (c *client) drawProducer(g *event.Graph) {
	for _, r := range c.routes.order {
		p := event.GraphProducer{Client: c.name(), Key: r.destination, Count: r.count}
		if to := messageTo(r.destination); to != nil && c.dialect.Exchanges {
			p.Exchange, p.Key = to.Exchange, to.RoutingKey
		}
		g.Producers = append(g.Producers, p)
	}
}

func (c *client) drawConsumer(g *event.Graph) {
	t := &c.topology
	for _, name := range slices.Sorted(maps.Keys(t.exchanges)) {
		g.Exchanges = append(g.Exchanges, event.GraphExchange{Name: name, ExchangeType: t.exchanges[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(t.queues)) {
		g.Queues = append(g.Queues, event.GraphQueue{Name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(t.bindings)) {
		g.Bindings = append(g.Bindings, t.bindings[name]...)
	}
	for _, s := range c.subscriptions {
		if !s.ended {
			g.Queues = append(g.Queues, event.GraphQueue{Name: s.queue, Unacked: broker.Counted(s.unacked), Consumers: []string{c.name()}})
		}
	}
}
