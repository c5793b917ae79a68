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
	queues := slices.DeleteFunc(route.Queues, func(q string) bool { return slices.Contains(taps, q) })
	if len(queues) == 0 {
		return explain(link.NoRoute(probe), m.nearestMiss(ctx, probe)...)
	}
	return m.checkRoom(ctx, queues)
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

// checkRoom refuses to overfill a queue that would confirm each message, and drop its oldest.
func (m *mover) checkRoom(ctx context.Context, queues []string) error {
	view, err := m.conn.View(ctx)
	if err != nil {
		return err
	}
	for _, name := range queues[:min(len(queues), queuesShown)] {
		var q broker.QueueInfo
		if q, err = view.Queue(ctx, name); err != nil || m.Has("force") || name == m.info.Name {
			continue
		}
		settings := settingsOf(q)
		limit, limited := settings.Int("max-length")
		overflow, _ := settings.Text("overflow")
		if coming := min(m.info.Ready.N, m.Int("count", math.MaxInt)); limited && !strings.HasPrefix(overflow, "reject") && int64(q.Ready.N+coming) > limit {
			return risk("%s holds %d of at most %d, and drops its oldest when full; move fewer than %d with --count, or add --force", name, q.Ready.N, limit, coming)
		}
	}
	return err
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
