package look

import (
	"context"
	"errors"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/syntax"
)

func accountsOf(ctx context.Context, call *interp.Call) (broker.Accounts, error) {
	keeper, err := call.Conn.Gatekeeper()
	if err != nil {
		return broker.Accounts{}, err
	}
	return keeper.Accounts(ctx)
}

func listUsers(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	all, err := accountsOf(ctx, call)
	vhosts := map[string][]string{}
	for _, p := range all.Permissions {
		vhosts[p.User] = append(vhosts[p.User], p.Vhost)
	}
	for _, u := range all.Users {
		if keep(u.Name) {
			rows = append(rows, event.User{Name: u.Name, Tags: u.Tags, Vhosts: append([]string{}, vhosts[u.Name]...)})
		}
	}
	return rows, err
}

func listPermissions(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	all, err := accountsOf(ctx, call)
	for _, p := range all.Permissions {
		if keep(p.User, p.Vhost) {
			rows = append(rows, event.Permission{Permission: p})
		}
	}
	for _, p := range all.TopicPermissions {
		if keep(p.User, p.Vhost) {
			rows = append(rows, event.Permission{Permission: broker.Permission{User: p.User, Vhost: p.Vhost, Write: p.Write, Read: p.Read}, Topic: p.Exchange})
		}
	}
	return rows, err
}

// judgePermission says whether the user in --as may publish to an exchange with a key.
func judgePermission(ctx context.Context, call *interp.Call, route event.Explanation, key string) (event.Clearance, error) {
	verdict := event.Clearance{User: call.Text("as")}
	all, err := accountsOf(ctx, call)
	if err != nil {
		return verdict, err
	}
	vhost, to := call.Conn.Vhost(), broker.Exchange{Name: route.From.Exchange, Type: route.From.Type}
	err = gateway.CheckPublishAs(all, verdict.User, vhost, to, key)
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused || refusal.Code == broker.NotFound {
		verdict.Allowed = err == nil
		return verdict, err
	}
	verdict.Refusal = refusal.Error()
	at := slices.IndexFunc(all.Permissions, func(p broker.Permission) bool { return p.User == verdict.User && p.Vhost == vhost })
	if at < 0 {
		verdict.Permission = "they have no permission in this vhost"
		return verdict, nil
	}
	verdict.Permission = "their write permission is " + syntax.Quote(all.Permissions[at].Write)
	topics := all.TopicPermissions
	all.TopicPermissions = nil
	if gateway.CheckPublishAs(all, verdict.User, vhost, to, key) == nil {
		at = slices.IndexFunc(topics, func(p broker.TopicPermission) bool {
			return p.User == verdict.User && p.Vhost == vhost && p.Exchange == to.Name
		})
		verdict.Permission = "their topic permission to write is " + syntax.Quote(topics[at].Write)
	}
	return verdict, nil
}
