package cleanup

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
)

// Admin records what a test creates through the management API, so that it can be removed afterwards.
func (t *Tracker) Admin(inner broker.Admin) broker.Admin { return adminTracker{inner, t} }

type adminTracker struct {
	broker.Admin
	*Tracker
}

// rememberPolicy notes what a policy's name stands for, unless the test has changed that already.
func (t adminTracker) rememberPolicy(ctx context.Context, next broker.Policy) error {
	all, err := t.Policies(ctx)
	if err == nil {
		t.footprint().rememberPolicy(next, all)
	}
	return err
}

func (f *Footprint) rememberPolicy(next broker.Policy, before []broker.Policy) {
	name := policyName{next.Name, next.Operator}
	change, known := f.policies[name]
	if !known {
		change.before = findPolicy(before, name)
	}
	change.set = append(change.set, next.Definition)
	f.policies[name] = change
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
	if err := t.rememberPolicy(ctx, p); err != nil {
		return err
	}
	return t.Admin.SetPolicy(ctx, p)
}

func (t adminTracker) DeletePolicy(ctx context.Context, name string, operator bool) error {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if err := t.rememberPolicy(ctx, broker.Policy{Name: name, Operator: operator}); err != nil {
		return err
	}
	return t.Admin.DeletePolicy(ctx, name, operator)
}

func (t adminTracker) DeclareVhost(ctx context.Context, v broker.Vhost) (bool, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	f := t.footprintIn(v.Name)
	before, _ := f.export(ctx) // A vhost that is missing has no settings to restore.
	created, err := t.Admin.DeclareVhost(ctx, v)
	if created {
		f.madeVhost = !f.vhostExisted
		f.vhostDeleted = false
	} else if err == nil && before != nil {
		f.rememberSettings(&broker.Definitions{Vhost: v}, before)
	}
	return created, err
}

// DeleteVhost keeps a vhost that was there before from counting as made, should it be declared again.
func (t adminTracker) DeleteVhost(ctx context.Context, name string) error {
	if err := t.Admin.DeleteVhost(ctx, name); err != nil {
		return err
	}
	f := t.footprintIn(name)
	// All that the test had made or changed there has gone with it.
	delete(t.broker.footprints, name)
	fresh := t.footprintIn(name)
	fresh.vhostExisted = !f.madeVhost
	fresh.vhostDeleted = true
	return nil
}

// Import counts as made whatever each vhost's definitions lacked before.
func (t adminTracker) Import(ctx context.Context, all []*broker.Definitions) ([]string, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	for _, d := range all {
		f := t.footprintIn(cmp.Or(d.Vhost.Name, t.vhost))
		before, exportErr := f.export(ctx)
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
		f.addNew(d, &broker.Definitions{})
	}
	return t.Admin.Import(ctx, all)
}

// export returns the definitions of the vhost.
func (f *Footprint) export(ctx context.Context) (*broker.Definitions, error) {
	exported, err := f.admin(ctx).Export(ctx, false)
	if err != nil {
		return nil, err
	}
	if len(exported) == 0 {
		return &broker.Definitions{}, nil
	}
	return exported[0], nil
}

// addNew records whatever is in the imported definitions and not in the vhost's export.
func (f *Footprint) addNew(imported, before *broker.Definitions) {
	f.rememberSettings(imported, before)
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
			f.bound(b)
		}
	}
	for _, p := range imported.Policies {
		f.rememberPolicy(p, before.Policies)
	}
}
