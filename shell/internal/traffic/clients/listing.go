package clients

import (
	"cmp"
	"maps"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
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

// Producers returns what the clients of a vhost have been seen to publish, those that have left included.
func (m *Monitor) Producers(vhost string) (producers []event.GraphProducer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.listed() {
		if c.vhost != vhost {
			continue
		}
		for _, r := range c.routes.order {
			p := event.GraphProducer{Client: c.name(), Key: r.destination, Count: r.count}
			if exchange, key, err := adapter.AddressOf(r.destination); err == nil && c.dialect.Exchanges {
				p.Exchange, p.Key = exchange, key
			}
			producers = append(producers, p)
		}
	}
	return producers
}

// AddClientsTo adds to a partial snapshot what its open clients have been seen to declare and consume.
func (m *Monitor) AddClientsTo(v *snapshot.Vhost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.listed() {
		if c.vhost != v.Name || c.closed {
			continue
		}
		for _, s := range c.subscriptions {
			if !s.ended {
				v.Consumers = append(v.Consumers, s.asConsumer(c.name()))
			}
		}
		c.made.AddTo(v)
	}
}

// asConsumer describes a subscription of a client as a broker would.
func (s *subscription) asConsumer(client string) broker.ConsumerInfo {
	return broker.ConsumerInfo{
		Queue:      s.queue,
		Connection: client,
		Prefetch:   s.prefetch,
		Unacked:    broker.Counted(s.unacked),
		AutoAck:    s.autoAck,
		Active:     true,
	}
}
