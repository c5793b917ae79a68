// Package coverage finds the parts of a topology that no test's message has passed through. An engine tells of every
// message. On a live broker only what the shell has sent and received can be followed.
package coverage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// runVariable stands in a name for the value that it had in any one script.
const runVariable = "${run}"

// Meter sums up the coverage of many scripts, which may run at once. A nil one measures nothing.
type Meter struct {
	mu sync.Mutex // guards all below
	// runs holds the ${run} of each script that has started. On a live broker one script sees the names of the others.
	runs  []string
	total record
	// followed is true once a script has been, and live if that ran on a live broker.
	followed, live bool
}

// Follow measures a session on its current broker. finish must be called before the session is cleaned up or closed.
func (m *Meter) Follow(ctx context.Context, s *interp.Session) (finish func()) {
	if m == nil {
		return func() {}
	}
	engine := s.Hub.Current.Target.Engine
	m.mu.Lock()
	m.runs = append(m.runs, s.Variables.Seed())
	m.followed, m.live = true, engine == nil
	m.mu.Unlock()

	seen := &record{}
	if engine == nil {
		follower := followLive(ctx, s, seen)
		return func() {
			follower.finish()
			m.add(seen)
		}
	}
	// The engine's goroutines write to seen, so what the steps show is kept apart until the end.
	var listeners []string
	s.Observe(interp.Hooks{OnEvent: func(e event.Event) {
		if queue, made := listeningQueue(e); made {
			listeners = append(listeners, queue)
		}
	}})
	engine.SetWitness(seen)
	return func() {
		engine.SetWitness(nil)
		for _, queue := range listeners {
			seen.leaveOut(queue)
		}
		m.add(seen)
	}
}

// listeningQueue returns the queue that a subscription has made and bound, only to hear what an exchange is sent.
func listeningQueue(e event.Event) (string, bool) {
	sub, _ := e.(event.Subscribed)
	return sub.Queue, sub.Created && sub.Binding != nil
}

func (m *Meter) add(script *record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var pairs []string
	for _, run := range m.runs {
		pairs = append(pairs, run, runVariable)
	}
	m.total.merge(script, strings.NewReplacer(pairs...).Replace)
}

// Report emits the coverage, unless no script has run. Every script must have finished.
func (m *Meter) Report(out event.Output) {
	if m == nil || !m.followed {
		return
	}
	report := event.Coverage{Exact: !m.live, Gaps: slices.Sorted(maps.Keys(m.total.gaps)), Parts: []event.CoveragePart{}}
	for _, name := range slices.Sorted(maps.Keys(m.total.vhosts)) {
		v := m.total.vhosts[name]
		adviser := newAdviser(v)
		for _, p := range v.sorted() {
			// On a live broker, a script also sees the queues that those beside it listen with.
			if queue, has := p.queue(); has && m.live && m.total.scaffolding[queue] {
				continue
			}
			shown := event.CoveragePart{Kind: p.kind, Vhost: name, Name: p.name, Binding: p.binding, To: p.to}
			if p.covered || !m.live {
				shown.Covered = new(p.covered)
			}
			if !p.covered {
				shown.Step, shown.Hint = adviser.advise(p)
			}
			report.Parts = append(report.Parts, shown)
		}
	}
	out.Emit(report)
}

// sorted returns the parts by kind, and then by name.
func (v *vhost) sorted() []*part {
	ids := slices.SortedFunc(maps.Keys(v.parts), func(a, b partID) int {
		return cmp.Or(
			cmp.Compare(slices.Index(event.CoverageKinds, a.kind), slices.Index(event.CoverageKinds, b.kind)),
			cmp.Compare(a.name, b.name),
			cmp.Compare(a.to, b.to),
			cmp.Compare(a.toKind, b.toKind),
			cmp.Compare(a.key, b.key),
			cmp.Compare(a.arguments, b.arguments),
		)
	})
	parts := make([]*part, len(ids))
	for i, id := range ids {
		parts[i] = v.parts[id]
	}
	return parts
}
