package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/snapshot"
)

// Address is where a message is published to.
type Address struct {
	Exchange, Key string
	// Destination, if it is set, is what a replay over STOMP sends to. It may be one that only that server understands.
	Destination string
}

func (a Address) String() string {
	if a.Exchange == "" {
		return a.Key
	}
	return fmt.Sprintf("the exchange %s with key '%s'", a.Exchange, a.Key)
}

// probe returns a message that has nothing but the address.
func (a Address) probe() *broker.Message {
	return &broker.Message{Exchange: a.Exchange, RoutingKey: a.Key}
}

// route holds the queues that a message will reach, as far as they can be seen.
type route struct {
	queues []string
	// possible are those of them that are behind an exchange whose type cannot be modelled, and may not get it.
	possible []string
	// fixed is true if every message with the same address takes the same route.
	fixed bool
}

// Sink publishes messages only where they will be kept. A broker confirms a message even when it
// drops another to make room for it, so the sink follows each message's route to its queues, and
// keeps count of their depths. The caller must Close it.
type Sink struct {
	// Origin is the queue that the messages are taken from, or nil. Beside says that it is in the same vhost.
	Origin *Source
	Beside bool
	// IgnoresLimits accepts the drops by a limit that can be seen, and no other loss.
	IgnoresLimits bool

	site Site
	// locks are the exclusive queues that keep other steps from filling the same queues.
	locks []string
	// admitted counts the messages of the batch in progress.
	admitted int
	// snapshots holds the topology behind each exchange that has been used.
	snapshots map[string]*snapshot.Vhost
	// routes holds the queues behind each address whose route does not depend on headers.
	routes map[Address]route
	gauges map[string]*gauge
	// active holds the gauges of the batch in progress.
	active []*gauge
	// uncertain holds the queues behind an exchange whose type cannot be modelled.
	uncertain map[string]bool
	noted     map[string]bool
}

// maxRoutes bounds the memory of routes. Forgetting one costs only finding it again.
const maxRoutes = 10_000

// NewSink returns a sink for a vhost.
func NewSink(site Site) *Sink {
	return &Sink{
		site:      site,
		snapshots: map[string]*snapshot.Vhost{},
		routes:    map[Address]route{},
		gauges:    map[string]*gauge{},
		uncertain: map[string]bool{},
		noted:     map[string]bool{},
	}
}

// Close lets other steps fill the same queues. Without an Origin, nothing else uses the site, so it closes that too.
func (s *Sink) Close(ctx context.Context) {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	for _, name := range s.locks {
		_, _ = s.site.Conn.DeleteQueue(ctx, name, broker.Condition{}) // At the latest it goes with the connection.
	}
	if s.Origin == nil {
		s.site.Close(ctx)
	}
}

