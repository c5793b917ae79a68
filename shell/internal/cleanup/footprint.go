// Package cleanup records what a test creates on a live broker, so that it can be removed afterwards.
//
// The rule is that nothing which was there before is ever removed. Where it cannot be told whether
// something was there before, it is left, and named.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// Broker holds the footprints that a test has left on one broker.
type Broker struct {
	// adminFor returns the management API for a vhost, or nil if there is none.
	adminFor   func(ctx context.Context, vhost string) broker.Admin
	footprints map[string]*Footprint
}

// New returns a record with nothing in it yet.
func New(adminFor func(ctx context.Context, vhost string) broker.Admin) *Broker {
	return &Broker{adminFor: adminFor, footprints: map[string]*Footprint{}}
}

// Tracker records what one connection makes. The clean-up of a vhost logs in as the first connection
// that tried to change it, since one that has only connected may lack the right to delete.
type Tracker struct {
	broker *Broker
	vhost  string
	login  frames.Headers
}

// Tracker returns the tracker for a connection that enters a vhost with these CONNECT headers.
func (b *Broker) Tracker(vhost string, login frames.Headers) *Tracker {
	return &Tracker{broker: b, vhost: vhost, login: login}
}

func (t *Tracker) footprint() *Footprint { return t.footprintIn(t.vhost) }

func (t *Tracker) footprintIn(vhost string) *Footprint { return t.broker.footprint(vhost, t.login) }

// footprint returns the footprint in a vhost. login is used only if there is none yet.
func (b *Broker) footprint(vhost string, login frames.Headers) *Footprint {
	if b.footprints[vhost] != nil {
		return b.footprints[vhost]
	}
	f := &Footprint{
		Login:       slices.Clone(login),
		broker:      b,
		vhost:       vhost,
		made:        map[broker.Resource]bool{},
		foreign:     map[broker.Resource]bool{},
		checked:     map[string]bool{},
		bindings:    map[string]broker.Binding{},
		oldBindings: map[string]bool{},
		policies:    map[policyName]*broker.Policy{},
	}
	f.Login.Set("host", vhost)
	b.footprints[vhost] = f
	return f
}

// Footprints returns them all, in order of vhost.
func (b *Broker) Footprints() []*Footprint {
	var all []*Footprint
	for _, vhost := range slices.Sorted(maps.Keys(b.footprints)) {
		all = append(all, b.footprints[vhost])
	}
	return all
}

// Footprint is what has been made or replaced in one vhost.
type Footprint struct {
	// Login holds the CONNECT headers that enter the vhost.
	Login frames.Headers
	// Left names what will not be removed because it may have been there before.
	Left []string

	broker    *Broker
	vhost     string
	madeVhost bool
	// vhostExisted is true if the vhost was deleted without having been made first.
	vhostExisted bool
	// made holds the queues and exchanges that were not there before. foreign holds those that were,
	// so that they do not count as made if they are deleted and declared again.
	made, foreign map[broker.Resource]bool
	// checked holds the queues that a STOMP frame has already been checked for.
	checked map[string]bool
	// bindings holds, by ID, the new bindings between things that were there before. oldBindings holds
	// the IDs of the bindings that were there before and that the test has removed.
	bindings    map[string]broker.Binding
	oldBindings map[string]bool
	// policies holds what each name stood for before it was first changed, which is nil for nothing.
	policies map[policyName]*broker.Policy
	// limits holds the vhost's limits from before an import first replaced them. It is nil until then.
	limits broker.UsageLimits
}

type policyName struct {
	name     string
	operator bool
}

func queue(name string) broker.Resource { return broker.Resource{Kind: broker.KindQueue, Name: name} }
func exchange(name string) broker.Resource {
	return broker.Resource{Kind: broker.KindExchange, Name: name}
}

func (f *Footprint) admin(ctx context.Context) broker.Admin { return f.broker.adminFor(ctx, f.vhost) }

// created records a queue or exchange that a declare has just made.
func (f *Footprint) created(r broker.Resource) {
	if !f.foreign[r] {
		f.made[r] = true
	}
}

func (f *Footprint) leave(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(f.Left, text) {
		f.Left = append(f.Left, text)
	}
}

// Undo removes what was made, and restores the policies and limits that were changed. It goes on after a failure,
// and returns them all. open is called only if there are queues, exchanges or bindings to remove.
func (f *Footprint) Undo(ctx context.Context, open func(context.Context) (broker.Topology, error)) error {
	if f.madeVhost {
		return failure("vhost "+f.vhost, f.admin(ctx).DeleteVhost(ctx, f.vhost))
	}
	failures := f.restorePolicies(ctx)
	if f.limits != nil {
		_, err := f.admin(ctx).Import(ctx, []*broker.Definitions{{Limits: f.limits}})
		failures = append(failures, failure("the limits of vhost "+f.vhost, err))
	}
	if len(f.made)+len(f.bindings) == 0 {
		return errors.Join(failures...)
	}
	topology, err := open(ctx)
	if err != nil {
		return errors.Join(append(failures, failure("what the script made", err))...)
	}
	for _, b := range f.bindings {
		failures = append(failures, failure("a binding of "+b.Source, topology.Unbind(ctx, b)))
	}
	for r := range f.made {
		failures = append(failures, failure(string(r.Kind)+" "+r.Name, remove(ctx, topology, r)))
	}
	return errors.Join(failures...)
}

func (f *Footprint) restorePolicies(ctx context.Context) (failures []error) {
	for policy, before := range f.policies {
		var err error
		if before == nil {
			err = f.admin(ctx).DeletePolicy(ctx, policy.name, policy.operator)
		} else {
			err = f.admin(ctx).SetPolicy(ctx, *before)
		}
		failures = append(failures, failure("policy "+policy.name, err))
	}
	return failures
}

func remove(ctx context.Context, topology broker.Topology, r broker.Resource) error {
	if r.Kind == broker.KindExchange {
		return topology.DeleteExchange(ctx, r.Name, broker.Condition{})
	}
	_, err := topology.DeleteQueue(ctx, r.Name, broker.Condition{})
	if broker.CodeOf(err) == broker.ResourceLocked {
		return nil // It is exclusive, and goes as soon as the broker notices that its connection has.
	}
	return err
}

// failure returns nil for something that is gone already. It does not wrap err, so that a failed
// clean-up cannot pass for a refusal of the script's own.
func failure(what string, err error) error {
	if err == nil || broker.CodeOf(err) == broker.NotFound {
		return nil
	}
	return fmt.Errorf("%s could not be cleaned up: %s", what, err.Error())
}
