package cleanup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/grace"
)

// Admin records what a test creates through the management API, so that it can be removed afterwards.
func (t *Tracker) Admin(inner broker.Admin) broker.Admin { return adminTracker{inner, t} }

type adminTracker struct {
	broker.Admin
	*Tracker
}

// rememberPolicy notes what a policy's name stands for, unless the test has changed that already.
func (t adminTracker) rememberPolicy(ctx context.Context, name policyName) error {
	if _, known := t.footprint().policies[name]; known {
		return nil
	}
	all, err := t.Policies(ctx)
	if err != nil {
		return err
	}
	t.footprint().policies[name] = findPolicy(all, name)
	return nil
}

func findPolicy(all []broker.Policy, name policyName) *broker.Policy {
	at := slices.IndexFunc(all, func(p broker.Policy) bool { return policyName{p.Name, p.Operator} == name })
	if at < 0 {
		return nil
	}
	return &all[at]
}

func (t adminTracker) SetPolicy(ctx context.Context, p broker.Policy) error {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if err := t.rememberPolicy(ctx, policyName{p.Name, p.Operator}); err != nil {
		return err
	}
	return t.Admin.SetPolicy(ctx, p)
}

func (t adminTracker) DeletePolicy(ctx context.Context, name string, operator bool) error {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if err := t.rememberPolicy(ctx, policyName{name, operator}); err != nil {
		return err
	}
	return t.Admin.DeletePolicy(ctx, name, operator)
}

func (t adminTracker) DeclareVhost(ctx context.Context, v broker.Vhost) (bool, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	created, err := t.Admin.DeclareVhost(ctx, v)
	if created {
		f := t.footprintIn(v.Name)
		f.madeVhost = !f.vhostExisted
	}
	return created, err
}

// DeleteVhost keeps a vhost that was there before from counting as made, should it be declared again.
func (t adminTracker) DeleteVhost(ctx context.Context, name string) error {
	if err := t.Admin.DeleteVhost(ctx, name); err != nil {
		return err
	}
	f := t.footprintIn(name)
	f.vhostExisted = !f.madeVhost
	return nil
}

// Import counts as made whatever each vhost's definitions lacked before.
func (t adminTracker) Import(ctx context.Context, all []*broker.Definitions) ([]string, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	for _, d := range all {
		f := t.footprintIn(cmp.Or(d.Vhost.Name, t.vhost))
		before, exportErr := f.admin(ctx).Export(ctx, false)
		if exportErr == nil {
			f.addNew(d, before)
			continue
		}
		if d.VhostMustExist {
			break // The import itself refuses a missing vhost, before it changes anything.
		}
		created, _ := t.DeclareVhost(ctx, broker.Vhost{Name: f.vhost})
		if !created {
			return nil, exportErr
		}
	}
	return t.Admin.Import(ctx, all)
}

// addNew records whatever is in the imported definitions and not in the vhost's export.
func (f *Footprint) addNew(imported *broker.Definitions, exported []*broker.Definitions) {
	before := &broker.Definitions{}
	if len(exported) > 0 {
		before = exported[0]
	}
	if imported.Limits != nil && f.limits == nil {
		f.limits = broker.UsageLimits{}
		maps.Copy(f.limits, before.Limits)
	}
	old := map[broker.Resource]bool{}
	for _, q := range before.Queues {
		old[queue(q.Name)] = true
	}
	for _, x := range before.Exchanges {
		old[exchange(x.Name)] = true
	}
	oldBindings := map[string]bool{}
	for _, b := range before.Bindings {
		oldBindings[b.ID()] = true
	}
	for _, q := range imported.Queues {
		if !old[queue(q.Name)] {
			f.created(queue(q.Name))
		}
	}
	for _, x := range imported.Exchanges {
		if !old[exchange(x.Name)] && !x.BuiltIn() {
			f.created(exchange(x.Name))
		}
	}
	for _, b := range imported.Bindings {
		if !oldBindings[b.ID()] && !f.oldBindings[b.ID()] {
			f.bindings[b.ID()] = b
		}
	}
	for _, p := range imported.Policies {
		name := policyName{p.Name, p.Operator}
		if _, known := f.policies[name]; !known {
			f.policies[name] = findPolicy(before.Policies, name)
		}
	}
}
