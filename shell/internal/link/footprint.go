package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// footprint is what has been made or replaced in one vhost of a live broker, so that it can be undone.
type footprint struct {
	// login is how the vhost was entered.
	login frames.Headers
	// made holds the queues, exchanges and vhosts that were not there before, and foreign those that
	// were, and have since been deleted.
	made, foreign map[resource]bool
	bindings      map[string]broker.Binding
	// policies holds what each name stood for before it was first changed; nil for nothing.
	policies map[policyName]*broker.Policy
	// doubts are what is left because it may have been there before.
	doubts []string
}

type policyName struct {
	name     string
	operator bool
}

const kindVhost broker.Kind = "vhost"

// footprint returns nil unless the hub is to clean up, and the broker is live.
func (c *Conn) footprint() *footprint { return c.footprintIn(c.Vhost()) }

func (c *Conn) footprintIn(vhost string) *footprint {
	if !c.hub.options.Tidy || c.Target.Engine != nil {
		return nil
	}
	l := c.Target.ledger(vhost)
	if l.footprint == nil {
		l.footprint = &footprint{
			login: slices.Clone(c.login), made: map[resource]bool{}, foreign: map[resource]bool{},
			bindings: map[string]broker.Binding{}, policies: map[policyName]*broker.Policy{},
		}
		l.footprint.login.Set("host", vhost)
	}
	return l.footprint
}

func (f *footprint) add(kind broker.Kind, name string, created bool) {
	if r := (resource{kind, name}); created && !f.foreign[r] {
		f.made[r] = true
	}
}

func (f *footprint) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.doubts, text) {
		f.doubts = append(f.doubts, text)
	}
}

// Tidy closes the connections, and then undoes what they did to live brokers. It returns a line for
// each thing that it left because it cannot tell whether that was there before.
func (h *Hub) Tidy(ctx context.Context) (left []string, err error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	h.hangUp()
	h.options.Tidy = false
	for _, t := range h.targets {
		for _, vhost := range slices.Sorted(maps.Keys(t.ledgers)) {
			if f := t.ledgers[vhost].footprint; f != nil {
				janitor := h.Add("clean-up", t)
				janitor.login = f.login
				left, err = append(left, f.doubts...), errors.Join(err, f.undo(ctx, janitor))
				janitor.hangUp(ctx)
			}
		}
	}
	return left, err
}

func (f *footprint) undo(ctx context.Context, c *Conn) (failures error) {
	try := func(what string, err error) {
		if err != nil && broker.CodeOf(err) != broker.NotFound {
			failures = errors.Join(failures, fmt.Errorf("%s could not be cleaned up: %s", what, err.Error()))
		}
	}
	admin, _ := c.Admin() // only what went through it needs it
	if f.made[resource{kindVhost, c.Vhost()}] {
		try("vhost "+c.Vhost(), admin.DeleteVhost(ctx, c.Vhost()))
		return failures
	}
	for name, before := range f.policies {
		if before == nil {
			try("policy "+name.name, admin.DeletePolicy(ctx, name.name, name.operator))
		} else {
			try("policy "+name.name, admin.SetPolicy(ctx, *before))
		}
	}
	if len(f.made)+len(f.bindings) == 0 {
		return failures
	}
	topology, err := c.Topology(ctx)
	if try("what the script made", err); err != nil {
		return failures
	}
	for _, b := range f.bindings {
		try("a binding of "+b.Source, topology.Unbind(ctx, b))
	}
	for r := range f.made {
		if r.kind == broker.KindExchange {
			err = topology.DeleteExchange(ctx, r.name, broker.Condition{})
		} else if _, err = topology.DeleteQueue(ctx, r.name, broker.Condition{}); broker.CodeOf(err) == broker.ResourceLocked {
			err = nil // it is exclusive, and goes as soon as the broker notices that its connection has
		}
		try(string(r.kind)+" "+r.name, err)
	}
	return failures
}
