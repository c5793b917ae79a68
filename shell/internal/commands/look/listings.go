// Package look holds the commands that list, explain and draw what a broker has. They change nothing.
package look

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/snapshot"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := append(listingCommands(), explainCommand(), graphCommand(), watchCommand())
	for _, e := range entries {
		e.Traits |= interp.OnlyLooks
	}
	return entries
}

// query is a listing in the making.
type query struct {
	*interp.Call
	// keep says whether a row with these names is wanted.
	keep func(names ...string) bool
	// partial is set if there may be more rows than can be seen.
	partial bool
}

// lister returns a listing's rows.
type lister func(ctx context.Context, call *query) ([]event.Event, error)

func listingCommands() []*interp.Entry {
	const anyBroker = 0
	return []*interp.Entry{
		listing("subscriptions", "List this shell's subscriptions, and the queues behind them", anyBroker, listSubscriptions),
		listing("queues", "List queues, private ones too", target.Topology, listQueues),
		listing("exchanges", "List exchanges", target.Topology, listOf(snapshot.Exchanges, func(v *snapshot.Vhost) []broker.ExchangeInfo { return v.Exchanges }, exchangeRow)),
		listing("bindings", "List bindings", target.Topology, listOf(snapshot.Bindings, func(v *snapshot.Vhost) []broker.Binding { return v.Bindings }, bindingRow)),
		listing("consumers", "List consumers", target.Topology, listOf(snapshot.Consumers, func(v *snapshot.Vhost) []broker.ConsumerInfo { return v.Consumers }, consumerRow)),
		listing("connections", "List this shell's connections, and the broker's others", anyBroker, listConnections),
		listing("clients", "List what the clients of proxy and listen consume and publish", anyBroker, listClients),
		listing("vhosts", "List vhosts", target.Admin, listVhosts),
		listing("users", "List users", target.Admin, listUsers),
		listing("permissions", "List what users may do, in all vhosts", target.Admin, listPermissions),
		listing("policies", "List policies and operator policies", target.Admin, listOf(snapshot.Policies, func(v *snapshot.Vhost) []broker.Policy { return v.Policies }, policyRow)),
	}
}

// listing returns the entry of a command that prints the rows which fit a pattern.
func listing(name, summary string, needs target.Capability, list lister) *interp.Entry {
	run := func(ctx context.Context, call *interp.Call) error {
		q := &query{Call: call, keep: graph.NameFilter(call.Text("PATTERN"))}
		rows, err := list(ctx, q)
		if err != nil {
			return err
		}
		rows, err = arrange(call, rows)
		if err != nil {
			return err
		}
		call.Emit(event.Listing{
			Of:       name,
			Rows:     rows,
			Partial:  q.partial,
			Filtered: call.Has("PATTERN") || call.Has("where"),
		})
		return nil
	}
	return &interp.Entry{
		Spec: params.Spec{
			Name: name, Summary: summary, Params: params.Params{params.Optional("PATTERN", params.Text)},
			Detail: "PATTERN keeps the rows with a name that contains it or, if it has * or ?, " +
				"that it matches whole.",
			Flags: params.Params{
				params.Flag("where", params.JQ, "keep the rows for which this jq expression holds, as -o json prints them").About("row"),
				params.Flag("sort", "COLUMN", "order by this column: numbers from the largest, text from A"),
			},
			Examples: []string{"subscribe /topic/orders.# --id orders", name},
		},
		Needs: needs, Run: run,
	}
}

// arrange applies --where and --sort.
func arrange(call *interp.Call, rows []event.Event) ([]event.Event, error) {
	if call.Has("sort") {
		if err := render.SortRows(rows, call.Text("sort")); err != nil {
			return nil, fail.Usage("--sort: %w", err)
		}
	}
	if !call.Has("where") {
		return rows, nil
	}
	query, _ := jq.Compile(call.Text("where")) // Expanding the arguments has checked it.
	// This is no error, because a row leaves some fields out when they are empty.
	if name, present := match.AbsentField(query, rows); name != "" {
		call.Note("no row has .%s, so it is null; the fields are: %s", name, strings.Join(present, ", "))
	}
	kept, unjudged, err := match.Rows(query, rows)
	if unjudged != "" {
		call.Note("%s", unjudged)
	}
	return kept, err
}

func listVhosts(ctx context.Context, call *query) (rows []event.Event, _ error) {
	operator, err := call.Conn.Operator(ctx)
	if err != nil {
		return nil, err
	}
	vhosts, err := operator.Vhosts(ctx)
	for _, v := range vhosts {
		if call.keep(v.Name) {
			rows = append(rows, event.Vhost{
				Name:             v.Name,
				Current:          v.Name == call.Conn.Vhost(),
				DefaultQueueType: v.DefaultQueueType,
				Ready:            v.Ready,
				Unacked:          v.Unacked,
			})
		}
	}
	return rows, err
}

func exchangeRow(e broker.ExchangeInfo) (event.Event, []string) {
	row := event.Exchange{
		Name:         e.Name,
		ExchangeType: e.Type,
		Durable:      e.Durable,
		AutoDelete:   e.AutoDelete,
		Internal:     e.Internal,
		Arguments:    e.Arguments,
	}
	return row, []string{e.Name}
}

func bindingRow(b broker.Binding) (event.Event, []string) {
	return event.Binding{Binding: b}, []string{b.Source, b.Destination}
}

func policyRow(p broker.Policy) (event.Event, []string) {
	return event.Policy{Policy: p}, []string{p.Name}
}

// noteGaps says what a snapshot lacks of some parts, each reason once, and reports whether it lacks anything.
func noteGaps(call *interp.Call, vhost *snapshot.Vhost, parts snapshot.Part) bool {
	var noted []string
	for part := range parts.Each() {
		if why := vhost.Hides(part); why != "" && !slices.Contains(noted, why) {
			noted = append(noted, why)
			call.Note("%s", why)
		}
	}
	return noted != nil
}

// load returns the part of the vhost that is to be listed, with some others, and says so if that is not whole.
func (q *query) load(ctx context.Context, listed, others snapshot.Part) (*snapshot.Vhost, error) {
	vhost, err := q.Conn.Inspect().Load(ctx, listed|others)
	if err != nil {
		return nil, err
	}
	q.partial = noteGaps(q.Call, vhost, listed)
	return vhost, nil
}

// listOf makes the lister of a part of a snapshot. row returns an item's row, and the names that a pattern may fit.
func listOf[T any](part snapshot.Part, items func(*snapshot.Vhost) []T, row func(T) (event.Event, []string)) lister {
	return func(ctx context.Context, call *query) (rows []event.Event, _ error) {
		vhost, err := call.load(ctx, part, 0)
		if err != nil {
			return nil, err
		}
		for _, item := range items(vhost) {
			if r, names := row(item); call.keep(names...) {
				rows = append(rows, r)
			}
		}
		return rows, nil
	}
}
