package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// View is one vhost as an administrator sees it. It implements broker.Admin.
type View struct {
	engine *Engine
	name   string
	// creator gets every permission in a vhost that is made through the view.
	creator string
}

// By returns the same view, with this user as its creator in place of guest.
func (w View) By(creator string) View { return View{w.engine, w.name, creator} }

// View returns a view of the named vhost, which need not exist yet.
func (e *Engine) View(vhost string) View { return View{e, vhost, Guest} }

// withVhost runs an operation on the view's vhost under the engine's lock. It fails if the vhost does not exist.
func withVhost[T any](w View, operation func(*vhost) (T, error)) (result T, err error) {
	w.engine.lock()
	defer w.engine.unlockOrUndo(&err)
	v, err := w.engine.vhost(w.name)
	if err != nil {
		return result, err
	}
	return operation(v)
}

func (w View) Queue(_ context.Context, name string) (broker.QueueInfo, error) {
	return withVhost(w, func(v *vhost) (broker.QueueInfo, error) {
		q, err := v.queue(name)
		if err != nil {
			return broker.QueueInfo{}, err
		}
		info := q.info()
		info.Settings = v.engine.flavor.settings(q.Queue, q.kind, v.policies)
		return info, nil
	})
}

func (w View) Queues(context.Context) ([]broker.QueueInfo, error) {
	return withVhost(w, func(v *vhost) ([]broker.QueueInfo, error) {
		return mapSlice(sortedValues(v.queues), (*queue).info), nil
	})
}

func (w View) Exchanges(context.Context) ([]broker.ExchangeInfo, error) {
	return withVhost(w, func(v *vhost) ([]broker.ExchangeInfo, error) {
		return mapSlice(sortedValues(v.exchanges), func(x *exchange) broker.ExchangeInfo {
			return broker.ExchangeInfo{Exchange: x.Exchange, Policy: new(v.policies.forExchange(x.Name).nameOrNone())}
		}), nil
	})
}

func (w View) Bindings(context.Context) ([]broker.Binding, error) {
	return withVhost(w, func(v *vhost) ([]broker.Binding, error) { return v.bindings(), nil })
}

func (v *vhost) bindings() []broker.Binding {
	return outgoing(slices.Collect(maps.Values(v.exchanges))...)
}

func outgoing(from ...*exchange) []broker.Binding {
	var all bindingSet
	for _, x := range from {
		for _, b := range x.outgoing {
			all.add(b)
		}
	}
	return all.specs()
}

func (w View) BindingsFrom(_ context.Context, name string) ([]broker.Binding, error) {
	return withVhost(w, func(v *vhost) ([]broker.Binding, error) {
		x, err := v.exchange(name)
		if err != nil {
			return nil, err
		}
		return outgoing(x), nil
	})
}

func (w View) BindingsTo(_ context.Context, kind broker.Kind, name string) ([]broker.Binding, error) {
	return withVhost(w, func(v *vhost) ([]broker.Binding, error) {
		if q := v.queues[name]; q != nil && kind == broker.KindQueue {
			return q.incoming.specs(), nil
		}
		if x := v.exchanges[name]; x != nil && kind == broker.KindExchange {
			return x.incoming.specs(), nil
		}
		return nil, nil
	})
}

func (w View) HasBinding(_ context.Context, b broker.Binding) (bool, error) {
	return withVhost(w, func(v *vhost) (bool, error) {
		x := v.exchanges[b.Source]
		return x != nil && x.outgoing[b.ID()] != nil, nil
	})
}

func (s bindingSet) specs() []broker.Binding {
	return mapSlice(sortedValues(s), func(b *binding) broker.Binding { return b.Binding })
}

func (w View) Consumers(context.Context) ([]broker.ConsumerInfo, error) {
	return withVhost(w, func(v *vhost) (all []broker.ConsumerInfo, _ error) {
		for _, q := range sortedValues(v.queues) {
			all = append(all, mapSlice(sortedValues(q.consumers.all), (*consumer).info)...)
		}
		return all, nil
	})
}

func (w View) Connections(context.Context) ([]broker.ConnectionInfo, error) {
	return withVhost(w, func(v *vhost) (all []broker.ConnectionInfo, _ error) {
		for _, c := range v.connections() {
			info := c.info
			info.Blocked = c.blockedState()
			all = append(all, info)
		}
		return all, nil
	})
}

func (w View) Policies(context.Context) ([]broker.Policy, error) {
	return withVhost(w, func(v *vhost) ([]broker.Policy, error) {
		return v.policies.specs(), nil
	})
}

func (q *queue) info() broker.QueueInfo {
	ready, bytes := q.depth()
	now := q.clock().now
	info := broker.QueueInfo{
		Queue:      q.Queue,
		Type:       q.kind,
		State:      q.state,
		Policy:     q.vhost.policies.forQueue(q.vhost.engine.flavor, q.Name, q.kind, false).nameOrNone(),
		Limits:     new(q.Limits),
		Ready:      broker.Counted(ready),
		ReadyBytes: broker.Counted(bytes),
		Unacked:    broker.Counted(q.unacked),
		Consumers:  broker.Counted(q.status().Consumers),
		Withheld:   broker.Counted(q.totals().Messages - ready - q.unacked),
		Flow:       q.flow(now),
	}
	if !q.isStream() && q.ready.length > 0 {
		if at, known := q.history.arrivalOf(q.ready.first().position); known {
			info.HeadAge = new(time.Duration(now - at))
		}
	}
	for _, name := range q.history.publishers {
		if name != "" {
			info.Publishers = append(info.Publishers, name)
		}
	}
	if q.owner != nil {
		info.Owner = q.owner.info.Name
	}
	return info
}

func (c *consumer) info() broker.ConsumerInfo {
	info := broker.ConsumerInfo{
		Queue:      c.queue.Name,
		Tag:        c.Tag,
		Connection: c.channel.conn.info.Name,
		Prefetch:   c.Prefetch,
		Unacked:    broker.Counted(c.unacked),
		AutoAck:    c.autoAck,
		Credit:     c.credit(),
		Exclusive:  c.Exclusive,
		Active:     c.queue.consumers.isActive(c),
		Arguments:  c.Arguments,
	}
	if c.queue.isStream() && info.PrefetchFull() {
		info.History = c.samples.history(c.queue.clock().now, c.sample())
	}
	return info
}
