// Package look holds the commands that list, explain and draw what a broker has. They change nothing.
package look

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/topo"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := slices.Concat(listingCommands(), explainCommands(), []*interp.Entry{graphCommand(), watchCommand()})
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
		call.Emit(event.Listing{Of: name, Rows: rows, Partial: lacksClients(ctx, call, name)})
		return nil
	}
	return &interp.Entry{
		Spec: command.Spec{
			Name: name, Summary: summary, Params: command.Params{command.Optional("PATTERN", command.Text)},
			Detail: "PATTERN keeps the rows with a name that contains it or, if it has * or ?, " +
				"that it matches whole.",
			Examples: []string{"subscribe /topic/orders.# --id orders", name},
		},
		Run: run,
	}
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

// noteHiddenClients says so if the management API hides other clients.
func noteHiddenClients(ctx context.Context, call *interp.Call, view inspect.View) {
	if why := view.HiddenClients(ctx); why != "" {
		call.Note("%s", why)
	}
}

// lacksClients reports whether a listing of clients may leave some out.
func lacksClients(ctx context.Context, call *interp.Call, listing string) bool {
	if listing != "consumers" && listing != "connections" {
		return false
	}
	view, err := call.Conn.Inspect().View(ctx)
	return err != nil || view.Partial || view.HiddenClients(ctx) != ""
}

func listConsumers(ctx context.Context, call *interp.Call, keep func(...string) bool) ([]event.Event, error) {
	view, err := openView(ctx, call)
	if err != nil {
		return nil, err
	}
	consumers, err := view.Consumers(ctx)
	if err != nil {
		return nil, err
	}
	noteHiddenClients(ctx, call, view)
	var rows []event.Event
	for _, c := range consumers {
		if keep(c.Queue, c.Tag) {
			rows = append(rows, event.Consumer(c))
		}
	}
	return rows, nil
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

// maxRefreshed is the longest listing whose queues are each asked for fresh counts.
const maxRefreshed = 20

func listQueues(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	view, err := openView(ctx, call)
	if err != nil {
		return nil, err
	}
	all, err := view.Queues(ctx)
	all = slices.DeleteFunc(all, func(q broker.QueueInfo) bool { return !keep(q.Name) })
	lagging := false
	for _, q := range all {
		if q.Consumers.Lagging && len(all) <= maxRefreshed {
			if fresh, err := view.Queue(ctx, q.Name); err == nil {
				q = fresh
			}
		}
		rows = append(rows, queueRow(q))
		if q.Consumers.Lagging || q.Unacked.Lagging || q.Ready.Lagging {
			lagging = true
		}
	}
	if access, live := view.Access(ctx); live && !access.Statistics {
		noteHiddenClients(ctx, call, view)
	}
	if lagging {
		call.Note("consumers, and the counts of quorum queues and streams, may be 5 s old")
	}
	return rows, err
}

func queueRow(q broker.QueueInfo) event.Queue {
	return event.Queue{
		Queue:     q.Queue,
		QueueType: q.Type,
		State:     q.State,
		Ready:     q.Ready,
		Unacked:   q.Unacked,
		Consumers: q.Consumers,
		Owner:     q.Owner,
		Opaque:    q.Opaque,
	}
}

func listConnections(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	view, err := openView(ctx, call)
	for _, c := range call.Hub.Conns() {
		// A single command's own connection is of no interest, and may never have been opened.
		if keep(c.Name) && !call.CommandLine {
			rows = append(rows, c.Row())
		}
	}
	if err != nil && call.CommandLine {
		return nil, err
	}
	if err != nil {
		// This shell's own connections are worth listing even when the broker is down.
		call.Note("the broker's other connections are left out: %v", err)
		return rows, nil
	}
	noteHiddenClients(ctx, call, view)
	state := "open"
	if access, live := view.Access(ctx); live && !access.Statistics {
		state = "?"
	}
	others, err := view.Connections(ctx)
	for _, c := range others {
		if !call.Conn.IsOwn(c) && keep(c.Name) {
			rows = append(rows, event.Connection{
				Name:     c.Name,
				Broker:   call.Conn.BrokerName(),
				Vhost:    c.Vhost,
				User:     c.User,
				Protocol: c.Protocol,
				Peer:     c.Peer,
				State:    cmp.Or(c.Blocked, state),
			})
		}
	}
	return rows, err
}

func listClients(_ context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	if !call.Hub.Monitor().Watching() {
		call.Note("this shell has no proxy or listener; connections lists the broker's clients")
	}
	for _, c := range call.Hub.Monitor().Clients() {
		if keep(c.Name) {
			rows = append(rows, c)
		}
	}
	return rows, nil
}

func listSubscriptions(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	partial := false
	for _, c := range call.Hub.Conns() {
		for _, s := range c.Subs() {
			if !keep(s.ID, s.Destination, s.Queue.Name) {
				continue
			}
			row, err := s.Row(ctx)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
			if c.Inspect().Whole() == nil {
				partial = true
			}
		}
	}
	if partial {
		call.Note("without --api this shows only the bindings that this shell has made")
	}
	return rows, nil
}
