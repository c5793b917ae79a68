package shell

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/link"
)

// checkRoute refuses, before a message has been touched, a DEST that is sure to take none or to lose some.
func (m *mover) checkRoute(ctx context.Context) error {
	if !m.Has("DEST") {
		return nil
	}
	probe := &broker.Message{Exchange: m.exchange, RoutingKey: m.key}
	taps := m.taps()
	admin, err := m.conn.Admin()
	if err != nil {
		if len(taps) > 0 && m.exchange != "" {
			return errors.New("a tap of this shell's could make any DEST look routed; unsubscribe it first, or add --api")
		}
		return nil
	}
	route, err := gateway.Explain(ctx, admin, probe, 0)
	if err != nil || len(route.Unknown) > 0 || byHeaders(route.From) {
		return err
	}
	if m.reached = slices.DeleteFunc(route.Queues, func(q string) bool { return slices.Contains(taps, q) }); len(m.reached) == 0 {
		return explain(link.NoRoute(probe), m.nearestMiss(ctx, probe)...)
	}
	coming := min(m.info.Ready.N, m.Int("count", math.MaxInt))
	for _, name := range m.reached {
		if r := m.roomIn(ctx, name); r.messages < int64(coming) {
			return risk("%s has room for %d, and drops its oldest when full; move fewer than %d with --count, or add --force", name, max(0, r.messages), coming)
		}
	}
	return nil
}

func (m *mover) taps() (queues []string) {
	for _, c := range m.hub.Conns() {
		for _, s := range c.Subs() {
			if s.Tap && s.Active {
				queues = append(queues, s.Queue.Name)
			}
		}
	}
	return queues
}

// byHeaders reports whether a route depends on each message's headers.
func byHeaders(hop *broker.Hop) bool {
	return hop != nil && (hop.Type == broker.Headers || hop.Alternate != nil && byHeaders(hop.Alternate.Next) ||
		slices.ContainsFunc(hop.Matched, func(e broker.Edge) bool { return byHeaders(e.Next) }))
}

// room is what a queue can take before it confirms a message by dropping its oldest.
type room struct{ messages, bytes int64 }

// roomIn finds no end to the room in a queue whose limits cannot be seen.
func (m *mover) roomIn(ctx context.Context, name string) *room {
	if m.rooms[name] != nil {
		return m.rooms[name]
	}
	r := &room{math.MaxInt64, math.MaxInt64}
	m.rooms[name] = r
	view, err := m.conn.View(ctx)
	if err != nil || view.Partial || m.Has("force") || name == m.info.Name {
		return r
	}
	q, err := view.Queue(ctx, name)
	settings := settingsOf(q)
	if overflow, _ := settings.Text("overflow"); err != nil || strings.HasPrefix(overflow, "reject") || q.Type == broker.Stream {
		return r
	}
	if limit, limited := settings.Int("max-length"); limited {
		r.messages = limit - int64(q.Ready.N)
	}
	if limit, limited := settings.Int("max-length-bytes"); limited {
		r.bytes = limit - int64(q.ReadyBytes.N)
	}
	return r
}

// makeRoom counts a copy against each queue that it is to reach, and refuses the first that would not fit.
func (m *mover) makeRoom(ctx context.Context, copied *broker.Message) error {
	queues := m.reached
	if !m.Has("DEST") {
		queues = []string{copied.RoutingKey}
	}
	for _, name := range queues {
		r := m.roomIn(ctx, name)
		if r.messages, r.bytes = r.messages-1, r.bytes-int64(len(copied.Body)); r.messages < 0 || r.bytes < 0 {
			return risk("%s is full, and would drop its oldest for the next message; let it drain, or add --force", name)
		}
	}
	return nil
}

// checkDestination finds the usual mistakes before any message has been touched.
func (m *mover) checkDestination(ctx context.Context) error {
	kind, name := broker.KindExchange, m.exchange
	if name == "" {
		kind, name = broker.KindQueue, m.key
	}
	exists, err := m.amqp.Exists(ctx, kind, name)
	if err == nil && !exists {
		return broker.Refuse(broker.NotFound, "no %s '%s' in vhost '%s'", kind, name, m.conn.Vhost())
	}
	return err
}
