package cleanup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// accounts is what a test has done to a broker's users and permissions.
type accounts struct {
	// before is all that the broker had before the first change.
	before broker.Accounts
	// footprint is that of the connection which made the first change.
	footprint *Footprint
	// users, permissions and topics hold the names of what the test has set or deleted.
	users               map[string]bool
	permissions, topics map[grant]bool
}

// grant names a user's permission in a vhost, or all their topic permissions there.
type grant struct{ user, vhost string }

// Gatekeeper records the users and permissions that a test changes, so that they can be restored.
func (t *Tracker) Gatekeeper(inner broker.Gatekeeper) broker.Gatekeeper {
	return gatekeeperTracker{inner, t}
}

type gatekeeperTracker struct {
	broker.Gatekeeper
	*Tracker
}

// change records what is about to be changed, and then waits for the change even after Ctrl-C.
func (t gatekeeperTracker) change(ctx context.Context, record func(*accounts), apply func(context.Context) error) error {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if t.broker.accounts == nil {
		before, err := t.Accounts(ctx)
		if err != nil {
			return err
		}
		t.broker.accounts = &accounts{
			before: before, footprint: t.footprint(),
			users: map[string]bool{}, permissions: map[grant]bool{}, topics: map[grant]bool{},
		}
	}
	record(t.broker.accounts)
	return apply(ctx)
}

func (t gatekeeperTracker) SetAccounts(ctx context.Context, set broker.Accounts) error {
	return t.change(ctx, func(a *accounts) { a.touch(set) }, func(ctx context.Context) error { return t.Gatekeeper.SetAccounts(ctx, set) })
}

func (t gatekeeperTracker) DeleteUser(ctx context.Context, name string) error {
	record := func(a *accounts) { a.touch(accountOf(a.before, name)) }
	return t.change(ctx, record, func(ctx context.Context) error { return t.Gatekeeper.DeleteUser(ctx, name) })
}

func (t gatekeeperTracker) DeletePermission(ctx context.Context, user, vhost string) error {
	record := func(a *accounts) { a.permissions[grant{user, vhost}] = true }
	return t.change(ctx, record, func(ctx context.Context) error { return t.Gatekeeper.DeletePermission(ctx, user, vhost) })
}

func (t gatekeeperTracker) DeleteTopicPermission(ctx context.Context, user, vhost, exchange string) error {
	record := func(a *accounts) { a.topics[grant{user, vhost}] = true }
	return t.change(ctx, record, func(ctx context.Context) error { return t.Gatekeeper.DeleteTopicPermission(ctx, user, vhost, exchange) })
}

func (a *accounts) touch(some broker.Accounts) {
	for _, u := range some.Users {
		a.users[u.Name] = true
	}
	for _, p := range some.Permissions {
		a.permissions[grant{p.User, p.Vhost}] = true
	}
	for _, p := range some.TopicPermissions {
		a.topics[grant{p.User, p.Vhost}] = true
	}
}

// accountOf returns one user, if there is one of that name, with their permissions.
func accountOf(all broker.Accounts, user string) broker.Accounts {
	return broker.Accounts{
		Users:            only(all.Users, func(u broker.User) bool { return u.Name == user }),
		Permissions:      only(all.Permissions, func(p broker.Permission) bool { return p.User == user }),
		TopicPermissions: only(all.TopicPermissions, func(p broker.TopicPermission) bool { return p.User == user }),
	}
}

func only[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

// restore puts back the users and permissions that the test has changed or deleted, and deletes those that it has made.
func (a *accounts) restore(ctx context.Context, site Site, out *report) {
	keeper, err := site.Gatekeeper(ctx)
	var now broker.Accounts
	if err == nil {
		now, err = keeper.Accounts(ctx)
	}
	if err != nil {
		out.fail("the users and permissions", err)
		return
	}
	// A user of the test's own that stays keeps the permissions which its client needs.
	isMade := func(user string) bool { return a.users[user] && len(accountOf(a.before, user).Users) == 0 }
	// A permission in a vhost that the test has made or deleted goes, or stays, with that vhost.
	isRestored := func(g grant) bool {
		f := a.footprint.broker.footprints[g.vhost]
		return !isMade(g.user) && (f == nil || !f.madeVhost && !f.vhostDeleted)
	}
	for _, name := range slices.Sorted(maps.Keys(a.users)) {
		if isMade(name) {
			removeUser(ctx, site.Guard(), keeper, accountOf(now, name), out)
		} else {
			out.fail("the user "+name, restoreUser(ctx, keeper, accountOf(a.before, name).Users[0], accountOf(now, name).Users))
		}
	}
	for g := range a.permissions {
		if isRestored(g) {
			out.fail(fmt.Sprintf("the permission of %s in vhost %s", g.user, g.vhost), a.restorePermission(ctx, keeper, g))
		}
	}
	for g := range a.topics {
		if isRestored(g) {
			out.fail(fmt.Sprintf("the topic permissions of %s in vhost %s", g.user, g.vhost), a.restoreTopics(ctx, keeper, g, now))
		}
	}
}

func removeUser(ctx context.Context, g guard.Guard, keeper broker.Gatekeeper, account broker.Accounts, out *report) {
	if len(account.Users) == 0 {
		return
	}
	name := account.Users[0].Name
	var vhosts []string
	for _, p := range account.Permissions {
		vhosts = append(vhosts, p.Vhost)
	}
	why, err := out.patiently(ctx, func() (string, error) { return g.RemovingUser(ctx, name, vhosts) })
	if why != "" {
		out.stays("the user "+name, why)
		return
	}
	if err == nil {
		err = keeper.DeleteUser(ctx, name)
	}
	out.fail("the user "+name, err)
}

// restoreUser takes the user as they are now, or no user if they have been deleted.
func restoreUser(ctx context.Context, keeper broker.Gatekeeper, before broker.User, now []broker.User) error {
	// Limits can only be added to a user, but a negative one is none.
	limits := broker.UsageLimits{}
	for _, u := range now {
		for name := range u.Limits {
			limits[name] = -1
		}
	}
	maps.Copy(limits, before.Limits)
	before.Limits = limits
	return keeper.SetAccounts(ctx, broker.Accounts{Users: []broker.User{before}})
}

func (a *accounts) restorePermission(ctx context.Context, keeper broker.Gatekeeper, g grant) error {
	before := only(a.before.Permissions, func(p broker.Permission) bool { return grant{p.User, p.Vhost} == g })
	if len(before) == 0 {
		return keeper.DeletePermission(ctx, g.user, g.vhost)
	}
	return keeper.SetAccounts(ctx, broker.Accounts{Permissions: before})
}

func (a *accounts) restoreTopics(ctx context.Context, keeper broker.Gatekeeper, g grant, now broker.Accounts) error {
	isGranted := func(p broker.TopicPermission) bool { return grant{p.User, p.Vhost} == g }
	before := only(a.before.TopicPermissions, isGranted)
	for _, p := range only(now.TopicPermissions, isGranted) {
		if slices.ContainsFunc(before, func(old broker.TopicPermission) bool { return old.Exchange == p.Exchange }) {
			continue
		}
		if err := keeper.DeleteTopicPermission(ctx, g.user, g.vhost, p.Exchange); err != nil {
			return err
		}
	}
	return keeper.SetAccounts(ctx, broker.Accounts{TopicPermissions: before})
}
