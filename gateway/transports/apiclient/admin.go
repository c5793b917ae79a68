package apiclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/formats/mgmt"
)

func (a *API) policyPath(name string, operator bool) string {
	if operator {
		return a.path("operator-policies", name)
	}
	return a.path("policies", name)
}

// SetPolicy makes or replaces a policy. One that the broker finds invalid is refused with PreconditionFailed.
func (a *API) SetPolicy(ctx context.Context, p broker.Policy) error {
	path := a.policyPath(p.Name, p.Operator)
	p.ApplyTo = cmp.Or(p.ApplyTo, "all")
	p.Operator = false // The path says this, so it is left out of the body.
	return sendJSON(ctx, a, http.MethodPut, path, p)
}

func (a *API) DeletePolicy(ctx context.Context, name string, operator bool) error {
	return a.deleteExisting(ctx, a.policyPath(name, operator), "no policy '%s' in vhost '%s'", name, a.login.Vhost)
}

// ChangeQueue works on LavinMQ only. On RabbitMQ it returns an error that says so.
func (a *API) ChangeQueue(ctx context.Context, name string, action broker.QueueAction) error {
	_, err := a.call(ctx, http.MethodPut, a.path("queues", name, string(action)), nil)
	if errors.Is(err, errUnsupported) {
		return fmt.Errorf("RabbitMQ cannot %s a queue, as LavinMQ and the embedded engine can: %w", action, err)
	}
	return err
}

func (a *API) DeclareVhost(ctx context.Context, v broker.Vhost) (bool, error) {
	return a.updateVhost(ctx, &broker.Definitions{Vhost: v})
}

// updateVhost makes a vhost, or changes the settings that d names. A PUT erases whatever it leaves
// out, so the other settings are read first and written back.
func (a *API) updateVhost(ctx context.Context, d *broker.Definitions) (created bool, _ error) {
	path := "vhosts/" + escapeSegment(d.Vhost.Name)
	current, err := getJSON[mgmt.Vhost](ctx, a, path)
	missing := a.isMissingVhost(ctx, err)
	if err != nil && !missing {
		return false, err
	}
	if missing && d.VhostMustExist {
		return false, definitions.MissingVhost(d.Vhost.Name)
	}
	current.DefaultQueueType = definedType(current.DefaultQueueType)
	wanted := current
	wanted.DefaultQueueType = cmp.Or(d.Vhost.DefaultQueueType, current.DefaultQueueType)
	if d.Description != nil {
		wanted.Description = *d.Description
	}
	if d.Tags != nil {
		wanted.Tags = d.Tags
	}
	if !missing && reflect.DeepEqual(wanted, current) {
		return false, nil
	}
	if err := sendJSON(ctx, a, http.MethodPut, path, wanted); err != nil {
		return false, err
	}
	return missing, nil
}

// definedType drops the "undefined" that RabbitMQ 3 gives for a vhost without a default.
func definedType(kind broker.QueueType) broker.QueueType {
	if kind == "undefined" {
		return ""
	}
	return kind
}

func (a *API) DeleteVhost(ctx context.Context, name string) error {
	_, err := a.call(ctx, http.MethodDelete, "vhosts/"+escapeSegment(name), nil)
	return err
}
