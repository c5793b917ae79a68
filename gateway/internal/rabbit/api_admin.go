package rabbit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
)

var errUnsupported = errors.New("does not have that operation")

func send[T any](ctx context.Context, a *API, method, path string, body T) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return a.call(ctx, method, path, text)
}

func (a *API) policyPath(name string, operator bool) string {
	if operator {
		return a.path("operator-policies", name)
	}
	return a.path("policies", name)
}

func (a *API) SetPolicy(ctx context.Context, p broker.Policy) error {
	path := a.policyPath(p.Name, p.Operator)
	p.ApplyTo, p.Operator = cmp.Or(p.ApplyTo, "all"), false
	_, err := send(ctx, a, http.MethodPut, path, p)
	return err
}

func (a *API) DeletePolicy(ctx context.Context, name string, operator bool) error {
	_, err := a.call(ctx, http.MethodDelete, a.policyPath(name, operator), nil)
	if broker.CodeOf(err) == broker.NotFound {
		return broker.Refuse(broker.NotFound, "no policy '%s' in vhost '%s'", name, a.login.Vhost)
	}
	return err
}

// ChangeQueue works on LavinMQ only.
func (a *API) ChangeQueue(ctx context.Context, name string, action broker.QueueAction) error {
	_, err := a.call(ctx, http.MethodPut, a.path("queues", name, string(action)), nil)
	if errors.Is(err, errUnsupported) {
		return fmt.Errorf("RabbitMQ cannot %s a queue, as LavinMQ and the embedded engine can: %w", action, err)
	}
	return err
}

func (a *API) DeclareVhost(ctx context.Context, v broker.Vhost) (bool, error) {
	path := "vhosts/" + segment(v.Name)
	_, err := a.call(ctx, http.MethodGet, path, nil)
	missing := broker.CodeOf(err) == broker.NotFound
	// A PUT also clears the description and tags of a vhost that exists, so it is not made in vain.
	if missing || err == nil && v.DefaultQueueType != "" {
		_, err = send(ctx, a, http.MethodPut, path, v)
	}
	return missing && err == nil, err
}

func (a *API) DeleteVhost(ctx context.Context, name string) error {
	_, err := a.call(ctx, http.MethodDelete, "vhosts/"+segment(name), nil)
	return err
}

func (a *API) Import(ctx context.Context, all []*broker.Definitions) ([]string, error) {
	for _, d := range all {
		path := "definitions"
		if d.Vhost.Name == "" {
			path = a.path(path)
		}
		text, err := definitions.Format([]*broker.Definitions{d})
		if err == nil {
			_, err = a.call(ctx, http.MethodPost, path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (a *API) Export(ctx context.Context, everyVhost bool) ([]*broker.Definitions, error) {
	path := "definitions"
	if !everyVhost {
		path = a.path(path)
	}
	text, err := a.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return definitions.Parse(text)
}
