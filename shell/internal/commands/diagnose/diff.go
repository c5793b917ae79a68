package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

func diffCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "diff", Summary: "Compare two topologies, and show what changes in routing",
			Detail: "Each side is a definitions file, a management API's URL, a named broker, " +
				"or the URL of a broker whose API is found or given. " +
				"It also compares limits, users, permissions, shovels and upstreams, but against a broker only those that a file has a section for. " +
				"Order and generated names are ignored. It fails if they differ, or if a broker hides a part.",
			Params:   params.Params{params.Required("A", params.File), params.Required("B", params.File)},
			Examples: []string{"queue declare jobs", "export before.json", "diff before.json embedded"},
		},
		StandsAlone: interp.Always, Control: runDiff,
	}
}

// side is one of the two things that diff compares.
type side struct {
	*snapshot.Snapshot
	label string
	// file is nil for a broker, and target for a file.
	file   *definitions.Contents
	target *target.Target
	// single is true if it stands for one vhost, whose name then does not count.
	single bool
	// hidesVhosts is true if a broker shows its user only the vhosts that they may enter.
	hidesVhosts bool
}

func runDiff(ctx context.Context, call *interp.Call, s *interp.Session) error {
	before, after, err := readSides(ctx, call, s)
	if err != nil {
		return err
	}
	pairs, err := pair(before, after, call.Conn.Vhost())
	if err != nil {
		return err
	}
	whole := !before.single && !after.single
	scope := scopeOf(before, after, whole)
	for _, side := range []*side{before, after} {
		if err := side.addAdministration(ctx, &scope); err != nil {
			return err
		}
		if err := inspect.RequireMajority(ctx, side.target, side.Snapshot); err != nil {
			scope.hidden = append(scope.hidden, side.label+": "+err.Error())
		}
	}
	var report diff.Report
	for _, p := range pairs {
		if err := report.Add(ctx, p[0], p[1]); err != nil {
			return err
		}
		report.AddAdministration(p[0], p[1], scope.compared)
	}
	if whole {
		report.AddBrokers(before.Snapshot, after.Snapshot, scope.compared)
	} else if scope.compared.Has(snapshot.Users) {
		report.AddUsersOf(pairs[0][0], pairs[0][1])
	}
	report.Emit(call, len(pairs) > 1)
	return conclude(call, &report, scope, namesOf(pairs))
}

// conclude says what was compared and what was not, so that "the same" claims no more than was seen.
func conclude(call *interp.Call, report *diff.Report, scope scope, vhosts string) error {
	omitted := scope.omitted
	if users := report.UncertainPasswords; len(users) > 0 {
		omitted = append(omitted, "the passwords of "+wording.Fold(users, 3)+", since their hashes are salted")
	}
	extent := vhosts + wording.If(len(omitted) > 0, "; not compared: %s", strings.Join(omitted, "; "))
	changes := wording.Count(len(report.Differences), "change")
	switch {
	case len(scope.hidden) > 0:
		err := fmt.Errorf("the comparison is incomplete: %s", strings.Join(scope.hidden, "; "))
		return fail.Explain(err, "what could be seen has "+changes+extent, "to compare only the topology, export one side and compare that file")
	case len(report.Differences)+len(report.Routes) > 0:
		return fail.Found(fmt.Sprintf("the topologies differ: %s, and %d in routing,%s", changes, len(report.Routes), extent))
	}
	return call.Passed("the topologies are the same%s", extent)
}

// namesOf names the vhosts that were compared, as the end of a sentence.
func namesOf(pairs [][2]*snapshot.Vhost) string {
	var names []string
	for _, p := range pairs {
		a, b := cmp.Or(p[0], p[1]).Name, cmp.Or(p[1], p[0]).Name
		if a != b && a != "" && b != "" {
			return " in vhosts " + a + " and " + b
		}
		names = append(names, cmp.Or(a, b))
	}
	switch {
	case len(names) > 1:
		return " in vhosts " + strings.Join(names, ", ")
	case len(names) == 1 && names[0] != "":
		return " in vhost " + names[0]
	}
	return " in the one vhost of each file"
}

func readSides(ctx context.Context, call *interp.Call, s *interp.Session) (before, after *side, err error) {
	if before, err = readSide(ctx, call, s, call.Text("A")); err != nil {
		return nil, nil, err
	}
	if after, err = readSide(ctx, call, s, call.Text("B")); err != nil {
		return nil, nil, err
	}
	// A file routes as it would on the broker that it is compared with.
	rules := rulesForFiles(call)
	if seen := cmp.Or(before.Snapshot, after.Snapshot); seen != nil {
		rules = seen.Rules
	}
	before.adoptDefaultTypes(after, call.Conn.Vhost())
	after.adoptDefaultTypes(before, call.Conn.Vhost())
	for _, side := range []*side{before, after} {
		if side.file != nil {
			side.Snapshot = snapshot.FromFile(rules, side.file, call.Conn.Vhost())
			side.choose(s.Env.Settings.Given.Vhost)
		}
	}
	return before, after, nil
}

