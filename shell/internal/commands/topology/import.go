package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

func runImport(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	name := call.Text("FILE")
	file, err := ReadDefinitions(ctx, call, name)
	if err != nil {
		return err
	}
	if len(file.Vhosts) == 0 && !call.Has("with-users") {
		return fail.Usage("%s has only users and permissions; to import those, add --with-users", name)
	}
	if call.Has("this-vhost") {
		if err := keepThisVhost(call, file); err != nil {
			return err
		}
	}
	if call.Has("dry-run") {
		return previewImport(ctx, call, file)
	}
	if err := requireMajority(ctx, call); err != nil {
		return err
	}
	if len(file.Vhosts) > 0 {
		err = importTopology(ctx, call, admin, file)
	}
	// After a partial import the user is told that the rest is in force, and the accounts are part of that.
	isPartial := errors.Is(err, definitions.ErrLeftOut) || fail.Is[partlyApplied](err)
	if !call.Has("with-users") || err != nil && !isPartial {
		return err
	}
	return cmp.Or(importAccounts(ctx, call, file.Accounts), err)
}

// requireMajority fails for a cluster that would leave the request waiting, and might apply it much later.
func requireMajority(ctx context.Context, call *interp.Call) error {
	v, err := call.Conn.Inspect().Whole().Load(ctx, snapshot.Health)
	if err != nil {
		return err
	}
	if why := v.Broker.Health.WhyNoMajority(); why != "" {
		return errors.New("nothing was imported, since " + why)
	}
	return nil
}

func importAccounts(ctx context.Context, call *interp.Call, accounts broker.Accounts) error {
	keeper, err := call.Conn.Gatekeeper(ctx)
	if err != nil {
		return err
	}
	err = keeper.SetAccounts(ctx, accounts)
	return call.Changed(err, event.Change{Action: "imported", Kind: "file", Name: call.Text("FILE"), Reason: countAccounts(accounts)})
}

// partlyApplied is the error for an import of which the broker holds all but some entries.
type partlyApplied struct{ error }

// Unwrap returns the refusal.
func (e partlyApplied) Unwrap() error { return e.error }

func keepThisVhost(call *interp.Call, file *definitions.Contents) error {
	current := call.Conn.Vhost()
	hadTopology := len(file.Vhosts) > 0
	file.Vhosts = slices.DeleteFunc(file.Vhosts, func(d *broker.Definitions) bool { return vhostOf(call, d) != current })
	if hadTopology && len(file.Vhosts) == 0 {
		return fail.Usage("%s has no vhost %s", call.Text("FILE"), current)
	}
	file.Accounts = accountsIn(file.Accounts, current)
	file.Globals = nil
	return nil
}

// vhostOf names the vhost that some definitions go into.
func vhostOf(call *interp.Call, d *broker.Definitions) string {
	return cmp.Or(d.Vhost.Name, call.Conn.Vhost())
}

// loadDestinations returns those of the definitions' vhosts that exist.
func loadDestinations(ctx context.Context, call *interp.Call, all []*broker.Definitions) (*snapshot.Snapshot, error) {
	wanted := map[string]bool{}
	for _, d := range all {
		wanted[vhostOf(call, d)] = true
	}
	seen, err := inspect.LoadBroker(ctx, call.Conn.Target, snapshot.Topology|snapshot.Health, func(name string) bool { return wanted[name] })
	if err != nil {
		return nil, err
	}
	return seen, inspect.AddAdministration(ctx, call.Conn.Target, seen, snapshot.Limits)
}

// importTopology does not take the broker's word for success, since RabbitMQ passes over some entries in silence.
// It looks at what the definitions would change, both before the import and after it.
func importTopology(ctx context.Context, call *interp.Call, admin broker.Admin, file *definitions.Contents) error {
	all := file.Vhosts
	before, err := loadDestinations(ctx, call, all)
	if err != nil {
		return err
	}
	remarks, err := admin.Import(ctx, all)
	noteRemarks(call.Reporter, slices.Concat(remarksOf(all), remarks))
	if err != nil {
		return err
	}
	after, err := loadDestinations(ctx, call, all)
	if err == nil {
		err = verifyImport(call, after, all)
	} else {
		err = unverified(err)
	}
	if err != nil {
		return err
	}
	summary := summarizeImport(call, before, after, all) + leftOutOnPurpose(call, file)
	call.Emit(event.Change{Action: "imported", Kind: "file", Name: call.Text("FILE"), Reason: summary})
	if at := slices.IndexFunc(all, func(d *broker.Definitions) bool { return vhostOf(call, d) != call.Conn.Vhost() }); at >= 0 {
		call.Note("this connection is in vhost %s; to enter another, write: vhost use %s",
			call.Conn.Vhost(), syntax.Quote(all[at].Vhost.Name))
	}
	return nil
}

func unverified(err error) error {
	return fmt.Errorf("the definitions were sent, but the result could not be verified: %w", err)
}

