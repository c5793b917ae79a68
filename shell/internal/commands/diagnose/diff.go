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

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/config"
	"stompsh/shell/internal/diff"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/target"
)

func diffCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "diff", Summary: "Compare two topologies, and show what changes in routing",
			Detail: "Each side is a definitions file, a management API's URL, a named broker, or a broker's URL with --api. " +
				"Order and generated names are ignored. It fails if they differ.",
			Params:   command.Params{command.Required("A", command.File), command.Required("B", command.File)},
			Examples: []string{"queue declare jobs", "export before.json", "diff before.json embedded"},
		},
		Control: runDiff,
	}
}

// side is one of the two things that diff compares.
type side struct {
	vhosts []*snapshot.Vhost
	// single is true if it stands for one vhost, whose name then does not count.
	single bool
	// host is a broker's address, and borrowedAPI is true if it was read through the session's API.
	host        string
	borrowedAPI bool
}

func runDiff(ctx context.Context, call *interp.Call, s *interp.Session) error {
	before, err := readSide(ctx, call, s, call.Text("A"))
	if err != nil {
		return err
	}
	after, err := readSide(ctx, call, s, call.Text("B"))
	if err != nil {
		return err
	}
	if before.borrowedAPI && after.borrowedAPI && before.host != after.host {
		return fail.Usage("--api can stand for only one of %s and %s; give each by its management API's http:// URL",
			before.host, after.host)
	}
	pairs, err := pair(before, after, call.Conn.Vhost())
	if err != nil {
		return err
	}
	var report diff.Report
	for _, p := range pairs {
		if err := report.Add(ctx, p[0], p[1]); err != nil {
			return err
		}
	}
	report.Emit(call, len(pairs) > 1)
	if len(report.Differences) == 0 {
		return call.Passed("the topologies are the same")
	}
	changes := render.Count(len(report.Differences), "change")
	return fail.Found(fmt.Sprintf("the topologies differ: %s, and %d in routing", changes, len(report.Routes)))
}

func readSide(ctx context.Context, call *interp.Call, s *interp.Session, text string) (side, error) {
	if isFile(call, text) {
		vhosts, err := readVhosts(ctx, call, text)
		return side{vhosts: vhosts, single: len(vhosts) == 1 && vhosts[0].Name == ""}, err
	}
	t, err := targetOf(ctx, call, s, text)
	if err != nil {
		return side{}, err
	}
	vhost := cmp.Or(t.Login.Vhost, s.Env.Settings.Given.Vhost)
	seen, err := inspect.LoadBroker(ctx, t, snapshot.Topology|snapshot.Health, func(name string) bool { return vhost == "" || name == vhost })
	if errors.Is(err, target.ErrNeedsAPI) {
		return side{}, fail.Usage("diff reads %s through its management API; "+
			"give that API's http:// URL, or api in the config file", t.Label)
	}
	if err != nil {
		return side{}, err
	}
	vhosts := seen.Vhosts
	if len(vhosts) == 0 {
		err = fmt.Errorf("%s shows no vhost %s", t.Label, vhost)
	}
	for _, v := range vhosts {
		err = cmp.Or(err, v.RequireWhole(snapshot.Topology))
	}
	borrowed := !isAPI(text) && t.NamesAPI() && t.API == call.Conn.Target.API
	return side{vhosts: vhosts, single: vhost != "", host: t.Host, borrowedAPI: borrowed}, err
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
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	return t, nil
}

// pair matches vhosts by name. A single one goes with the other side's only vhost, or with that of its name.
func pair(before, after side, current string) (pairs [][2]*snapshot.Vhost, _ error) {
	if before.single || after.single {
		single := after
		if before.single {
			single = before
		}
		name := cmp.Or(single.vhosts[0].Name, current)
		a, b := before.pick(name), after.pick(name)
		if a == nil || b == nil {
			return nil, fail.Usage("one side has several vhosts, and none is %s; choose one with --vhost", name)
		}
		return [][2]*snapshot.Vhost{{a, b}}, nil
	}
	byName := map[string][2]*snapshot.Vhost{}
	for i, s := range []side{before, after} {
		for _, v := range s.vhosts {
			p := byName[v.Name]
			p[i] = v
			byName[v.Name] = p
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pairs = append(pairs, byName[name])
	}
	return pairs, nil
}

func (s side) pick(name string) *snapshot.Vhost {
	for _, v := range s.vhosts {
		if v.Name == name || len(s.vhosts) == 1 {
			return v
		}
	}
	return nil
}
