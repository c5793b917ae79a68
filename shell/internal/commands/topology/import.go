package topology

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/diff"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
)

func runImport(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	name := call.Text("FILE")
	text, err := readDefinitionsText(ctx, call, name)
	if err != nil {
		return err
	}
	if !call.Has("with-users") {
		return importTopology(ctx, call, admin, text)
	}
	accounts, err := parseAccounts(text, name)
	if err != nil {
		return err
	}
	if err := importTopology(ctx, call, admin, text); err != nil && !hasOnlyAccounts(accounts, err) {
		return err
	}
	return importAccounts(ctx, call, accounts, phrase.If(call.Has("this-vhost"), "%s", call.Conn.Vhost()))
}

func importTopology(ctx context.Context, call *interp.Call, admin broker.Admin, text []byte) error {
	name := call.Text("FILE")
	all, err := parseDefinitions(text, name)
	if err != nil {
		return err
	}
	elsewhere := func(d *broker.Definitions) bool { return d.Vhost.Name != "" && d.Vhost.Name != call.Conn.Vhost() }
	if call.Has("this-vhost") {
		all = slices.DeleteFunc(all, elsewhere)
		if len(all) == 0 {
			return fail.Usage("%s has no vhost %s", name, call.Conn.Vhost())
		}
	}
	if call.Has("dry-run") {
		return previewImport(ctx, call, all)
	}
	remarks, err := admin.Import(ctx, all)
	remarks = slices.Concat(remarksOf(all), remarks)
	var imported []*broker.Definitions
	var missing []string
	if err == nil {
		imported, missing = verifyImport(ctx, call, all)
	}
	// RabbitMQ passes over some mistakes in silence, such as a quorum queue that is not durable.
	if call.Conn.Target.Can(target.Live) && len(missing) > 0 {
		for _, what := range missing {
			remarks = append(remarks, what+" was left out by the broker, which gave no reason")
		}
		err = broker.Refuse(broker.PreconditionFailed, "some of the definitions were left out; the rest were imported")
	}
	noteRemarks(call.Reporter, remarks)
	if err != nil {
		return err
	}
	call.Emit(event.Change{Action: "imported", Kind: "file", Name: name, Reason: summarize(imported)})
	if at := slices.IndexFunc(all, elsewhere); at >= 0 {
		call.Note("this connection is in vhost %s; to enter another, write: vhost use %s",
			call.Conn.Vhost(), syntax.Quote(all[at].Vhost.Name))
	}
	return nil
}

// previewImport shows how the broker would differ after an import.
func previewImport(ctx context.Context, call *interp.Call, all []*broker.Definitions) error {
	current, err := topo.FetchAll(ctx, call.Conn.Target, func(name string) bool {
		return slices.ContainsFunc(all, func(d *broker.Definitions) bool { return cmp.Or(d.Vhost.Name, call.Conn.Vhost()) == name })
	})
	if err != nil {
		return err
	}
	var report diff.Report
	for _, d := range all {
		d.Vhost.Name = cmp.Or(d.Vhost.Name, call.Conn.Vhost())
		var before *topo.Vhost
		if at := slices.IndexFunc(current, func(v *topo.Vhost) bool { return v.Name == d.Vhost.Name }); at >= 0 {
			before = current[at]
		}
		if err := report.AddImport(ctx, before, d); err != nil {
			return err
		}
	}
	report.Emit(call, len(all) > 1)
	if slices.ContainsFunc(report.Differences, func(d event.Difference) bool { return d.NeedsDelete }) {
		call.Note("import leaves a queue or exchange that exists as it is, so the marked changes would not be made")
	}
	call.Note("%s, and nothing was imported", render.Count(len(report.Differences), "difference"))
	return nil
}

// verifyImport returns the part of the definitions that the broker now has, and names the queues
// and policies that it lacks. Those are what a broker may leave out without refusing the file.
func verifyImport(
	ctx context.Context, call *interp.Call, all []*broker.Definitions,
) (imported []*broker.Definitions, missing []string) {
	for _, d := range all {
		vhost := cmp.Or(d.Vhost.Name, call.Conn.Vhost())
		queues, policies, err := queuesAndPolicies(ctx, call, vhost)
		if err != nil {
			call.Note("what vhost %s now holds could not be checked: %v", vhost, err)
			imported = append(imported, d)
			continue
		}
		found := &broker.Definitions{Exchanges: d.Exchanges, Bindings: d.Bindings}
		for _, q := range d.Queues {
			if queues[q.Name] {
				found.Queues = append(found.Queues, q)
			} else {
				missing = append(missing, "queue '"+q.Name+"'")
			}
		}
		for _, p := range d.Policies {
			isSame := func(other broker.Policy) bool { return other.Name == p.Name && other.Operator == p.Operator }
			if slices.ContainsFunc(policies, isSame) {
				found.Policies = append(found.Policies, p)
			} else {
				missing = append(missing, "policy '"+p.Name+"'")
			}
		}
		imported = append(imported, found)
	}
	return imported, missing
}

func queuesAndPolicies(ctx context.Context, call *interp.Call, vhost string) (map[string]bool, []broker.Policy, error) {
	from := call.Conn.Target.AdminFor(vhost)
	names, err := inspect.ListNames(ctx, from, broker.KindQueue)
	if err != nil {
		return nil, nil, err
	}
	queues := make(map[string]bool, len(names))
	for _, name := range names {
		queues[name] = true
	}
	policies, err := from.Policies(ctx)
	return queues, policies, err
}

// importAccounts writes the users and permissions of a definitions file. With only, it leaves out those of other vhosts.
func importAccounts(ctx context.Context, call *interp.Call, accounts broker.Accounts, only string) error {
	if only != "" {
		accounts.Permissions = slices.DeleteFunc(accounts.Permissions, func(p broker.Permission) bool { return p.Vhost != only })
		accounts.TopicPermissions = slices.DeleteFunc(accounts.TopicPermissions, func(p broker.TopicPermission) bool { return p.Vhost != only })
		accounts.Users = slices.DeleteFunc(accounts.Users, func(u broker.User) bool {
			return !slices.ContainsFunc(accounts.Permissions, func(p broker.Permission) bool { return p.User == u.Name })
		})
	}
	what := render.Count(len(accounts.Users), "user") + " and " + render.Count(len(accounts.Permissions)+len(accounts.TopicPermissions), "permission")
	if call.Has("dry-run") {
		call.Note("%s would be written, in place of any of the same names", what)
		return nil
	}
	keeper, err := call.Conn.Gatekeeper()
	if err != nil {
		return err
	}
	return call.Changed(keeper.SetAccounts(ctx, accounts), event.Change{Action: "imported", Kind: "file", Name: call.Text("FILE"), Reason: what})
}
