package guard

import (
	"context"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/intercept"
	"stompsh/shell/internal/text/wording"
)

// This file puts the guard in front of a broker's interfaces. Each wrapper spells out every method that writes,
// and TestEveryWriteIsGuarded fails if an interface gains another.

// Topology guards declaring, deleting and binding.
func (g Guard) Topology(inner broker.Topology) broker.Topology { return topology{inner, g} }

type topology struct {
	broker.Topology
	guard Guard
}

func (t topology) DeclareExchange(ctx context.Context, x broker.Exchange) (bool, error) {
	if err := t.guard.passWords(ctx, "declare the exchange "+x.Name); err != nil {
		return false, err
	}
	return t.Topology.DeclareExchange(ctx, x)
}

func (t topology) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.deletingExchange(ctx, name, only) }); err != nil {
		return err
	}
	return t.Topology.DeleteExchange(ctx, name, only)
}

func (t topology) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.declaring(ctx, q), nil }); err != nil {
		return broker.QueueStatus{}, err
	}
	return t.Topology.DeclareQueue(ctx, q)
}

func (t topology) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.deletingQueue(ctx, name, only) }); err != nil {
		return 0, err
	}
	return t.Topology.DeleteQueue(ctx, name, only)
}

func (t topology) PurgeQueue(ctx context.Context, name string) (int, error) {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.purging(ctx, name) }); err != nil {
		return 0, err
	}
	return t.Topology.PurgeQueue(ctx, name)
}

func (t topology) Bind(ctx context.Context, b broker.Binding) error {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.binding(ctx, b), nil }); err != nil {
		return err
	}
	return t.Topology.Bind(ctx, b)
}

func (t topology) Unbind(ctx context.Context, b broker.Binding) error {
	if err := t.guard.pass(ctx, func() (Effect, error) { return t.guard.unbinding(ctx, b), nil }); err != nil {
		return err
	}
	return t.Topology.Unbind(ctx, b)
}

// Messaging guards publishing and taking messages.
func (g Guard) Messaging(inner intercept.Messaging) intercept.Messaging { return messaging{inner, g} }

type messaging struct {
	intercept.Messaging
	guard Guard
}

func (m messaging) Publish(ctx context.Context, message *broker.Message, confirm func(broker.Outcome)) {
	// Nothing else stops an ordinary publish, and this is called for every message.
	if m.guard.readOnly() || IsDryRun(ctx) {
		confirm(broker.Outcome{Message: message, Err: m.guard.Check(ctx, Effect{Does: "publish"})})
		return
	}
	m.Messaging.Publish(ctx, message, confirm)
}

func (m messaging) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if err := m.guard.passTaking(ctx, spec.Queue); err != nil {
		return nil, err
	}
	return m.Messaging.Consume(ctx, spec, to)
}

func (m messaging) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	if err := m.guard.passTaking(ctx, queue); err != nil {
		return nil, err
	}
	return m.Messaging.Fetch(ctx, queue)
}

// passTaking is for messages that are taken outside a subscription, or a transfer, whose whole effect has been checked.
func (g Guard) passTaking(ctx context.Context, queue string) error {
	return g.pass(ctx, func() (Effect, error) {
		if g.isPrivate(queue) {
			return Effect{Does: "take messages from the private queue " + queue, Private: true}, nil
		}
		return Effect{Does: "take messages from the shared queue " + queue}, nil
	})
}

// Admin guards what the engine or the management API would change.
func (g Guard) Admin(inner broker.Admin) broker.Admin { return admin{inner, g} }

type admin struct {
	broker.Admin
	guard Guard
}

func (a admin) SetPolicy(ctx context.Context, p broker.Policy) error {
	if err := a.guard.pass(ctx, func() (Effect, error) { return a.guard.settingPolicy(ctx, p), nil }); err != nil {
		return err
	}
	return a.Admin.SetPolicy(ctx, p)
}

func (a admin) DeletePolicy(ctx context.Context, name string, operator bool) error {
	if err := a.guard.pass(ctx, func() (Effect, error) { return a.guard.deletingPolicy(ctx, name, operator), nil }); err != nil {
		return err
	}
	return a.Admin.DeletePolicy(ctx, name, operator)
}

