// Package look holds the commands that list, explain and draw what a broker has. They change nothing.
package look

import (
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/jq"
	"stompsh/shell/internal/match"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/topo"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := append(listingCommands(), explainCommand(), graphCommand(), watchCommand())
	for _, e := range entries {
		e.Traits |= interp.OnlyLooks
	}
	return entries
}

// lister returns a listing's rows. keep says whether a row with these names is wanted.
type lister func(ctx context.Context, call *interp.Call, keep func(names ...string) bool) ([]event.Event, error)

func listingCommands() []*interp.Entry {
	return []*interp.Entry{
		listing("subscriptions", "List this shell's subscriptions, and the queues behind them", listSubscriptions),
		listing("queues", "List queues, private ones too", listQueues),
		listing("exchanges", "List exchanges", listOf(inspect.View.Exchanges, exchangeRow)),
		listing("bindings", "List bindings", listOf(inspect.View.Bindings, bindingRow)),
		listing("consumers", "List consumers", listConsumers),
		listing("connections", "List this shell's connections, and the broker's others", listConnections),
		listing("clients", "List what the clients of proxy and listen consume and publish", listClients),
		listing("vhosts", "List vhosts", listVhosts),
		listing("users", "List users", listUsers),
		listing("permissions", "List what users may do, in all vhosts", listPermissions),
		listing("policies", "List policies and operator policies", listOf(inspect.View.Policies, policyRow)),
	}
}

// listing returns the entry of a command that prints the rows which fit a pattern.
func listing(name, summary string, list lister) *interp.Entry {
	run := func(ctx context.Context, call *interp.Call) error {
		rows, err := list(ctx, call, topo.NameFilter(call.Text("PATTERN")))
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
			Partial:  lacksClients(ctx, call, name),
			Filtered: call.Has("PATTERN") || call.Has("where"),
		})
		return nil
	}
	return &interp.Entry{
		Spec: command.Spec{
			Name: name, Summary: summary, Params: command.Params{command.Optional("PATTERN", command.Text)},
			Detail: "PATTERN keeps the rows with a name that contains it or, if it has * or ?, " +
				"that it matches whole.",
			Flags: command.Params{
				command.Flag("where", command.JQ, "keep the rows for which this jq expression holds, as -o json prints them"),
				command.Flag("sort", "COLUMN", "order by this column: numbers from the largest, text from A"),
			},
			Examples: []string{"subscribe /topic/orders.# --id orders", name},
		},
		Run: run,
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

func listVhosts(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	operator, err := call.Conn.Operator()
	if err != nil {
		return nil, err
	}
	vhosts, err := operator.Vhosts(ctx)
	for _, v := range vhosts {
		if keep(v.Name) {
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

func exchangeRow(e broker.Exchange) (event.Event, []string) {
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

// openView returns the connection's view, and says so if it is only this shell's.
func openView(ctx context.Context, call *interp.Call) (inspect.View, error) {
	view, err := call.Conn.Inspect().View(ctx)
	if view.Partial && err == nil {
		call.Note("without --api this shows only what this shell has made or used")
	}
	return view, err
}

// listOf makes a lister from a method of the view. row returns an item's row, and the names that a pattern may fit.
func listOf[T any](fetch func(inspect.View, context.Context) ([]T, error), row func(T) (event.Event, []string)) lister {
	return func(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
		view, err := openView(ctx, call)
		if err != nil {
			return nil, err
		}
		items, err := fetch(view, ctx)
		for _, item := range items {
			if r, names := row(item); keep(names...) {
				rows = append(rows, r)
			}
		}
		return rows, err
	}
}