// adoptDefaultTypes gives each vhost that a file does not list the default queue type that it has on a broker.
// That is the type which an import would give the file's queues.
func (s *side) adoptDefaultTypes(other *side, current string) {
	if s.file == nil || other.file != nil {
		return
	}
	for _, d := range s.file.Vhosts {
		there := other.Vhost(d.Vhost.Name)
		if d.Vhost.Name == "" {
			there = other.pick(current)
		}
		if there != nil && (d.Vhost.Name == "" || d.VhostMustExist) {
			d.Vhost.DefaultQueueType = cmp.Or(d.Vhost.DefaultQueueType, there.DefaultQueueType)
		}
	}
}

// choose narrows a file to the vhost that was asked for, if it has that.
func (s *side) choose(vhost string) {
	if v := s.Vhost(vhost); v != nil {
		s.Vhosts = []*snapshot.Vhost{v}
		s.single = true
	}
	s.single = s.single || len(s.Vhosts) == 1 && s.Vhosts[0].Name == ""
}

// readSide leaves a file without its snapshot, whose rules depend on the other side.
func readSide(ctx context.Context, call *interp.Call, s *interp.Session, text string) (*side, error) {
	if isFile(call, text) {
		file, err := topology.ReadDefinitions(ctx, call, text)
		if err == nil && len(file.Vhosts) == 0 {
			err = fail.Usage("%s: %w", text, broker.ErrNoTopology)
		}
		return &side{label: text, file: file}, err
	}
	t, err := targetOf(ctx, call, s, text)
	if err != nil {
		return nil, err
	}
	// --vhost wins over the config file, but not over a URL that is written in the step.
	vhost := cmp.Or(s.Env.Settings.Given.Vhost, t.Login.Vhost)
	if strings.Contains(text, "://") {
		vhost = cmp.Or(t.Login.Vhost, vhost)
	}
	seen, err := inspect.LoadBroker(ctx, t, snapshot.Topology|snapshot.Health, func(name string) bool { return vhost == "" || name == vhost })
	if errors.Is(err, target.ErrNeedsAPI) {
		return nil, fail.Usage("diff reads %s through its management API; "+
			"give that API's http:// URL, or api in the config file", t.Label)
	}
	if err != nil {
		return nil, err
	}
	if len(seen.Vhosts) == 0 {
		return nil, fmt.Errorf("%s shows no vhost %s", t.Label, vhost)
	}
	for _, v := range seen.Vhosts {
		if err := v.RequireWhole(snapshot.Topology); err != nil {
			return nil, err
		}
	}
	showsAll, err := inspect.ShowsEveryVhost(ctx, t)
	return &side{Snapshot: seen, label: t.Label, target: t, single: vhost != "", hidesVhosts: !showsAll}, err
}

func isAPI(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

func isFile(call *interp.Call, text string) bool {
	if strings.Contains(text, "://") || slices.Contains(target.Engines, text) {
		return false
	}
	brokers, _ := config.Brokers() // A broken config file is reported if the text is then taken for a name.
	if _, named := brokers[text]; named {
		return false
	}
	_, err := os.Stat(call.Path(text))
	return err == nil || text == "-" || strings.ContainsAny(text, `./\`)
}

func targetOf(ctx context.Context, call *interp.Call, s *interp.Session, text string) (*target.Target, error) {
	address, err := s.OtherBroker(ctx, text)
	if err != nil {
		return nil, err
	}
	switch {
	case isAPI(text):
		api := url.URL{Scheme: strings.Split(text, ":")[0], Host: address.Host}
		address.API = api.String() + address.Path
		address.APIAlone = true
	case address.API == "" && (address.Host == call.Conn.Target.Host || call.Conn.Target.Engine != nil):
		address.API = call.Conn.Target.API // It is the broker that --api is for.
	}
	t, err := s.Hub.Target(address)
	return t, fail.AsUsage(err)
}

// pair matches vhosts by name. A single one goes with the other side's only vhost, or with that of its name.
func pair(before, after *side, current string) (pairs [][2]*snapshot.Vhost, _ error) {
	if before.single || after.single {
		single := after
		if before.single {
			single = before
		}
		name := cmp.Or(single.Vhosts[0].Name, current)
		a, b := before.pick(name), after.pick(name)
		if a == nil || b == nil {
			return nil, fail.Usage("one side has several vhosts, and none is %s; choose one with --vhost", name)
		}
		return [][2]*snapshot.Vhost{{a, b}}, nil
	}
	byName := map[string][2]*snapshot.Vhost{}
	for i, s := range []*side{before, after} {
		for _, v := range s.Vhosts {
			p := byName[v.Name]
			p[i] = v
			byName[v.Name] = p
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for i, s := range []*side{before, after} {
			if byName[name][i] == nil && s.hidesVhosts {
				return nil, fmt.Errorf("it is not known whether %s has vhost %s, since it shows this user "+
					"only the vhosts that they may enter; choose one with --vhost", s.label, name)
			}
		}
		pairs = append(pairs, byName[name])
	}
	return pairs, nil
}

func (s *side) pick(name string) *snapshot.Vhost {
	for _, v := range s.Vhosts {
		if v.Name == name || len(s.Vhosts) == 1 {
			return v
		}
	}
	return nil
}
