// Package diff compares topologies: what they hold, and where they route messages.
package diff

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/snapshot"
)

// Report holds the differences between the vhosts that have been added to it.
type Report struct {
	Differences []event.Difference
	Routes      []event.RouteChange
	// Cut is true if there may be more changes in routing than were looked for.
	Cut bool
}

// Emit prints the report. Vhosts are named only if there are several.
func (r *Report) Emit(out event.Output, severalVhosts bool) {
	for _, d := range r.Differences {
		if !severalVhosts {
			d.Vhost = ""
		}
		out.Emit(d)
	}
	for _, route := range r.Routes {
		if !severalVhosts {
			route.Vhost = ""
		}
		out.Emit(route)
	}
	if r.Cut {
		out.Emit(event.Note{Text: "so much has changed that routing was compared only in part"})
	}
}

// Add compares two states of a vhost. One of them may be nil, for a vhost that is not there.
func (r *Report) Add(ctx context.Context, before, after *snapshot.Vhost) error {
	before, after = r.fillMissing(before, after)
	r.compareDefaultTypes(before, after)
	bindings := changedBindings(before, after)
	r.compareThings(before, after, bindings)
	return r.compareRoutes(ctx, before, after, bindings)
}

// AddImport compares a vhost, which may be nil, with what importing would make of it.
// An import removes nothing, and leaves an existing queue or exchange as it is.
func (r *Report) AddImport(ctx context.Context, before *snapshot.Vhost, d *broker.Definitions) error {
	if before == nil {
		return r.Add(ctx, nil, snapshot.FromDefinitions(broker.Release{}, d).Vhosts[0])
	}
	d.Vhost.DefaultQueueType = cmp.Or(d.Vhost.DefaultQueueType, before.DefaultQueueType)
	d = snapshot.WithStoredNames(d)
	start := len(r.Differences)
	imported := snapshot.FromDefinitions(before.Broker.Rules, d).Vhosts[0]
	r.compareDefaultTypes(before, imported)
	r.compareThings(before, imported, changedBindings(before, imported))
	kept := slices.DeleteFunc(r.Differences[start:], func(d event.Difference) bool { return d.Change == removed })
	r.Differences = r.Differences[:start+len(kept)]

	merged := &broker.Definitions{Vhost: d.Vhost, Bindings: slices.Concat(before.Bindings, d.Bindings)}
	merged.Exchanges = firstOfEach(slices.Concat(ownExchanges(before), d.Exchanges), exchangeName)
	merged.Policies = firstOfEach(slices.Concat(d.Policies, before.Policies), policyName)
	for _, q := range before.Queues {
		merged.Queues = append(merged.Queues, q.Queue)
	}
	merged.Queues = firstOfEach(append(merged.Queues, d.Queues...), func(q broker.Queue) string { return q.Name })
	after := snapshot.FromDefinitions(before.Broker.Rules, merged).Vhosts[0]
	return r.compareRoutes(ctx, before, after, changedBindings(before, after))
}

// compareDefaultTypes passes over a file of one vhost, which has no name and need not say its default queue type.
func (r *Report) compareDefaultTypes(before, after *snapshot.Vhost) {
	was, is := cmp.Or(before.DefaultQueueType, broker.Classic), cmp.Or(after.DefaultQueueType, broker.Classic)
	if was == is || before.Name == "" || after.Name == "" {
		return
	}
	details := []string{"default queue type " + string(was) + " → " + string(is)}
	r.Differences = append(r.Differences, event.Difference{Change: changed, Kind: "vhost", Name: after.Name, Details: details})
}

func firstOfEach[T any](all []T, name func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(item T) bool {
		repeat := seen[name(item)]
		seen[name(item)] = true
		return repeat
	})
}

// fillMissing reports a vhost that only one side has, and stands an empty one in for it.
func (r *Report) fillMissing(before, after *snapshot.Vhost) (_, _ *snapshot.Vhost) {
	present := cmp.Or(before, after)
	empty := snapshot.FromDefinitions(present.Broker.Rules, &broker.Definitions{Vhost: present.Vhost}).Vhosts[0]
	if before == nil {
		r.Differences = append(r.Differences, event.Difference{Change: added, Kind: "vhost", Name: present.Name})
	}
	if after == nil {
		r.Differences = append(r.Differences, event.Difference{Change: removed, Kind: "vhost", Name: present.Name})
	}
	return cmp.Or(before, empty), cmp.Or(after, empty)
}
