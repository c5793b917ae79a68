package transfer

import (
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/snapshot"
)

// Address is where a message is published to.
type Address struct{ Exchange, Key string }

// Sink publishes messages only where they will be kept. A broker confirms a message even when it
// drops another to make room for it, so the sink follows each message's route to its queues, and
// keeps count of their depths.
type Sink struct {
	site   Site
	waiver Waiver
	// origin is the queue that the messages are taken from, if it is in the same vhost.
	origin *Source
	// snapshots holds the topology behind each exchange that has been used.
	snapshots map[string]*snapshot.Vhost
	// routes holds the queues behind each address whose route does not depend on headers.
	routes map[Address][]string
	gauges map[string]*gauge
	// active holds the gauges of the batch in progress.
	active []*gauge
	// uncertain holds the queues behind an exchange whose type cannot be modelled.
	uncertain map[string]bool
	noted     map[string]bool
}

// maxRoutes bounds the memory of routes. Forgetting one costs only finding it again.
const maxRoutes = 10_000

// Waiver says which losses at the destination the user has accepted.
type Waiver struct {
	// SeenLimits publishes even where a limit that can be seen drops messages.
	SeenLimits bool
	// FallingDepth goes on even when a queue's depth shows a drop.
	FallingDepth bool
	// Flag is what a refusal tells the user to add.
	Flag string
}

// NewSink returns a sink. origin may be nil.
func NewSink(site Site, origin *Source, waiver Waiver) *Sink {
	return &Sink{
		site: site, waiver: waiver, origin: origin,
		snapshots: map[string]*snapshot.Vhost{},
		routes:    map[Address][]string{},
		gauges:    map[string]*gauge{},
		uncertain: map[string]bool{},
		noted:     map[string]bool{},
	}
}

func (s *Sink) noteOnce(subject, format string, args ...any) {
	if !s.noted[subject] {
		s.noted[subject] = true
		s.site.note(format, args...)
	}
}

// CheckExists refuses an address whose exchange, or for the default exchange whose queue, is missing.
func CheckExists(ctx context.Context, site Site, to Address) error {
	kind, name := broker.KindExchange, to.Exchange
	if name == "" {
		kind, name = broker.KindQueue, to.Key
	}
	exists, err := site.Conn.Exists(ctx, kind, name)
	if err != nil || exists {
		return err
	}
	return broker.RefuseMissing(kind, name, site.Look.Name)
}

// checkRoom refuses, before any message has been touched, an address that is sure to take none of
// them, or to have no room for so many.
func (s *Sink) checkRoom(ctx context.Context, to Address, coming int) error {
	probe := &broker.Message{Exchange: to.Exchange, RoutingKey: to.Key}
	queues, fixed, err := s.findRoute(ctx, probe)
	if err != nil || !fixed {
		return err
	}
	gauges, err := s.gaugesOf(ctx, probe, queues)
	if err != nil || s.waiver.SeenLimits {
		return err
	}
	for _, g := range gauges {
		if g.limits == nil {
			continue
		}
		if g.limits.DropsHead(broker.Depth{Messages: g.depth.Messages + coming}) {
			room := max(0, g.limits.MaxLength-g.depth.Messages)
			return fail.Refuse(titleDrops, "%s has room for %d, and drops its oldest when full; "+
				"move fewer than %d with --count, or add %s", g.name, room, coming, s.waiver.Flag)
		}
	}
	return nil
}

// Admit counts a message against each queue that it will reach, and refuses it if one would lose
// messages over it.
func (s *Sink) Admit(ctx context.Context, m *broker.Message) (Exposure, error) {
	queues, _, err := s.findRoute(ctx, m)
	if err != nil {
		return Safe, err
	}
	gauges, err := s.gaugesOf(ctx, m, queues)
	if err != nil {
		return Safe, err
	}
	for _, g := range gauges {
		if err := s.checkLimits(ctx, g, m); err != nil {
			return Safe, err
		}
	}
	exposure := Safe
	for _, g := range gauges {
		exposure = max(exposure, g.exposure())
		g.add(m)
	}
	return exposure, nil
}

func (s *Sink) checkLimits(ctx context.Context, g *gauge, m *broker.Message) error {
	if !slices.Contains(s.active, g) {
		if err := g.refresh(ctx, s.site); err != nil {
			return err
		}
		s.active = append(s.active, g)
	}
	risk := g.riskOf(m)
	if risk == "" {
		return nil
	}
	if !s.waiver.SeenLimits {
		return refuseFull("%s %s; let it drain, or add %s", g.name, risk, s.waiver.Flag)
	}
	g.watched = false
	s.noteOnce("forced "+g.name, "%s %s; going on, as asked", g.name, risk)
	return nil
}

// MustFlush reports whether the admitted messages should be published before any more are admitted.
func (s *Sink) MustFlush() bool {
	return slices.ContainsFunc(s.active, (*gauge).needsSingleSteps)
}

