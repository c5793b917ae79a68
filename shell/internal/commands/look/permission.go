package look

import (
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// judgePermission says whether the user in --as may publish to an exchange with a key.
func judgePermission(ctx context.Context, call *interp.Call, route event.Explanation, key string) (event.Clearance, error) {
	verdict := event.Clearance{User: call.Text("as")}
	all, err := accountsOf(ctx, call)
	if err != nil {
		return verdict, err
	}
	vhost, to := call.Conn.Vhost(), broker.Exchange{Name: route.From.Exchange, Type: route.From.Type}
	err = engine.CheckPublishAs(all, verdict.User, vhost, to, key)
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
	// If it is allowed without the topic permissions, then one of those refused it.
	topics := all.TopicPermissions
	all.TopicPermissions = nil
	if engine.CheckPublishAs(all, verdict.User, vhost, to, key) == nil {
		at = slices.IndexFunc(topics, func(p broker.TopicPermission) bool {
			return p.User == verdict.User && p.Vhost == vhost && p.Exchange == to.Name
		})
		verdict.Permission = "their topic permission to write is " + syntax.Quote(topics[at].Write)
	}
	return verdict, nil
}
