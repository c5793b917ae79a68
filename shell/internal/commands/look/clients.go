package look

import (
	"cmp"
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

func consumerRow(c broker.ConsumerInfo) (event.Event, []string) {
	return event.Consumer(c), []string{c.Queue, c.Tag}
}

func listConnections(ctx context.Context, call *query) (rows []event.Event, _ error) {
	vhost, err := call.load(ctx, snapshot.Connections, 0)
	for _, c := range call.Hub.Conns() {
		// A single command's own connection is of no interest, and may never have been opened.
		if call.keep(c.Name) && !call.CommandLine {
			rows = append(rows, c.Row())
		}
	}
	if err != nil && call.CommandLine {
		return nil, err
	}
	if err != nil {
		// This shell's own connections are worth listing even when the broker is down.
		call.Note("the broker's other connections are left out: %v", err)
		call.partial = true
		return rows, nil
	}
	state := "open"
	if strings.HasPrefix(vhost.Lacks(snapshot.Connections), apiclient.NoStatistics) {
		state = "?"
	}
	for _, c := range vhost.Connections {
		if !call.Conn.IsOwn(c) && call.keep(c.Name) {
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
	return rows, nil
}

func listClients(_ context.Context, call *query) (rows []event.Event, _ error) {
	if !call.Hub.Outside().Monitor().Watching() {
		call.Note("this shell has no proxy or listener; connections lists the broker's clients")
	}
	for _, c := range call.Hub.Outside().Monitor().Clients() {
		if call.keep(c.Name) {
			rows = append(rows, c)
		}
	}
	return rows, nil
}

func listSubscriptions(ctx context.Context, call *query) (rows []event.Event, _ error) {
	partial := false
	for _, c := range call.Hub.Conns() {
		for _, s := range c.Subs.List() {
			if !call.keep(s.ID, s.Destination, s.Queue.Name) {
				continue
			}
			row, err := s.Row(ctx)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
			if !c.Inspect().SeesWhole(ctx) {
				partial = true
			}
		}
	}
	if partial {
		call.Note("without --api this shows only the bindings that this shell has made")
	}
	return rows, nil
}