// verifyImport fails unless the broker holds all that the definitions ask for.
func verifyImport(call *interp.Call, after *snapshot.Snapshot, all []*broker.Definitions) error {
	var unapplied []string
	leftOut := 0
	for _, d := range all {
		v := after.Vhost(vhostOf(call, d))
		if v == nil {
			return unverified(fmt.Errorf("the broker does not show vhost %s", vhostOf(call, d)))
		}
		if err := v.RequireWhole(snapshot.Topology); err != nil {
			return unverified(err)
		}
		for _, pending := range diff.Pending(v, d) {
			// The engine has already failed for any policy that it could not take, and drops mirroring on purpose.
			if pending.Kind != broker.KindPolicy || call.Conn.Target.Engine == nil {
				unapplied = append(unapplied, describeUnapplied(pending, len(all) > 1))
			}
		}
		for _, remark := range d.Remarks {
			if remark.Fate == broker.EntryLeftOut {
				leftOut++
			}
		}
	}
	noteRemarks(call.Reporter, unapplied)
	if count := len(unapplied) + leftOut; count > 0 {
		return partlyApplied{broker.Refuse(broker.PreconditionFailed, "%d of the definitions could not be applied; the rest are in force", count)}
	}
	return nil
}

func describeUnapplied(d event.Difference, nameVhost bool) string {
	what := fmt.Sprintf("%s '%s'", d.Kind, d.Name) + wording.If(nameVhost, " in vhost %s", d.Vhost)
	if d.Change == diff.Added {
		return what + " was left out by the broker, which gave no reason; --dry-run may tell why"
	}
	return what + " was not changed (" + strings.Join(d.Details, ", ") + ")" + wording.If(d.NeedsDelete, "; it must be deleted first")
}

// summarizeImport counts the entries that the import has made or changed, and those that it found as they should be.
func summarizeImport(call *interp.Call, before, after *snapshot.Snapshot, all []*broker.Definitions) string {
	made := map[broker.Kind]int{}
	unchanged := 0
	for _, d := range all {
		name := vhostOf(call, d)
		changes := entriesOnly(diff.Pending(before.Vhost(name), d))
		for _, change := range changes {
			made[change.Kind]++
		}
		unchanged += len(entriesOnly(diff.Pending(nil, d))) - len(changes)
		// Only a policy can still be pending. It counts if the engine has taken it without its mirroring.
		for _, pending := range diff.Pending(after.Vhost(name), d) {
			if pending.Change == diff.Added {
				made[pending.Kind]--
			}
		}
	}
	counts := tally{
		vhosts: len(all), exchanges: made[broker.KindExchange], queues: made[broker.KindQueue],
		bindings: made[broker.KindBinding], policies: made[broker.KindPolicy],
	}
	return counts.String() + wording.If(unchanged > 0, "; %d already in force", unchanged)
}

// entriesOnly drops the changes to a vhost's own settings.
func entriesOnly(changes []event.Difference) []event.Difference {
	return slices.DeleteFunc(changes, func(d event.Difference) bool { return d.Kind == broker.KindVhost })
}

// leftOutOnPurpose ends the summary with what an import never writes, or writes only when it is asked to.
func leftOutOnPurpose(call *interp.Call, file *definitions.Contents) string {
	var shovels, upstreams int
	others := len(snapshot.WithoutIdentity(file.Globals))
	for _, d := range file.Vhosts {
		for _, p := range d.Parameters {
			switch {
			case p.Component == broker.Shovel:
				shovels++
			case p.Component == broker.FederationUpstream:
				upstreams++
			case p.Component != broker.FederationUpstreamSet || call.Conn.Target.Engine == nil:
				others++
			}
		}
	}
	var counts []string
	add := func(count int, noun string) {
		if count > 0 {
			counts = append(counts, wording.Count(count, noun))
		}
	}
	add(shovels, "shovel")
	add(upstreams, "upstream")
	add(others, "other parameter")
	if !call.Has("with-users") {
		add(len(file.Accounts.Users), "user")
		add(len(file.Accounts.Permissions)+len(file.Accounts.TopicPermissions), "permission")
	}
	return wording.If(len(counts) > 0, "; skipped on purpose: %s", strings.Join(counts, ", "))
}

// accountsIn keeps the permissions of one vhost, and the users who have one there.
func accountsIn(accounts broker.Accounts, vhost string) broker.Accounts {
	var kept broker.Accounts
	permitted := map[string]bool{}
	for _, p := range accounts.Permissions {
		if p.Vhost == vhost {
			kept.Permissions = append(kept.Permissions, p)
			permitted[p.User] = true
		}
	}
	for _, p := range accounts.TopicPermissions {
		if p.Vhost == vhost {
			kept.TopicPermissions = append(kept.TopicPermissions, p)
			permitted[p.User] = true
		}
	}
	for _, u := range accounts.Users {
		if permitted[u.Name] {
			kept.Users = append(kept.Users, u)
		}
	}
	return kept
}

func countAccounts(accounts broker.Accounts) string {
	permissions := len(accounts.Permissions) + len(accounts.TopicPermissions)
	return wording.Count(len(accounts.Users), "user") + " and " + wording.Count(permissions, "permission")
}
