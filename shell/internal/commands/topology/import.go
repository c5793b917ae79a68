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
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/target"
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
	if call.Has("this-vhost") {
		accounts = accountsIn(accounts, call.Conn.Vhost())
	}
	return importAccounts(ctx, call, accounts)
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
	inFile := map[string]bool{}
	for _, d := range all {
		d.Vhost.Name = cmp.Or(d.Vhost.Name, call.Conn.Vhost())
		inFile[d.Vhost.Name] = true
	}
	current, err := inspect.LoadBroker(ctx, call.Conn.Target, snapshot.Topology, func(name string) bool { return inFile[name] })
	if err != nil {
		return err
	}
	var report diff.Report
	for _, d := range all {
		if err := report.AddImport(ctx, current.Vhost(d.Vhost.Name), d); err != nil {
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
		now, err := inspect.Vhost{Name: vhost, Target: call.Conn.Target}.Load(ctx, snapshot.Queues|snapshot.Policies)
		if err != nil {
			call.Note("what vhost %s now holds could not be checked: %v", vhost, err)
			imported = append(imported, d)
			continue
		}
		found := &broker.Definitions{Exchanges: d.Exchanges, Bindings: d.Bindings}
		for _, q := range d.Queues {
			if now.Queue(q.Name) != nil {
				found.Queues = append(found.Queues, q)
			} else {
				missing = append(missing, "queue '"+q.Name+"'")
			}
		}
		for _, p := range d.Policies {
			isSame := func(other broker.Policy) bool { return other.Name == p.Name && other.Operator == p.Operator }
			if slices.ContainsFunc(now.Policies, isSame) {
				found.Policies = append(found.Policies, p)
			} else {
				missing = append(missing, "policy '"+p.Name+"'")
			}
		}
		imported = append(imported, found)
	}
	return imported, missing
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
		}
	}
	for _, u := range accounts.Users {
		if permitted[u.Name] {
			kept.Users = append(kept.Users, u)
		}
	}
	return kept
}

// importAccounts writes the users and permissions of a definitions file.
func importAccounts(ctx context.Context, call *interp.Call, accounts broker.Accounts) error {
	permissions := len(accounts.Permissions) + len(accounts.TopicPermissions)
	what := render.Count(len(accounts.Users), "user") + " and " + render.Count(permissions, "permission")
	if call.Has("dry-run") {
		call.Note("%s would be written, in place of any of the same names", what)
		return nil
	}
	keeper, err := call.Conn.Gatekeeper(ctx)
	if err != nil {
		return err
	}
	err = keeper.SetAccounts(ctx, accounts)
	return call.Changed(err, event.Change{Action: "imported", Kind: "file", Name: call.Text("FILE"), Reason: what})
}
