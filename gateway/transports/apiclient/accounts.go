package apiclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"stompsh/gateway/broker"
)

// The methods in this file make the API a broker.Gatekeeper. They all take the administrator tag.

func (a *API) Accounts(ctx context.Context) (broker.Accounts, error) {
	var all broker.Accounts
	var err error
	all.Users, err = getWhole[broker.User](ctx, a, "users")
	if err != nil {
		return all, err
	}
	all.Permissions, err = getWhole[broker.Permission](ctx, a, "permissions")
	if err != nil {
		return all, err
	}
	if a.isLavinMQ(ctx) {
		return all, nil // LavinMQ has no topic permissions.
	}
	all.TopicPermissions, err = getWhole[broker.TopicPermission](ctx, a, "topic-permissions")
	return all, err
}

func (a *API) SetAccounts(ctx context.Context, all broker.Accounts) error {
	for _, u := range all.Users {
		u.Hashing = cmp.Or(u.Hashing, broker.HashSHA256)
		if err := sendJSON(ctx, a, http.MethodPut, "users/"+escapeSegment(u.Name), u); err != nil {
			return err
		}
		// RabbitMQ does not always take the limits from the user's own body.
		for name, limit := range u.Limits {
			if err := a.setLimit(ctx, "user-limits/"+escapeSegment(u.Name)+"/"+escapeSegment(name), limit); err != nil {
				return err
			}
		}
	}
	for _, p := range all.Permissions {
		if err := sendJSON(ctx, a, http.MethodPut, a.In(p.Vhost).path("permissions", p.User), p); err != nil {
			return err
		}
	}
	for _, p := range all.TopicPermissions {
		if err := sendJSON(ctx, a, http.MethodPut, a.In(p.Vhost).path("topic-permissions", p.User), p); err != nil {
			return err
		}
	}
	return nil
}

// deleteExisting deletes a resource. If there is none, the refusal has the given reason
// in place of the API's bare "Not Found".
func (a *API) deleteExisting(ctx context.Context, path, format string, args ...any) error {
	_, err := a.call(ctx, http.MethodDelete, path, nil)
	if broker.CodeOf(err) == broker.NotFound {
		return broker.Refuse(broker.NotFound, format, args...)
	}
	return err
}

func (a *API) DeleteUser(ctx context.Context, name string) error {
	return a.deleteExisting(ctx, "users/"+escapeSegment(name), "no user '%s'", name)
}

func (a *API) DeletePermission(ctx context.Context, user, vhost string) error {
	path := a.In(vhost).path("permissions", user)
	return a.deleteExisting(ctx, path, "user '%s' has no permission in vhost '%s'", user, vhost)
}

func (a *API) DeleteTopicPermission(ctx context.Context, user, vhost, exchange string) error {
	path := a.In(vhost).path("topic-permissions", user)
	if exchange != "" {
		path += "/" + escapeSegment(exchange)
	}
	return a.deleteExisting(ctx, path, "user '%s' has no such topic permission in vhost '%s'", user, vhost)
}

// SetAlarm raises or ends the memory alarm of another stompsh's engine.
func (a *API) SetAlarm(ctx context.Context, raised bool) error {
	method := http.MethodDelete
	if raised {
		method = http.MethodPut
	}
	_, err := a.call(ctx, method, "stompsh/alarm", nil)
	if broker.CodeOf(err) == broker.NotFound || errors.Is(err, errUnsupported) {
		return fmt.Errorf("only stompsh's engine has an alarm to switch, and %s is another broker", a.base)
	}
	return err
}
