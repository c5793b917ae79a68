package topology

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/diff"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/textfile"
	"stompsh/shell/internal/topo"
)

const (
	// MaxDefinitions is the size of the largest definitions file that is read, in bytes.
	MaxDefinitions = 128 << 20
	// maxRemarks is the most notes that one import prints.
	maxRemarks = 20
)

func definitionCommands() []*interp.Entry {
	file := command.Params{command.Required("FILE", command.File)}
	examples := []string{
		"queue declare jobs",
		"export definitions.json",
		"queue delete jobs",
		"import definitions.json",
		"expect queue jobs",
	}
	importing := onAdmin(command.Spec{
		Name: "import", Summary: "Add the topology in RabbitMQ's definitions JSON",
		Detail: "It reads vhosts, exchanges, queues, bindings and policies. " +
			"A file of one vhost goes into the current one. On a live broker it needs --api.",
		Params: file,
		Flags: command.Params{
			command.Toggle("this-vhost", "of a whole broker's file, take only the current vhost"),
			command.Toggle("with-users", "also write the file's users, passwords and permissions, in place of any of the same names"),
			command.Toggle("dry-run", "change nothing, and show what would be added and how routing would change"),
		},
		Examples: examples,
	}, runImport)
	importing.DryRunFlag = "dry-run"
	return []*interp.Entry{importing, {
		Spec: command.Spec{
			Name: "export", Summary: "Write the topology as RabbitMQ's definitions JSON",
			Detail: "Users, password hashes, permissions and runtime parameters are never written. " +
				"- is standard output. On a live broker it needs --api.",
			Params: file,
			Flags: command.Params{
				command.Toggle("this-vhost", "only the current vhost, in the form that fits any vhost"),
			},
			Examples: examples,
		},
		Needs: target.Admin, Traits: interp.WritesFile, Run: runExport,
	}}
}

// ParseDefinitions parses a definitions file, one element a vhost. A mistake is a usage error that starts with name.
func ParseDefinitions(text []byte, name string) ([]*broker.Definitions, error) {
	all, err := gateway.ParseDefinitions(text)
	if err != nil {
		return nil, fail.Usage("%s: %w", name, err)
	}
	return all, nil
}

// ReadDefinitions reads a definitions file that a step names.
func ReadDefinitions(ctx context.Context, call *interp.Call, name string) ([]*broker.Definitions, error) {
	text, err := readDefinitionsText(ctx, call, name)
	if err != nil {
		return nil, err
	}
	return ParseDefinitions(text, name)
}

func readDefinitionsText(ctx context.Context, call *interp.Call, name string) ([]byte, error) {
	file, err := call.Open(ctx, name)
	if err != nil && looksLikeLogin(name) {
		// The error would repeat the name, and with it the password.
		return nil, fail.Usage("there is no such file, and its name looks like USER:PASSWORD@HOST; " +
			"a broker's URL starts with a scheme, such as amqp:// or http://")
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return textfile.ReadLimited(syntax.Decode(file), name, MaxDefinitions)
}

// looksLikeLogin reports whether a name may be a URL with a password, but without its scheme.
func looksLikeLogin(name string) bool {
	_, afterUser, _ := strings.Cut(name, ":")
	return strings.Contains(afterUser, "@") && !strings.HasPrefix(afterUser, "//")
}

func parseAccounts(text []byte, name string) (broker.Accounts, error) {
	accounts, err := gateway.ParseAccounts(text)
	if err != nil {
		return accounts, fail.Usage("%s: %w", name, err)
	}
	return accounts, nil
}

// Preload gives a session's engine the topology and the users of a definitions file.
func Preload(ctx context.Context, s *interp.Session, path string) error {
	text, err := textfile.Read(path, MaxDefinitions)
	if err != nil {
		return err
	}
	accounts, err := parseAccounts(text, path)
	if err != nil {
		return err
	}
	engine := s.Hub.Current.Target.Engine
	all, err := ParseDefinitions(text, path)
	if err != nil && !hasOnlyAccounts(accounts, err) {
		return err
	}
	remarks, err := engine.Vhost(s.Hub.Current.Vhost()).Import(ctx, all)
	noteRemarks(s.Reporter, slices.Concat(remarksOf(all), remarks))
	if err != nil {
		return err
	}
	return engine.Gatekeeper().SetAccounts(ctx, accounts)
}

// hasOnlyAccounts reports whether a file has accounts, and could not be parsed only because it has no topology.
func hasOnlyAccounts(accounts broker.Accounts, parseErr error) bool {
	count := len(accounts.Users) + len(accounts.Permissions) + len(accounts.TopicPermissions)
	return count > 0 && errors.Is(parseErr, broker.ErrNoTopology)
}

func noteRemarks(to interp.Reporter, remarks []string) {
	for _, remark := range remarks[:min(len(remarks), maxRemarks)] {
		to.Note("%s", remark)
	}
	if len(remarks) > maxRemarks {
		to.Note("and %d more like those", len(remarks)-maxRemarks)
	}
}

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
	all, err := ParseDefinitions(text, name)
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

// remarksOf returns what the parser noted about the definitions of all the vhosts.
func remarksOf(all []*broker.Definitions) (remarks []string) {
	for _, d := range all {
		remarks = append(remarks, d.Remarks...)
	}
	return remarks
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

func runExport(ctx context.Context, call *interp.Call) error {
	admin, err := call.Conn.Admin()
	if err != nil {
		return err
	}
	all, err := admin.Export(ctx, !call.Has("this-vhost"))
	if err != nil {
		return err
	}
	if view, err := call.Conn.Inspect().View(ctx); err == nil {
		if access, live := view.Access(ctx); live && !access.Administrator {
			call.Note("user %s is not an administrator, "+
				"so this is built from the listings of the vhosts that they may enter", access.User)
		}
	}
	text, err := gateway.FormatDefinitions(all)
	if err != nil {
		return err
	}
	name := call.Text("FILE")
	if name == "-" {
		call.Emit(event.Document{Text: render.ShowableJSON(text)})
		return nil
	}
	if err := os.WriteFile(call.Path(name), text, 0o666); err != nil {
		return fail.AsUsage(err)
	}
	call.Emit(event.Change{Action: "exported", Kind: "file", Name: name, Reason: summarize(all)})
	return nil
}

// summarize counts what the definitions hold, as in "1 vhost, 2 exchanges, …".
func summarize(all []*broker.Definitions) string {
	var exchanges, queues, bindings, policies int
	for _, d := range all {
		exchanges += len(d.Exchanges)
		queues += len(d.Queues)
		bindings += len(d.Bindings)
		policies += len(d.Policies)
	}
	return strings.Join([]string{
		render.Count(len(all), "vhost"),
		render.Count(exchanges, "exchange"),
		render.Count(queues, "queue"),
		render.Count(bindings, "binding"),
		strings.Replace(render.Count(policies, "policy"), "policys", "policies", 1),
	}, ", ")
}
