package topology

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

const (
	// maxDefinitions is the size of the largest definitions file that is read, in bytes.
	maxDefinitions = 128 << 20
	// maxRemarks is the most notes that one import prints.
	maxRemarks = 20
)

func definitionCommands() []*interp.Entry {
	file := params.Required("FILE", params.File)
	examples := []string{
		"queue declare jobs",
		"export definitions.json",
		"queue delete jobs",
		"import definitions.json",
		"expect queue jobs",
	}
	importing := onAdmin(params.Spec{
		Name: "import", Summary: "Add the topology in RabbitMQ's definitions JSON",
		Detail: "It reads vhosts, their limits, exchanges, queues, bindings and policies, and starts no shovel or upstream. " +
			"It fails for what it did not apply, such as a queue that exists with other arguments. " +
			"A file of one vhost goes into the current one. On a live broker it needs the management API.",
		Params: params.Params{file},
		Flags: params.Params{
			params.Toggle("this-vhost", "of a whole broker's file, take only the current vhost"),
			params.Toggle("with-users",
				"also write the file's users, passwords and permissions, in place of any of the same names"),
			params.Toggle("dry-run", "change nothing, and show what would be added or refused, and how routing would change"),
		},
		Examples: examples,
	}, runImport, guard.Drops, guard.Diversion)
	return []*interp.Entry{importing, {
		Spec: params.Spec{
			Name: "export", Summary: "Write the topology as RabbitMQ's definitions JSON",
			Detail: "Users, password hashes, permissions, shovels and upstreams are never written; a vhost's limits are. " +
				"It fails if a part of the topology cannot be seen. - is standard output. On a live broker it needs the management API.",
			Params: params.Params{interp.Written(file, outfile.Definitions)},
			Flags: params.Params{
				params.Toggle("this-vhost", "only the current vhost, in the form that fits any vhost"),
			},
			Examples: examples,
		},
		Needs: target.Admin, Traits: interp.WritesFile, Run: runExport,
	}}
}

// parseDefinitions parses a definitions file. A mistake is a usage error that starts with name.
func parseDefinitions(text []byte, name string) (*definitions.Contents, error) {
	file, err := definitions.ParseContents(text)
	if err != nil {
		return nil, fail.Usage("%s: %w", name, err)
	}
	return file, nil
}

// ReadDefinitions reads a definitions file that a step names.
func ReadDefinitions(ctx context.Context, call *interp.Call, name string) (*definitions.Contents, error) {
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

// Preload gives a session's engine the topology and the users of a definitions file.
func Preload(ctx context.Context, s *interp.Session, path string) error {
	text, err := textfile.Read(path, maxDefinitions)
	if err != nil {
		return err
	}
	file, err := parseDefinitions(text, path)
	if err != nil {
		return err
	}
	engine := s.Hub.Current.Target.Engine
	remarks, err := engine.View(s.Hub.Current.Vhost()).Import(ctx, file.Vhosts)
	noteRemarks(s.Reporter, slices.Concat(remarksOf(file.Vhosts), remarks))
	if err != nil {
		return err
	}
	return engine.SetAccounts(ctx, file.Accounts)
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
		for _, remark := range d.Remarks {
			remarks = append(remarks, remark.String())
		}
	}
	return remarks
}

// tally counts the entries of some definitions.
type tally struct{ vhosts, exchanges, queues, bindings, policies int }

func tallyOf(all []*broker.Definitions) tally {
	t := tally{vhosts: len(all)}
	for _, d := range all {
		t.exchanges += len(d.Exchanges)
		t.queues += len(d.Queues)
		t.bindings += len(d.Bindings)
		t.policies += len(d.Policies)
	}
	return t
}

// String gives the counts, as in "1 vhost, 2 exchanges, …".
func (t tally) String() string {
	return strings.Join([]string{
		wording.Count(t.vhosts, "vhost"),
		wording.Count(t.exchanges, "exchange"),
		wording.Count(t.queues, "queue"),
		wording.Count(t.bindings, "binding"),
		wording.Count(t.policies, "policy"),
	}, ", ")
}
