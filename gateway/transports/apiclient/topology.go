package apiclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// The methods in this file make the API a broker.Topology, for connections that have no AMQP.

// namedPath returns the path of a queue or an exchange. The API calls the default exchange amq.default.
func (a *API) namedPath(kind broker.Kind, name string) string {
	if kind == broker.KindExchange {
		return a.path("exchanges", cmp.Or(name, "amq.default"))
	}
	return a.path("queues", name)
}

func (a *API) Exists(ctx context.Context, kind broker.Kind, name string) (bool, error) {
	var err error
	if kind == broker.KindQueue {
		_, err = a.DeclaredQueue(ctx, name)
	} else {
		_, err = a.call(ctx, http.MethodGet, a.namedPath(kind, name)+"?disable_stats=true", nil)
	}
	if broker.CodeOf(err) == broker.NotFound {
		return false, nil
	}
	return err == nil, err
}

// CheckQueue fails for a queue that cannot be counted.
func (a *API) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	info, err := a.Queue(ctx, name)
	if err == nil {
		err = info.CheckAvailable()
	}
	// Only a replicated queue that has just been declared has no count.
	return broker.QueueStatus{Name: name, Ready: info.Ready.Or(0)}, err
}

func (a *API) DeclareExchange(ctx context.Context, e broker.Exchange) (bool, error) {
	existed, err := a.Exists(ctx, broker.KindExchange, e.Name)
	if err != nil {
		return false, err
	}
	if err := e.Check(); err != nil {
		return false, err
	}
	if err := sendJSON(ctx, a, http.MethodPut, a.namedPath(broker.KindExchange, e.Name), e); err != nil {
		return false, err
	}
	return !existed, nil
}

// DeclareQueue fails for an exclusive or server-named queue, which only AMQP can declare.
func (a *API) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	if q.Exclusive || q.Name == "" {
		err := errors.New("the management API cannot make an exclusive or server-named queue; use an amqp:// broker")
		return broker.QueueStatus{}, err
	}
	status, err := a.CheckQueue(ctx, q.Name)
	status.Created = broker.CodeOf(err) == broker.NotFound
	if err != nil && !status.Created {
		return status, err
	}
	if status.Created {
		if err := q.Check(); err != nil {
			return status, err
		}
	}
	return status, sendJSON(ctx, a, http.MethodPut, a.namedPath(broker.KindQueue, q.Name), q)
}

// remove deletes a resource. As in AMQP, deleting one that does not exist is no error.
func (a *API) remove(ctx context.Context, path string, only broker.Condition) error {
	query := fmt.Sprintf("?if-unused=%t&if-empty=%t", only.IfUnused, only.IfEmpty)
	_, err := a.call(ctx, http.MethodDelete, path+query, nil)
	if broker.CodeOf(err) == broker.NotFound {
		return nil
	}
	return err
}

func (a *API) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	return a.remove(ctx, a.namedPath(broker.KindExchange, name), only)
}

func (a *API) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	status, err := a.CheckQueue(ctx, name)
	if broker.CodeOf(err) == broker.NotFound {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return status.Ready, a.remove(ctx, a.namedPath(broker.KindQueue, name), only)
}

func (a *API) PurgeQueue(ctx context.Context, name string) (int, error) {
	status, err := a.CheckQueue(ctx, name)
	if err != nil {
		return status.Ready, err
	}
	_, err = a.call(ctx, http.MethodDelete, a.path("queues", name, "contents"), nil)
	return status.Ready, err
}

// bindingPath returns the path of all the bindings between b's source and its destination.
func (a *API) bindingPath(b broker.Binding) string {
	source := cmp.Or(b.Source, "amq.default")
	destinationKind := "q"
	if b.To == broker.KindExchange {
		destinationKind = "e"
	}
	return a.path("bindings", "e", source, destinationKind, b.Destination)
}

func (a *API) Bind(ctx context.Context, b broker.Binding) error {
	b.To = cmp.Or(b.To, broker.KindQueue)
	if err := b.Check(); err != nil {
		return err
	}
	return sendJSON(ctx, a, http.MethodPost, a.bindingPath(b), b)
}

// Unbind looks the binding up, since the API names it by a hash of its arguments.
func (a *API) Unbind(ctx context.Context, b broker.Binding) error {
	b.To = cmp.Or(b.To, broker.KindQueue)
	between, err := getJSON[[]mgmt.Binding](ctx, a, a.bindingPath(b))
	for _, found := range between {
		if found.ID() == b.ID() {
			return a.remove(ctx, a.bindingPath(b)+"/"+url.PathEscape(found.PropertiesKey), broker.Condition{})
		}
	}
	if broker.CodeOf(err) == broker.NotFound {
		return nil
	}
	return err
}
