package diff

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

const (
	// maxRouteChanges limits the changes in routing that are reported.
	maxRouteChanges = 1000
	// maxWork limits the search for them, in bindings that are followed and queues that examples reach.
	maxWork = 50_000
)

// search finds changes in routing. It makes up keys that fit what has changed, and the router then says where
// each goes in both topologies. So every example is true, though a change that only rare keys meet can be missed.
type search struct {
	*Report
	before, after *snapshot.Vhost
	// found holds the exchanges and queues that have an example already, in each direction.
	found map[outcome]bool
	work  int
}

type outcome struct {
	exchange, queue string
	reaches         bool
}

// probe is a set of messages that is being followed from an exchange of one of the topologies.
type probe struct {
	in       *snapshot.Vhost
	exchange string
	shapes   []graph.Shape
	headers  broker.Table
	// passed holds the exchanges on the way, so that a cycle ends.
	passed []string
}

func (r *Report) compareRoutes(ctx context.Context, before, after *snapshot.Vhost, changes bindingChanges) error {
	s := &search{Report: r, before: before, after: after, found: map[outcome]bool{}}
	if err := s.followChanges(ctx, before, changes.gone); err != nil {
		return err
	}
	return s.followChanges(ctx, after, changes.come)
}

// followChanges follows the bindings that only v has, and each of its exchanges whose type or alternate has changed.
func (s *search) followChanges(ctx context.Context, v *snapshot.Vhost, bindings []broker.Binding) error {
	for _, b := range bindings {
		if err := s.follow(ctx, probe{in: v, exchange: b.Source}, b); err != nil {
			return err
		}
	}
	for _, x := range v.Exchanges {
		sameType := s.before.TypeOf(x.Name) == s.after.TypeOf(x.Name)
		if sameType && slices.Equal(s.before.WithAlternates(x.Name), s.after.WithAlternates(x.Name)) {
			continue
		}
		if err := s.followAll(ctx, probe{in: v, exchange: x.Name}, x.Name); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) exhausted() bool {
	s.Cut = s.Cut || s.work > maxWork || len(s.Routes) >= maxRouteChanges
	return s.Cut
}

// followAll follows every way out of an exchange.
func (s *search) followAll(ctx context.Context, p probe, exchange string) error {
	if slices.Contains(p.passed, exchange) {
		return nil
	}
	p.passed = append(slices.Clip(p.passed), exchange)
	for _, b := range p.in.BindingsFrom(exchange) {
		if err := s.follow(ctx, p, b); err != nil || s.Cut {
			return err
		}
	}
	if alternate, has := p.in.AlternateOf(exchange); has {
		return s.followAll(ctx, p, alternate)
	}
	return nil
}

// follow narrows a probe to what a binding matches, and tries it once it has come to a queue.
func (s *search) follow(ctx context.Context, p probe, b broker.Binding) error {
	s.work++
	if s.exhausted() {
		return nil
	}
	if b.To == broker.KindQueue && s.found[outcome{p.exchange, b.Destination, p.in == s.after}] {
		return nil
	}
	kind := p.in.TypeOf(b.Source)
	shapes := graph.ShapesOf(kind, b.Key)
	if p.shapes != nil {
		shapes = graph.Common(p.shapes, shapes)
	}
	if len(shapes) == 0 {
		return nil
	}
	p.shapes = shapes
	if kind != broker.Headers {
		return s.arrive(ctx, p, b)
	}
	earlier := p.headers
	for _, headers := range leastHeaders(b.Arguments) {
		p.headers = slices.Concat(earlier, headers)
		if err := s.arrive(ctx, p, b); err != nil {
			return err
		}
	}
	return nil
}

// leastHeaders returns the smallest sets of headers that a binding matches. They are the likeliest to match no other.
func leastHeaders(arguments broker.Table) []broker.Table {
	headers := arguments.Without("x-match")
	if match, _ := arguments.Text("x-match"); strings.HasPrefix(match, "any") {
		return slices.Collect(slices.Chunk(headers, 1))
	}
	return []broker.Table{headers}
}

// arrive goes on from the end of a binding that a probe matches.
func (s *search) arrive(ctx context.Context, p probe, b broker.Binding) error {
	if b.To == broker.KindExchange {
		if err := s.followAll(ctx, p, b.Destination); err != nil {
			return err
		}
	}
	// What the binding matches no longer goes to the alternate, so the keys that fit both are tried too.
	if alternate, has := p.in.AlternateOf(b.Source); has {
		if err := s.followAll(ctx, p, alternate); err != nil {
			return err
		}
	}
	for _, shape := range p.shapes {
		m := &broker.Message{Exchange: p.exchange, RoutingKey: shape.Key(), Properties: broker.Properties{Headers: p.headers}}
		if err := s.try(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) try(ctx context.Context, m *broker.Message) error {
	was, err := s.before.Route(m)
	if err != nil {
		return unlessRefusal(err)
	}
	is, err := s.after.Route(m)
	if err != nil {
		return unlessRefusal(err)
	}
	s.work += 1 + len(was.Queues) + len(is.Queues)
	if len(was.Unknown)+len(is.Unknown) == 0 {
		s.report(m, s.before, was.Queues, is.Queues)
		s.report(m, s.after, is.Queues, was.Queues)
	}
	return context.Cause(ctx)
}

// unlessRefusal passes over an example that no client could publish, such as one with a malformed CC header.
func unlessRefusal(err error) error {
	if broker.CodeOf(err) != 0 {
		return nil
	}
	return err
}

// report adds a change for each queue that a message reaches in one topology, and not in the other.
func (s *search) report(m *broker.Message, in *snapshot.Vhost, reached, reachedInOther []string) {
	slices.Sort(reached)
	slices.Sort(reachedInOther)
	for _, queue := range reached {
		o := outcome{m.Exchange, queue, in == s.after}
		_, inBoth := slices.BinarySearch(reachedInOther, queue)
		if inBoth || s.found[o] || isGenerated(in, queue) || s.exhausted() {
			continue
		}
		s.found[o] = true
		s.Routes = append(s.Routes, event.RouteChange{
			Vhost:    cmp.Or(s.after.Name, s.before.Name),
			Exchange: m.Exchange,
			Key:      m.RoutingKey,
			Headers:  m.Headers,
			Queue:    queue,
			Reaches:  o.reaches,
		})
	}
}
