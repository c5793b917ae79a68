package link

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// BrokerName is the broker's label or, where that lists several nodes, the node that answered.
func (c *Conn) BrokerName() string {
	if c.remote != nil && strings.Contains(c.Target.Label, ",") {
		return c.remote.Node()
	}
	return c.Target.Label
}

// Row describes the connection for the listing.
func (c *Conn) Row() event.Connection {
	state := "closed"
	if c.IsOpen() && c.blocked != "" {
		state = "blocked: " + c.blocked
	} else if c.IsOpen() {
		state = "open"
	}
	return event.Connection{
		Name:     c.Name,
		Own:      true,
		Current:  c == c.hub.Current,
		Broker:   c.BrokerName(),
		Vhost:    c.Vhost(),
		User:     c.user,
		Protocol: string(c.Target.Protocol),
		State:    state,
	}
}

// IsOwn reports whether a connection that the broker lists is one of this shell's.
func (c *Conn) IsOwn(info broker.ConnectionInfo) bool {
	if !c.Target.Can(target.Live) {
		return info.Peer == ""
	}
	name, ours := strings.CutPrefix(strings.TrimSuffix(info.Name, " (topology)"), c.hub.label)
	return ours && c.hub.Find(name) != nil
}

// Row describes the subscription for the listing, with as much of its queue as can be seen.
func (s *Sub) Row(ctx context.Context) (event.Subscription, error) {
	row := event.Subscription{
		Connection:  s.Conn.Name,
		ID:          s.ID,
		Destination: s.Destination,
		Queue:       s.Queue.Name,
		Bindings:    []broker.Binding{},
		Ack:         string(s.Ack),
		Prefetch:    s.Prefetch,
		Unacked:     s.Unacked(),
		Blocked:     s.Blocked(),
		Cancelled:   s.Cancelled,
		Muted:       s.Muted,
		Full:        s.Full(),
	}
	if !s.Active || s.Queue.Name == "" {
		return row, nil
	}
	vhost, err := s.Conn.Inspect().LoadQueues(ctx, snapshot.Counts|snapshot.Bindings, s.Queue.Name)
	if errors.Is(err, target.ErrNeedsAPI) {
		return row, nil
	}
	if err != nil {
		return row, err
	}
	q := cmp.Or(vhost.Queue(s.Queue.Name), &broker.QueueInfo{})
	row.Ready = q.Ready
	row.Sharing = "shared"
	if q.Exclusive || s.Private() {
		row.Sharing = "private"
	}
	row.Bindings = append(row.Bindings, vhost.BindingsTo(broker.KindQueue, s.Queue.Name)...)
	return row, nil
}

// OutsideClients counts the other programs that are connected to the connection's engine, in any vhost.
func (c *Conn) OutsideClients(ctx context.Context) (count int) {
	engine := c.Target.Engine
	if engine == nil {
		return 0
	}
	vhosts, _ := engine.View("").Vhosts(ctx) // The engine always has them.
	for _, v := range vhosts {
		connections, _ := engine.View(v.Name).Connections(ctx) // One that is gone has none.
		count += len(slices.DeleteFunc(connections, func(info broker.ConnectionInfo) bool { return info.Peer == "" }))
	}
	return count
}
