package engine

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
)

// Snapshot loads the exchanges that the messages could pass through, with their bindings, into a
// scratch engine. Its queues are only names. The snapshot of an engine is the engine itself.
func Snapshot(ctx context.Context, from broker.Inspector, messages ...*broker.Message) (View, error) {
	if view, isEngine := from.(View); isEngine {
		return view, nil
	}
	name := "/"
	if named, ok := from.(interface{ VhostName() string }); ok {
		name = named.VhostName()
	}
	e := New(Options{StopClock: true, Vhosts: []string{name}})
	if live, ok := from.(released); ok {
		release, err := live.Release(ctx)
		if err != nil {
			return View{}, err
		}
		e.flavor = flavorOf(release)
	}
	v := e.vhosts[name]
	if err := v.copyExchanges(ctx, from); err != nil {
		return View{}, err
	}
	var pending []string
	for _, m := range messages {
		if m.Exchange != "" {
			pending = append(pending, m.Exchange)
			continue
		}
		if err := v.copyQueuesNamedBy(ctx, from, m); err != nil {
			return View{}, err
		}
	}
	seen := map[string]bool{"": true}
	for ; len(pending) > 0; pending = pending[1:] {
		x := v.exchanges[pending[0]]
		if x == nil || seen[x.Name] {
			continue
		}
		seen[x.Name] = true
		onward, err := v.copyBindings(ctx, from, x)
		if err != nil {
			return View{}, err
		}
		pending = append(pending, onward...)
		if !x.hasAlternate || x.alternate != "" {
			continue
		}
		// The alternate is the default exchange, which routes by queue name.
		for _, m := range messages {
			if err := v.copyQueuesNamedBy(ctx, from, m); err != nil {
				return View{}, err
			}
		}
	}
	return e.View(name), nil
}

// released is an inspector that knows which software its broker runs.
type released interface {
	Release(ctx context.Context) (broker.Release, error)
}

func (v *vhost) copyExchanges(ctx context.Context, from broker.Inspector) error {
	exchanges, err := from.Exchanges(ctx)
	if err != nil {
		return err
	}
	policies, err := from.Policies(ctx)
	if err != nil {
		return err
	}
	for _, p := range policies {
		v.policies, err = v.policies.with(p)
		if err != nil {
			// The broker has refused nothing, so this must not be a refusal.
			return fmt.Errorf("the route cannot be known, because the pattern of policy '%s' cannot be read", p.Name)
		}
	}
	for _, spec := range exchanges {
		x := v.addExchange(spec)
		x.unsupported = x.unsupported || picksOne(spec.Type)
	}
	return nil
}

// copyQueuesNamedBy copies the queues that the default exchange would give a message to.
func (v *vhost) copyQueuesNamedBy(ctx context.Context, from broker.Inspector, m *broker.Message) error {
	keys := routingKeys(envelope{message: m})
	keys = appendStrings(keys, m.Headers.Get("BCC"))
	for _, key := range keys {
		_, err := from.Queue(ctx, key)
		if broker.CodeOf(err) == broker.NotFound {
			continue
		}
		if err != nil {
			return err
		}
		v.addStubQueue(key)
	}
	return nil
}

// copyBindings copies x's bindings, and returns the names of the exchanges that x can route to.
func (v *vhost) copyBindings(ctx context.Context, from broker.Inspector, x *exchange) ([]string, error) {
	bindings, err := from.BindingsFrom(ctx, x.Name)
	if err != nil {
		return nil, err
	}
	var onward []string
	if x.hasAlternate {
		onward = append(onward, x.alternate)
	}
	for _, b := range bindings {
		if b.To == broker.KindExchange {
			onward = append(onward, b.Destination)
		} else {
			v.addStubQueue(b.Destination)
		}
		_ = v.bind(b, nil) // It fails only for an exchange that was made after they were listed.
	}
	return onward, nil
}

func (v *vhost) addStubQueue(name string) {
	if v.queues[name] == nil {
		v.addQueue(broker.Queue{Name: name}, broker.Classic)
	}
}
