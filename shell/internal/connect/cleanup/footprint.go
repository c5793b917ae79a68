// Package cleanup records what a test creates on a live broker, so that it can be removed afterwards.
//
// Nothing that was there before is ever removed, and nothing that another client has started to use.
// What is left is named, with the reason.
package cleanup

import (
	"context"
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
	authorship *Authorship
	// accounts is nil until the test changes a user or a permission.
	accounts *accounts
}

// New returns a record with nothing in it yet.
func New(authorship *Authorship, adminFor func(ctx context.Context, vhost string) broker.Admin) *Broker {
	return &Broker{adminFor: adminFor, authorship: authorship, footprints: map[string]*Footprint{}}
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
		policies:    map[policyName]policyChange{},
		mayDelete:   map[string]bool{},
	}
	f.Login.Set("host", vhost)
	b.footprints[vhost] = f
	return f
}

// sortedFootprints returns them all, in order of vhost.
func (b *Broker) sortedFootprints() []*Footprint {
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

	broker    *Broker
	vhost     string
	madeVhost bool
	// vhostExisted is true if the vhost was deleted without having been made first.
	vhostExisted bool
	// vhostDeleted is true from a deletion until the vhost is declared again.
	vhostDeleted bool
	// unsure names what will not be removed because it may have been there before.
	unsure []string
	// made holds the queues and exchanges that were not there before. foreign holds those that were,
	// so that they do not count as made if they are deleted and declared again.
	made, foreign map[broker.Resource]bool
	// checked holds the queues that a STOMP frame has already been checked for.
	checked map[string]bool
	// bindings holds, by ID, the new bindings between things that were there before. oldBindings holds
	// the IDs of the bindings that were there before and that the test has removed.
	bindings    map[string]broker.Binding
	oldBindings map[string]bool
	// mayDelete holds the auto-delete exchanges whose end a step has consented to.
	mayDelete map[string]bool
	policies  map[policyName]policyChange
	// settings holds what the vhost's own settings were, of those that the test has changed. It is nil if there are none.
	settings *broker.Definitions
}

type policyChange struct {
	// before is what the name stood for before it was first changed, which is nil for nothing.
	before *broker.Policy
	// set holds the definitions that the test has tried to give it, oldest first. That of a deletion is nil.
	set []broker.Table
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

// deleted forgets a queue or exchange, since another client may be the next to declare one of that name.
func (f *Footprint) deleted(r broker.Resource) {
	delete(f.made, r)
	if r.Kind == broker.KindQueue {
		delete(f.checked, r.Name)
	}
}

func (f *Footprint) doubt(what string) {
	if !slices.Contains(f.unsure, what) {
		f.unsure = append(f.unsure, what)
	}
}

// bound records a binding that was not there before.
func (f *Footprint) bound(b broker.Binding) {
	f.broker.authorship.bind(f.vhost, b)
	if !f.made[exchange(b.Source)] && !f.made[destinationOf(b)] {
		f.bindings[b.ID()] = b
	}
}

func describeBinding(b broker.Binding) string {
	return fmt.Sprintf("the binding from %s to %s by '%s'", b.Source, b.Destination, b.Key)
}

// Size counts the things that are to be undone.
func (b *Broker) Size() (things int) {
	for _, f := range b.footprints {
		things += len(f.made) + len(f.bindings) + len(f.policies)
	}
	return things
}
