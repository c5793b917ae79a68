package look

import (
	"cmp"
	"context"

	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
)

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