func (a admin) ChangeQueue(ctx context.Context, name string, action broker.QueueAction) error {
	e := Effect{Does: fmt.Sprintf("%s the queue %s", action, name)}
	if (action == broker.Pause || action == broker.Close) && !a.guard.made(name) {
		e = e.asking()
	}
	if err := a.guard.pass(ctx, func() (Effect, error) { return e, nil }); err != nil {
		return err
	}
	return a.Admin.ChangeQueue(ctx, name, action)
}

func (a admin) DeclareVhost(ctx context.Context, v broker.Vhost) (bool, error) {
	if err := a.guard.passWords(ctx, "declare the vhost "+v.Name); err != nil {
		return false, err
	}
	return a.Admin.DeclareVhost(ctx, v)
}

func (a admin) DeleteVhost(ctx context.Context, name string) error {
	if err := a.guard.pass(ctx, func() (Effect, error) { return a.guard.deletingVhost(ctx, name), nil }); err != nil {
		return err
	}
	return a.Admin.DeleteVhost(ctx, name)
}

func (a admin) Import(ctx context.Context, all []*broker.Definitions) ([]string, error) {
	if err := a.guard.pass(ctx, func() (Effect, error) { return a.guard.Importing(ctx, all), nil }); err != nil {
		return nil, err
	}
	return a.Admin.Import(ctx, all)
}

// Operator guards the closing of connections.
func (g Guard) Operator(inner broker.Operator) broker.Operator { return operator{inner, g} }

type operator struct {
	broker.Operator
	guard Guard
}

func (o operator) CloseConnection(ctx context.Context, peer string) error {
	if err := o.guard.pass(ctx, func() (Effect, error) { return o.guard.closingConnection(ctx, peer), nil }); err != nil {
		return err
	}
	return o.Operator.CloseConnection(ctx, peer)
}

// Gatekeeper guards users and permissions.
func (g Guard) Gatekeeper(inner broker.Gatekeeper) broker.Gatekeeper { return gatekeeper{inner, g} }

type gatekeeper struct {
	broker.Gatekeeper
	guard Guard
}

func (k gatekeeper) SetAccounts(ctx context.Context, a broker.Accounts) error {
	if err := k.guard.pass(ctx, func() (Effect, error) { return k.settingAccounts(ctx, a), nil }); err != nil {
		return err
	}
	return k.Gatekeeper.SetAccounts(ctx, a)
}

// settingAccounts has the prompt ask before it replaces a user or a permission, which some client may depend on.
func (k gatekeeper) settingAccounts(ctx context.Context, set broker.Accounts) Effect {
	names := namesIn(set)
	e := Effect{Does: "set " + wording.Fold(names, maxNamed)}
	if !k.guard.showsFigures(ctx) {
		return e
	}
	existing, _ := k.Accounts(ctx) // The step itself meets the same failure.
	exists := map[string]bool{}
	for _, name := range namesIn(existing) {
		exists[name] = true
	}
	for _, name := range names {
		if exists[name] {
			e.Does = "replace " + strings.TrimPrefix(e.Does, "set ")
			return e.asking()
		}
	}
	return e
}

func namesIn(a broker.Accounts) (names []string) {
	for _, u := range a.Users {
		names = append(names, "the user "+u.Name)
	}
	for _, p := range a.Permissions {
		names = append(names, fmt.Sprintf("the permission of %s in vhost %s", p.User, p.Vhost))
	}
	for _, p := range a.TopicPermissions {
		names = append(names, fmt.Sprintf("the permission of %s for the keys of %s in vhost %s", p.User, p.Exchange, p.Vhost))
	}
	return names
}

func (k gatekeeper) DeleteUser(ctx context.Context, name string) error {
	if err := k.guard.passAsking(ctx, "delete the user "+name+", and end their connections"); err != nil {
		return err
	}
	return k.Gatekeeper.DeleteUser(ctx, name)
}

func (k gatekeeper) DeletePermission(ctx context.Context, user, vhost string) error {
	if err := k.guard.passAsking(ctx, fmt.Sprintf("delete the permission of %s in vhost %s", user, vhost)); err != nil {
		return err
	}
	return k.Gatekeeper.DeletePermission(ctx, user, vhost)
}

func (k gatekeeper) DeleteTopicPermission(ctx context.Context, user, vhost, exchange string) error {
	if err := k.guard.passAsking(ctx, fmt.Sprintf("delete a topic permission of %s in vhost %s", user, vhost)); err != nil {
		return err
	}
	return k.Gatekeeper.DeleteTopicPermission(ctx, user, vhost, exchange)
}
