package topology

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/textfile"
)

const (
	// maxDefinitions is the size of the largest definitions file that is read, in bytes.
	maxDefinitions = 128 << 20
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
			command.Toggle("with-users",
				"also write the file's users, passwords and permissions, in place of any of the same names"),
			command.Toggle("dry-run", "change nothing, and show what would be added and how routing would change"),
		},
		Examples: examples,
	}, runImport)
	importing.DryRunFlag = "dry-run"
	return []*interp.Entry{importing, {
		Spec: command.Spec{
			Name: "export", Summary: "Write the topology as RabbitMQ's definitions JSON",
			Detail: "Users, password hashes, permissions, shovels and upstreams are never written; a vhost's limits are. " +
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

// parseDefinitions parses a definitions file, one element a vhost. A mistake is a usage error that starts with name.
func parseDefinitions(text []byte, name string) ([]*broker.Definitions, error) {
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
	return parseDefinitions(text, name)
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
	return textfile.ReadLimited(syntax.Decode(file), name, maxDefinitions)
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
	text, err := textfile.Read(path, maxDefinitions)
	if err != nil {
		return err
	}
	accounts, err := parseAccounts(text, path)
	if err != nil {
		return err
	}
	engine := s.Hub.Current.Target.Engine
	all, err := parseDefinitions(text, path)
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

// remarksOf returns what the parser noted about the definitions of all the vhosts.
func remarksOf(all []*broker.Definitions) (remarks []string) {
	for _, d := range all {
		remarks = append(remarks, d.Remarks...)
	}
	return remarks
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
