// Package diff compares topologies: what they hold, and where they route messages.
package diff

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// Report holds the differences between the vhosts that have been added to it.
type Report struct {
	Differences []event.Difference
	Routes      []event.RouteChange
	// Cut is true if there may be more changes in routing than were looked for.
	Cut bool
	// UncertainPasswords names the users whose hashes differ, which says nothing of their passwords.
	UncertainPasswords []string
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

// Pending returns what a vhost lacks of some definitions, and what it has in another form. A nil vhost lacks them all.
func Pending(v *snapshot.Vhost, d *broker.Definitions) []event.Difference {
	if v == nil {
		v = emptyVhost(broker.Release{Version: broker.DefaultVersion}, broker.Vhost{Name: d.Vhost.Name})
	}
	wanted := snapshot.FromDefinitions(v.Broker.Rules, destinedFor(v, d)).Vhosts[0]
	var r Report
	r.compareDefaultTypes(v, wanted)
	if d.Limits != nil {
		r.compareLimits(v, wanted)
	}
	if v.Label != nil && wanted.Label != nil {
		wanted.Label = new(d.LabelOver(*v.Label))
		r.compareLabels(v, wanted)
	}
	r.compareThings(v, wanted, changedBindings(v, wanted))
	return slices.DeleteFunc(r.Differences, func(d event.Difference) bool { return d.Change == Removed })
}

// destinedFor returns the definitions as an import into a vhost reads them. A file of one vhost cannot set the default queue type,
// the description or the tags.
func destinedFor(v *snapshot.Vhost, d *broker.Definitions) *broker.Definitions {
	d = snapshot.WithStoredNames(d)
	d.VhostMustExist = d.VhostMustExist || d.Vhost.Name == ""
	if d.Vhost.Name == "" || d.Vhost.DefaultQueueType == "" {
		d.Vhost = v.Vhost
	}
	return d
}

// AddImport compares a vhost with what importing would make of it, under some rules. The vhost is nil if it does not exist yet.
// An import removes nothing, and leaves an existing queue or exchange as it is.
func (r *Report) AddImport(ctx context.Context, rules broker.Release, before *snapshot.Vhost, d *broker.Definitions) error {
	if before == nil {
		r.Differences = append(r.Differences, event.Difference{Change: Added, Kind: broker.KindVhost, Name: d.Vhost.Name})
		before = emptyVhost(rules, d.Vhost)
	}
	r.Differences = append(r.Differences, Pending(before, d)...)

	d = destinedFor(before, d)
	held := before.Definitions()
	merged := &broker.Definitions{
		Vhost:     d.Vhost,
		Exchanges: firstOfEach(slices.Concat(held.Exchanges, d.Exchanges), exchangeName),
		Queues:    firstOfEach(slices.Concat(held.Queues, d.Queues), func(q broker.Queue) string { return q.Name }),
		Bindings:  slices.Concat(held.Bindings, d.Bindings),
		Policies:  firstOfEach(slices.Concat(d.Policies, held.Policies), policyName),
	}
	after := snapshot.FromDefinitions(rules, merged).Vhosts[0]
	return r.compareRoutes(ctx, before, after, changedBindings(before, after))
}

func emptyVhost(rules broker.Release, named broker.Vhost) *snapshot.Vhost {
	return snapshot.FromDefinitions(rules, &broker.Definitions{Vhost: named}).Vhosts[0]
}

// compareDefaultTypes passes over a file of one vhost, which has no name and need not say its default queue type.
func (r *Report) compareDefaultTypes(before, after *snapshot.Vhost) {
	was, is := cmp.Or(before.DefaultQueueType, broker.Classic), cmp.Or(after.DefaultQueueType, broker.Classic)
	if was == is || before.Name == "" || after.Name == "" {
		return
	}
	details := []string{"default queue type " + string(was) + " → " + string(is)}
	r.Differences = append(r.Differences, event.Difference{Change: Changed, Kind: broker.KindVhost, Name: after.Name, Details: details})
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
	empty := emptyVhost(present.Broker.Rules, present.Vhost)
	if before == nil {
		r.Differences = append(r.Differences, event.Difference{Change: Added, Kind: "vhost", Name: present.Name})
	}
	if after == nil {
		r.Differences = append(r.Differences, event.Difference{Change: Removed, Kind: "vhost", Name: present.Name})
	}
	return cmp.Or(before, empty), cmp.Or(after, empty)
}
