package engine

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// This file describes the engine in the terms of the management API.

// NodeName is the name of the engine's one node, and of its cluster until that is given another.
const NodeName = "stompsh@localhost"

// Product returns the name of the broker that the engine imitates.
func (e *Engine) Product() string { return e.flavor.product }

// VhostReport describes the vhost.
func (w View) VhostReport() (mgmt.VhostReport, error) {
	return withVhost(w, func(v *vhost) (mgmt.VhostReport, error) {
		settings := mgmt.VhostMetadata{
			Description:      v.description,
			Tags:             v.tags,
			DefaultQueueType: cmp.Or(v.defaultType, broker.Classic),
		}
		r := mgmt.VhostReport{
			Name:          v.name,
			VhostMetadata: settings,
			Metadata:      settings,
			ClusterState:  map[string]string{NodeName: "running"},
			Stats:         v.meters.report(v.engine.clock.now),
		}
		r.Stats.DropUnroutable = v.unrouted.report(v.engine.clock.now)
		r.Objects = mgmt.ObjectTotals{Exchanges: len(v.exchanges), Queues: len(v.queues)}
		for _, q := range v.queues {
			r.Add(q.totals())
			r.Objects.Consumers += len(q.consumers.all)
		}
		for _, c := range v.connections() {
			r.Objects.Connections++
			r.Objects.Channels += len(c.channels)
		}
		return r, nil
	})
}

// VhostNames lists all vhosts.
func (e *Engine) VhostNames() []string { return e.VhostsOf(Identity{Unrestricted: true}) }

// QueueNames lists the vhost's queues in order.
func (w View) QueueNames() ([]string, error) {
	return withVhost(w, func(v *vhost) ([]string, error) { return slices.Sorted(maps.Keys(v.queues)), nil })
}

// QueueReport describes a queue, and if asked its consumers too.
func (w View) QueueReport(name string, withConsumers bool) (mgmt.QueueReport, error) {
	return withVhost(w, func(v *vhost) (mgmt.QueueReport, error) {
		q, err := v.queue(name)
		if err != nil {
			return mgmt.QueueReport{}, err
		}
		r := q.describeForAPI()
		r.Time = time.Duration(q.clock().now).Milliseconds()
		if withConsumers {
			r.Readers = mapSlice(sortedValues(q.consumers.all), (*consumer).report)
		}
		return r, nil
	})
}

func (q *queue) totals() mgmt.Totals {
	ready, _ := q.depth()
	if q.isStream() {
		return mgmt.Totals{Messages: ready, Ready: ready}
	}
	return mgmt.Totals{Messages: q.backlog().Messages + q.unacked, Ready: ready, Unacked: q.unacked}
}

func (q *queue) describeForAPI() mgmt.QueueReport {
	v := q.vhost
	_, readyBytes := q.depth()
	r := mgmt.QueueReport{
		Name:         q.Name,
		Vhost:        v.name,
		Node:         NodeName,
		Type:         q.kind,
		State:        q.state,
		Durable:      q.Durable,
		AutoDelete:   q.AutoDelete,
		Exclusive:    q.Exclusive,
		Arguments:    q.Arguments.With("x-queue-type", broker.String(q.declaredType)),
		Totals:       q.totals(),
		Bytes:        readyBytes + q.unackedBytes,
		ReadyBytes:   readyBytes,
		UnackedBytes: q.unackedBytes,
		Consumers:    len(q.consumers.all),
		Stats:        q.meters.report(q.clock().now),
	}
	if p := v.policies.forQueue(v.engine.flavor, q.Name, q.kind, false); p != nil {
		r.Policy = p.Name
	}
	if p := v.policies.forQueue(v.engine.flavor, q.Name, q.kind, true); p != nil {
		r.OperatorPolicy = p.Name
	}
	for _, s := range v.engine.flavor.settings(broker.Queue{Name: q.Name}, q.kind, v.policies) {
		if s.Source != "default" {
			r.Definition = r.Definition.With(s.Name, s.Value)
		}
	}
	if q.kind == broker.Quorum {
		r.DeadLetters = new(q.heldDepth().Messages)
		r.Delayed = len(q.retries)
	}
	if q.kind == broker.Classic && q.ready.length > 0 {
		r.HeadTimestamp = q.ready.first().message.Timestamp
	}
	return r
}

// ExchangeReports describes the vhost's exchanges.
func (w View) ExchangeReports() ([]mgmt.ExchangeReport, error) {
	return withVhost(w, func(v *vhost) ([]mgmt.ExchangeReport, error) {
		return mapSlice(sortedValues(v.exchanges), v.describeExchange), nil
	})
}

