package lesson

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// effect is what an answer to a task leaves behind, as far as a client could notice it. Answers with the same effect are equivalent.
type effect struct {
	topology *snapshot.Vhost
	// facts describe all but the routing, in a form that is only good for comparing. They are sorted.
	facts []string
}

// effectOf runs an answer on a twin, and looks at what it has done.
func (c *checker) effectOf(ctx context.Context, answer history) (effect, error) {
	var e effect
	err := c.onTwin(ctx, answer, func(t *twin) error {
		v, err := t.Hub.Current.Inspect().Load(ctx, snapshot.Topology|snapshot.Counts)
		if err != nil {
			return err
		}
		names := privateQueueNames(t.Session)
		for queue, name := range names {
			if !slices.Contains(t.given, name) {
				names[queue] = "a new private queue" // The facts below tell whether its id matters.
			}
		}
		nameOf := func(queue string) string { return cmp.Or(names[queue], queue) }
		note := func(fact ...any) {
			text, _ := json.Marshal(fact) // They hold only text, numbers and tables.
			e.facts = append(e.facts, string(text))
		}
		for _, q := range v.Queues {
			arguments := q.Arguments.Without("x-queue-type").Sorted()
			note("queue", nameOf(q.Name), q.Durable, q.Exclusive, q.AutoDelete, arguments, q.Limits, q.Ready, q.Unacked)
		}
		for _, sub := range activeSubs(t.Hub) {
			id := wording.If(c.task.namesID(sub.ID), "%s", sub.ID)
			note("subscription", id, nameOf(sub.Queue.Name), sub.Ack == adapter.AckAuto, sub.Received)
		}
		for queue, count := range t.acks.byQueue {
			note("acks", nameOf(queue), count)
		}
		for _, m := range t.published() {
			note("message", m.Exchange, m.RoutingKey, m.Properties, m.Body)
		}
		slices.Sort(e.facts)
		e.topology = withQueueNames(v, names)
		return nil
	})
	return e, err
}

// isEquivalent reports whether two answers that pass the check have the same effect.
// Where the check has a routes step, its author has said which keys matter, and so routing is left to that.
func (c *checker) isEquivalent(ctx context.Context, a, b effect) (bool, error) {
	if !slices.Equal(a.facts, b.facts) {
		return false, nil
	}
	for _, x := range a.topology.Exchanges {
		if other := b.topology.Exchange(x.Name); other != nil && flagsOf(other.Exchange) != flagsOf(x.Exchange) {
			return false, nil
		}
	}
	var judged []string
	for _, w := range c.wanted {
		judged = slices.Concat(judged, a.topology.Reachable(w.exchange), b.topology.Reachable(w.exchange))
	}
	var report diff.Report
	err := report.Add(ctx, a.topology, b.topology)
	matters := func(change event.RouteChange) bool { return !slices.Contains(judged, change.Exchange) }
	return !slices.ContainsFunc(report.Routes, matters), err
}

func flagsOf(x broker.Exchange) string { return fmt.Sprint(x.Durable, x.AutoDelete, x.Internal) }
