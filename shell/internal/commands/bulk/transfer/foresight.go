package transfer

import (
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/snapshot"
)

// This file is for a move from a queue that counts deliveries, where each message in hand spends one if the move fails.
// A failure is found before a message is taken, if it can be. Otherwise as few as possible are in hand when it comes.

// spendsUnasked reports whether putting a message back would spend a delivery, which the step has no consent for.
func (m *mover) spendsUnasked(ctx context.Context) bool {
	return m.From.mayLimitDeliveries() && m.Wanted == nil && !guard.Allows(ctx, guard.Redelivery)
}

// foresee refuses a move that may not publish, and finds out what else could stop it.
func (m *mover) foresee(ctx context.Context) error {
	if !m.spendsUnasked(ctx) || m.From.exhausted() {
		return nil
	}
	m.singly = m.Edit != nil
	switch {
	case m.ToOrigin:
		return nil
	case m.To == nil:
		m.origins = m.measureOrigins(ctx)
		return m.Sink.checkPermitted(ctx, Address{Key: m.From.Name})
	}
	route, err := m.Sink.findRoute(ctx, m.To.probe())
	if err != nil {
		return err
	}
	m.singly = m.singly || !route.fixed
	return m.Sink.checkPermitted(ctx, *m.To)
}

// checkPermitted refuses an address that the login may not publish to.
func (s *Sink) checkPermitted(ctx context.Context, to Address) error {
	if !s.site.Look.Target.Can(target.Live) {
		return nil
	}
	remote, err := s.site.Look.Connection.Remote(ctx)
	if err != nil {
		return err
	}
	return remote.CheckPublish(ctx, to.Exchange, to.Key)
}

// deadLetterSources returns the queues whose dead letters are seen to reach the source.
func (m Move) deadLetterSources(ctx context.Context) (sources []broker.QueueInfo, _ error) {
	look := m.From.site.Look
	seen, err := look.Load(ctx, snapshot.Queues|snapshot.Counts)
	if err != nil {
		return nil, err
	}
	if err := look.AddDeadLetterRoutes(ctx, seen); err != nil {
		return nil, err
	}
	for _, name := range seen.DeadLetterSources(m.From.Name) {
		sources = append(sources, *seen.Queue(name))
	}
	return sources, nil
}

// measureOrigins returns gauges of the queues that the dead letters are likely to return to, or nil if they cannot all be seen.
func (m *mover) measureOrigins(ctx context.Context) (origins []*gauge) {
	sources, err := m.deadLetterSources(ctx)
	if err != nil {
		return nil
	}
	for _, q := range sources {
		g, err := measure(ctx, m.Sink.site, q, false)
		if err != nil {
			return nil
		}
		origins = append(origins, g)
	}
	return origins
}

// likelyGauges returns the gauges of the origins. The sink's own is the better one, once it has met the queue.
func (m *mover) likelyGauges() []*gauge {
	for i, g := range m.origins {
		if met := m.Sink.gauges[g.name]; met != nil {
			m.origins[i] = met
		}
	}
	return m.origins
}

// room returns how many more messages can be taken at once with no sign that one of them will be turned down.
func (m *mover) room() int {
	size := 2 * m.From.largest // The next may be larger than any so far.
	room := m.Sink.room(size)
	for _, g := range m.likelyGauges() {
		room = min(room, g.roomFor(size))
	}
	if m.singly {
		return min(room, 1)
	}
	return room
}

// checkNotFull stops the move if the next message would be turned down, so that it need not be taken to find that out.
func (m *mover) checkNotFull(ctx context.Context) error {
	if m.To != nil {
		return m.Sink.checkNotFull(ctx, *m.To)
	}
	origins := m.likelyGauges()
	for _, g := range origins {
		if full, err := g.isFull(ctx, m.Sink.site); !full {
			return err
		}
	}
	if len(origins) == 0 {
		return nil
	}
	return fail.Explain(m.Sink.refuseFull(ctx, origins[0]), "if the next message died in another queue, add --allow-redelivery to try it")
}

func (s *Sink) checkNotFull(ctx context.Context, to Address) error {
	route, err := s.findRoute(ctx, to.probe())
	if err != nil || !route.fixed {
		return err
	}
	for _, name := range route.queues {
		g := s.gauges[name]
		if g == nil || slices.Contains(route.possible, name) {
			continue
		}
		full, err := g.isFull(ctx, s.site)
		if full {
			err = s.refuseFull(ctx, g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseFull returns the error that a message for a full queue would meet. It is nil if the step accepts the drop that it causes.
func (s *Sink) refuseFull(ctx context.Context, g *gauge) error {
	if g.limits.Overflow != broker.DropHead {
		return fail.Refuse("Publish nacked", "%s is full, and the next message would be nacked; %s", g.name, letDrain)
	}
	risk := g.riskOf(&broker.Message{})
	if risk == nil || s.acceptsLimits(ctx) {
		return nil
	}
	return s.site.consent(ctx, guard.Effect{Does: "publish the next message to " + g.name, Risks: []guard.Risk{*risk}})
}

// salvage moves the messages that were taken ahead of a failure. It leaves those for an address at which one has stopped,
// since they would overtake that. With ToOrigin it leaves all, since other addresses may lead to the same queues.
// It returns an error only for a loss, since the first failure says the rest.
func (m *mover) salvage(ctx context.Context) error {
	if m.Wanted != nil || m.ToOrigin {
		return nil
	}
	if m.waiting != nil {
		m.stopAt(m.waiting.original)
	}
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if m.From.Sync(ctx) != nil {
		return nil //nolint:nilerr // The originals have gone back with their connection, so copies would be duplicates.
	}
	var batch []pendingCopy
	for m.From.mustFinish() {
		d, _ := m.From.Next(ctx, 1) // It has been taken already.
		to, known := m.addressOf(d)
		if !known || m.stopped[to] {
			continue
		}
		p, err := m.copyTo(ctx, d, to)
		if err != nil || m.Sink.admit(ctx, p.copy) != nil {
			m.stopAt(d)
			continue
		}
		batch = append(batch, *p)
	}
	if len(batch) == 0 {
		return nil
	}
	m.Limit = m.report.Moved + len(batch)
	if loss, dropped := errors.AsType[dropError](m.deliver(ctx, batch)); dropped {
		return loss
	}
	return nil
}

// stopAt notes that a message stays, so that no later one for its address overtakes it.
func (m *mover) stopAt(d *broker.Delivery) {
	to, _ := m.addressOf(d)
	m.stopped[to] = true
}
