package look

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

func accountsOf(ctx context.Context, call *interp.Call) (broker.Accounts, error) {
	keeper, err := call.Conn.Gatekeeper(ctx)
	if err != nil {
		return broker.Accounts{}, err
	}
	return keeper.Accounts(ctx)
}

func listUsers(ctx context.Context, call *query) (rows []event.Event, _ error) {
	all, err := accountsOf(ctx, call.Call)
	vhosts := map[string][]string{}
	for _, p := range all.Permissions {
		vhosts[p.User] = append(vhosts[p.User], p.Vhost)
	}
	for _, u := range all.Users {
		if call.keep(u.Name) {
			rows = append(rows, event.User{Name: u.Name, Tags: u.Tags, Vhosts: append([]string{}, vhosts[u.Name]...)})
		}
	}
	return rows, err
}

func listPermissions(ctx context.Context, call *query) (rows []event.Event, _ error) {
	all, err := accountsOf(ctx, call.Call)
	for _, p := range all.Permissions {
		if call.keep(p.User, p.Vhost) {
			rows = append(rows, event.Permission{Permission: p})
		}
	}
	for _, p := range all.TopicPermissions {
		if call.keep(p.User, p.Vhost) {
			rights := broker.Permission{User: p.User, Vhost: p.Vhost, Write: p.Write, Read: p.Read}
			rows = append(rows, event.Permission{Permission: rights, Topic: p.Exchange})
		}
	}
	return rows, err
}