// acceptsLimits reports whether the step has consented to what a limit drops.
func (s *Sink) acceptsLimits(ctx context.Context) bool {
	return s.IgnoresLimits || guard.Allows(ctx, guard.Drops)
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

// admit counts a message against each queue that it will reach. If one would lose messages over it, the guard decides.
func (s *Sink) admit(ctx context.Context, m *broker.Message) error {
	route, err := s.findRoute(ctx, m)
	if err != nil {
		return err
	}
	gauges, err := s.gaugesOf(ctx, m, route.queues)
	if err != nil {
		return err
	}
	to := Address{Exchange: m.Exchange, Key: m.RoutingKey}
	var risks []guard.Risk
	if !guard.Allows(ctx, guard.Damage) {
		if risks, err = s.site.risksOfConverting(ctx, m); err != nil {
			return err
		}
	}
	if !guard.Allows(ctx, guard.Drops) {
		risks = append(risks, s.risksOfRoute(to, route, gauges)...)
	}
	for _, g := range gauges {
		if err := s.activate(ctx, g); err != nil {
			return err
		}
		switch risk := g.riskOf(m); {
		case risk == nil:
		case s.acceptsLimits(ctx):
			g.watched = false
			s.noteOnce("forced "+g.name, "the next message would %s; going on, as asked", risk.Would)
		default:
			risks = append(risks, *risk)
		}
	}
	if len(risks) > 0 && s.admitted > 0 && !guard.IsDryRun(ctx) {
		return errFlushFirst
	}
	if len(risks) > 0 {
		if err := s.site.consent(ctx, guard.Effect{Does: "publish the next message to " + to.String(), Risks: risks}); err != nil {
			return err
		}
	}
	for _, g := range gauges {
		g.watched = g.watched && !guard.Allows(ctx, guard.Drops)
		g.add(m)
	}
	s.admitted++
	return nil
}

// activate reads a queue's depth again, if this is the batch's first message for it.
func (s *Sink) activate(ctx context.Context, g *gauge) error {
	if slices.Contains(s.active, g) {
		return nil
	}
	s.active = append(s.active, g)
	return g.refresh(ctx, s.site)
}

// mustFlush reports whether the admitted messages should be published before any more are admitted.
func (s *Sink) mustFlush() bool { return slices.ContainsFunc(s.active, (*gauge).isHalfSpent) }

// room returns how many more messages of some size are sure to fit into each of the queues that have been met.
func (s *Sink) room(size int) int {
	room := broker.NoLimit
	for _, g := range s.gauges {
		room = min(room, g.roomFor(size))
	}
	return room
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
	s.admitted = 0
	return verdicts, failure
}

// forgetBatch takes the place of Publish in a dry run. The admitted messages still count against their
// queues, but are no longer kept in memory.
func (s *Sink) forgetBatch() {
	for _, g := range s.active {
		g.batch = nil
	}
}

func (s *Sink) findRoute(ctx context.Context, m *broker.Message) (route, error) {
	if m.Exchange == "" {
		return route{queues: []string{m.RoutingKey}, fixed: true}, nil
	}
	to := Address{Exchange: m.Exchange, Key: m.RoutingKey}
	if known, has := s.routes[to]; has {
		return known, nil
	}
	if s.site.Partial && len(s.site.Taps) > 0 {
		return route{}, errors.New("a tap of this shell's could make any DEST look routed; " +
			"unsubscribe it first, or add --api")
	}
	explained, err := s.explain(ctx, m)
	if s.site.Partial && broker.CodeOf(err) == broker.NotFound {
		return route{fixed: true}, nil // This shell did not declare the exchange.
	}
	if err != nil {
		return route{}, err
	}
	for _, name := range explained.Possible {
		s.uncertain[name] = true
	}
	isTap := func(queue string) bool { return slices.Contains(s.site.Taps, queue) }
	found := route{
		queues:   slices.DeleteFunc(slices.Concat(explained.Queues, explained.Possible), isTap),
		possible: explained.Possible,
		fixed:    !explained.DependsOnHeaders(),
	}
	if len(s.routes) >= maxRoutes {
		clear(s.routes)
	}
	if found.fixed {
		s.routes[to] = found
	}
	return found, nil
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
	if s.Beside && len(queues) == 1 && queues[0] == s.Origin.Name && !s.Origin.deduplicates() {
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
	info, err := s.site.Look.Queue(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := info.CheckAvailable(); err != nil {
		return nil, err
	}
	var contested *guard.Risk
	// The lock comes before the depth is read. A dry run fills nothing, and an engine of the run's own has no other step.
	dropsOldest := info.Limits != nil && info.Limits.LimitsLength() && info.Limits.Overflow == broker.DropHead
	if dropsOldest && !guard.IsDryRun(ctx) && !s.site.Guard.History.Alone() {
		if contested, err = s.lock(ctx, name); err != nil {
			return nil, err
		}
	}
	g, err := measure(ctx, s.site, info, !s.acceptsLimits(ctx) && contested == nil)
	if err != nil {
		return nil, err
	}
	g.contested = contested
	if s.Beside && name == s.Origin.Name {
		// The originals that are held may all return, and need their room.
		g.held = s.Origin.held
		g.watched = false
	}
	if s.uncertain[name] {
		g.watched = false // It may get only some of the messages.
	}
	return g, nil
}
