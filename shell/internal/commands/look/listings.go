// Package look holds the commands that list, explain and draw what a broker has. They change nothing.
package look

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway"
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
		call.Emit(event.Listing{Of: name, Rows: rows, Partial: lacksClients(ctx, call, name)})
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
	var kept []event.Event
	for _, row := range rows {
		holds, err := match.Record(query, row)
		if err != nil {
			return nil, err
		}
		if holds {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

func listVhosts(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	operator, err := call.Conn.Operator()
	if err != nil {
		return nil, err
	}
	vhosts, err := operator.Vhosts(ctx)
	for _, v := range vhosts {
		if keep(v.Name) {
			current := v.Name == call.Conn.Vhost()
			rows = append(rows, event.Vhost{Name: v.Name, Current: current, DefaultQueueType: v.DefaultQueueType, Ready: v.Ready, Unacked: v.Unacked})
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
	extras := extrasOf(ctx, call, all)
	lagging := false
	for _, q := range all {
		if q.Consumers.Lagging && len(all) <= maxRefreshed {
			if fresh, err := view.Queue(ctx, q.Name); err == nil {
				q = fresh
			}
		}
		rows = append(rows, extras.addTo(queueRow(q)))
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

// queueExtras are the rates and policies of a listing's queues. Each is empty where it cannot be seen.
type queueExtras struct {
	rates    map[string]broker.Rate
	policies map[broker.Resource][]broker.Policy
}

func extrasOf(ctx context.Context, call *interp.Call, queues []broker.QueueInfo) (extras queueExtras) {
	whole := call.Conn.Inspect().Whole()
	if whole == nil {
		return extras
	}
	view, _ := call.Conn.Inspect().View(ctx) // With an engine or an API, it cannot fail.
	if access, live := view.Access(ctx); !live || access.Statistics {
		traffic, _ := whole.Traffic(ctx)
		extras.rates = traffic.Rates
	}
	policies, _ := whole.Policies(ctx)
	release, _ := call.Conn.Target.Release(ctx)
	extras.policies = gateway.MatchPolicies(release, policies, queues, nil)
	return extras
}

func (e queueExtras) addTo(row event.Queue) event.Queue {
	if rate, known := e.rates[row.Name]; known {
		row.Rates = event.Rates{In: &rate.In, Out: &rate.Out}
	}
	fitting := e.policies[broker.Resource{Kind: broker.KindQueue, Name: row.Name}]
	if at := slices.IndexFunc(fitting, func(p broker.Policy) bool { return !p.Operator }); at >= 0 {
		row.Policy = fitting[at].Name
	}
	return row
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