// ExchangeReport describes one exchange.
func (w View) ExchangeReport(name string) (mgmt.ExchangeReport, error) {
	return withVhost(w, func(v *vhost) (mgmt.ExchangeReport, error) {
		x, err := v.exchange(name)
		if err != nil {
			return mgmt.ExchangeReport{}, err
		}
		return v.describeExchange(x), nil
	})
}

func (v *vhost) describeExchange(x *exchange) mgmt.ExchangeReport {
	r := mgmt.ExchangeReport{Exchange: x.Exchange, Vhost: v.name}
	if p := v.policies.forExchange(x.Name); p != nil {
		r.Policy = p.Name
	}
	return r
}

// ConnectionReports describes the vhost's connections.
func (w View) ConnectionReports() ([]mgmt.ConnectionReport, error) {
	return withVhost(w, func(v *vhost) ([]mgmt.ConnectionReport, error) {
		return mapSlice(v.connections(), func(c *Conn) mgmt.ConnectionReport {
			return mgmt.ConnectionReport{
				Peer:        c.peer(),
				Owner:       c.owner(),
				Handshake:   c.handshake,
				Protocol:    c.info.Protocol,
				State:       cmp.Or(c.blockedState(), "running"),
				Channels:    len(c.channels),
				ConnectedAt: time.Duration(c.opened).Milliseconds(),
				Address:     c.info.Peer,
			}
		}), nil
	})
}

func (c *Conn) owner() mgmt.Owner {
	return mgmt.Owner{User: c.info.User, Vhost: c.vhost.name, Node: NodeName}
}

func (c *Conn) peer() mgmt.Peer {
	address, err := netip.ParseAddrPort(c.info.Peer)
	if err != nil {
		return mgmt.Peer{Name: c.info.Name} // It is in this process.
	}
	local := net.JoinHostPort(c.handshake.Host, strconv.Itoa(c.handshake.Port))
	return mgmt.Peer{
		Name:     c.info.Peer + " -> " + local,
		PeerHost: address.Addr().String(),
		PeerPort: int(address.Port()),
	}
}

// ChannelReports describes the vhost's channels, with their consumers.
func (w View) ChannelReports() ([]mgmt.ChannelReport, error) {
	return withVhost(w, func(v *vhost) (all []mgmt.ChannelReport, _ error) {
		for _, c := range v.connections() {
			all = append(all, mapSlice(sortedValues(c.channels), (*Channel).report)...)
		}
		return all, nil
	})
}

func (ch *Channel) name() string {
	return fmt.Sprintf("%s (%d)", ch.conn.peer().Name, ch.settings.Number)
}

func (ch *Channel) report() mgmt.ChannelReport {
	r := mgmt.ChannelReport{
		Name:            ch.name(),
		Owner:           ch.conn.owner(),
		ChannelSettings: ch.settings,
		Connection:      ch.conn.peer(),
		State:           "running",
		Consumers:       len(ch.consumers),
		Unacked:         ch.unacked.count,
		Readers:         []mgmt.ConsumerReport{},
		Stats: mgmt.PublishCounter{
			Published: ch.publishes.total,
			Rate:      mgmt.Rate{Rate: ch.publishes.rate(ch.conn.vhost.engine.clock.now)},
		},
	}
	for _, c := range sortedValues(ch.consumers) {
		if c.queue != nil {
			r.Readers = append(r.Readers, c.report())
		}
	}
	return r
}

func (c *consumer) report() mgmt.ConsumerReport {
	conn := c.channel.conn
	channel := mgmt.ChannelDetails{
		Peer:   conn.peer(),
		Number: c.channel.settings.Number,
		User:   conn.info.User,
		Node:   NodeName,
	}
	channel.Connection = channel.Name
	channel.Name = c.channel.name()
	r := mgmt.ConsumerReport{
		Queue:       mgmt.QueueInVhost{Name: c.queue.Name, Vhost: conn.vhost.name},
		Tag:         c.Tag,
		Prefetch:    c.Prefetch,
		Credit:      c.credit(),
		AckRequired: !c.autoAck,
		Exclusive:   c.Exclusive,
		Active:      c.queue.consumers.isActive(c),
		Status:      "up",
		Arguments:   c.Arguments,
		Channel:     channel,
	}
	switch {
	case !r.Active:
		r.Status = "waiting"
	case c.queue.consumers.singleActive:
		r.Status = "single_active"
	}
	return r
}

// Describe records what a client has chosen for the channel.
func (ch *Channel) Describe(settings mgmt.ChannelSettings) {
	_ = ch.do(func() error { // A closed channel is no longer listed.
		ch.settings = settings
		return nil
	})
}