// Publish sends a batch of admitted messages, and returns the broker's verdict on each. It returns
// an error too if a queue's depth then shows that it has dropped messages.
func (s *Sink) Publish(ctx context.Context, batch []*broker.Message) (verdicts []error, _ error) {
	verdicts = s.site.publish(ctx, batch...)
	refused := map[*broker.Message]bool{}
	for i, verdict := range verdicts {
		if verdict != nil {
			refused[batch[i]] = true
		}
	}
	var failure error
	for _, g := range s.active {
		failure = errors.Join(failure, g.verify(ctx, s.site, refused))
	}
	s.active = nil
	return verdicts, failure
}

// forgetBatch takes the place of Publish in a dry run. The admitted messages still count against their
// queues, but are no longer kept in memory.
func (s *Sink) forgetBatch() {
	for _, g := range s.active {
		g.batch = nil
	}
}

// findRoute returns the queues that a message will reach, as far as they can be seen. fixed is true
// if every message with the same address takes the same route.
func (s *Sink) findRoute(ctx context.Context, m *broker.Message) (queues []string, fixed bool, _ error) {
	if m.Exchange == "" {
		return []string{m.RoutingKey}, true, nil
	}
	to := Address{m.Exchange, m.RoutingKey}
	if queues, known := s.routes[to]; known {
		return queues, true, nil
	}
	if s.site.Partial && len(s.site.Taps) > 0 {
		return nil, false, errors.New("a tap of this shell's could make any DEST look routed; " +
			"unsubscribe it first, or add --api")
	}
	if s.site.Partial {
		s.noteOnce("exchange "+m.Exchange, "without --api the queues behind %s cannot be seen, "+
			"beyond this shell's own bindings; one that is full may drop its oldest messages unnoticed", m.Exchange)
	}
	route, err := s.explain(ctx, m)
	if s.site.Partial && broker.CodeOf(err) == broker.NotFound {
		return nil, true, nil // This shell did not declare the exchange.
	}
	if err != nil {
		return nil, false, err
	}
	// An exchange whose type cannot be modelled may pass the message to any queue that is bound to it.
	for _, name := range route.Possible {
		s.uncertain[name] = true
	}
	queues = slices.DeleteFunc(slices.Concat(route.Queues, route.Possible), func(q string) bool { return slices.Contains(s.site.Taps, q) })
	if route.DependsOnHeaders() {
		return queues, false, nil
	}
	if len(s.routes) >= maxRoutes {
		clear(s.routes)
	}
	s.routes[to] = queues
	return queues, true, nil
}

func (s *Sink) explain(ctx context.Context, m *broker.Message) (broker.Route, error) {
	routes := s.snapshots[m.Exchange]
	// Where an alternate is the default exchange, each key needs a look at another queue.
	if routes == nil || slices.Contains(routes.Reachable(m.Exchange), "") {
		var err error
		if routes, err = s.site.Look.LoadRoutes(ctx, m); err != nil {
			return broker.Route{}, err
		}
		s.snapshots[m.Exchange] = routes
	}
	return routes.Explain(m, 0)
}

// gaugesOf returns the gauges of the queues that a message will reach.
func (s *Sink) gaugesOf(ctx context.Context, m *broker.Message, queues []string) ([]*gauge, error) {
	if len(queues) == 0 && !s.site.Partial {
		return nil, fail.Locally(&UnroutedError{m})
	}
	// A copy that goes only to its own queue just takes the place of its original.
	if s.origin != nil && len(queues) == 1 && queues[0] == s.origin.Name && !s.origin.deduplicates() {
		return nil, nil
	}
	var gauges []*gauge
	for _, name := range queues {
		if s.gauges[name] == nil {
			g, err := s.newGauge(ctx, name)
			if broker.IsMissing(err) {
				return nil, fail.Locally(&UnroutedError{m})
			}
			if err != nil {
				return nil, err
			}
			s.gauges[name] = g
		}
		gauges = append(gauges, s.gauges[name])
	}
	return gauges, nil
}

func (s *Sink) newGauge(ctx context.Context, name string) (*gauge, error) {
	g, err := measure(ctx, s.site, name, !s.waiver.SeenLimits)
	if err != nil {
		return nil, err
	}
	if s.origin != nil && name == s.origin.Name {
		// The originals that are held may all return, and need their room.
		g.held = s.origin.held
		g.watched = false
	}
	if s.uncertain[name] {
		g.watched = false // It may get only some of the messages.
	}
	if s.waiver.FallingDepth {
		g.watched = false
		return g, nil
	}
	if g.hiddenLimits && g.watched {
		s.site.note("without --api the limits of %s cannot be seen; "+
			"its depth is watched instead, and a drop stops this", name)
	} else if g.hiddenLimits && g.kind != broker.Stream {
		s.site.note("without --api the limits of %s cannot be seen, "+
			"and with others taking from it, its depth cannot show whether it drops messages", name)
	}
	return g, nil
}
