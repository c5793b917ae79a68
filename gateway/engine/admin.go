package engine

import (
	"cmp"
	"context"
	"fmt"

	"stompsh/gateway/broker"
)

// change is withVhost for an operation that has no result.
func (w View) change(operation func(*vhost) error) error {
	_, err := withVhost(w, func(v *vhost) (struct{}, error) { return struct{}{}, operation(v) })
	return err
}

func (w View) SetPolicy(_ context.Context, p broker.Policy) error {
	p.ApplyTo = cmp.Or(p.ApplyTo, "all")
	return w.change(func(v *vhost) error {
		if err := v.engine.flavor.checkPolicyCall(p); err != nil {
			return err
		}
		if err := v.engine.checkRoomForSettings(policyCost(p)); err != nil {
			return err
		}
		if err := v.checkPatternSpeed(p.Pattern); err != nil {
			return err
		}
		if err := v.beginChange(); err != nil {
			return err
		}
		affectedBefore := v.policies.namesAffectedBy(p.Name, p.Operator)
		policies, err := v.policies.with(p)
		if err != nil {
			return err
		}
		v.policies = policies
		affectedNow := v.policies.namesAffectedBy(p.Name, p.Operator)
		v.applyPoliciesTo(func(name string) bool { return affectedBefore(name) || affectedNow(name) })
		return nil
	})
}

func (w View) DeletePolicy(_ context.Context, name string, operator bool) error {
	return w.change(func(v *vhost) error {
		countBefore := len(v.policies)
		affectedBefore := v.policies.namesAffectedBy(name, operator)
		v.policies = v.policies.without(name, operator)
		if len(v.policies) == countBefore {
			return broker.Refuse(broker.NotFound, "no policy '%s' in vhost '%s'", name, v.name)
		}
		v.applyPoliciesTo(affectedBefore)
		return nil
	})
}

func (w View) ChangeQueue(_ context.Context, name string, action broker.QueueAction) error {
	return w.change(func(v *vhost) error {
		q, err := v.queue(name)
		if err != nil {
			return err
		}
		restarting := action == broker.Restart
		closed := q.state == broker.Closed
		if restarting != closed {
			return broker.Refuse(broker.PreconditionFailed,
				"%s is %s: only a closed queue can be restarted, and it can do nothing else", q.describe(), q.state)
		}
		switch action {
		case broker.Pause:
			q.state = broker.Paused
		case broker.Close:
			q.state = broker.Closed
			q.cancelConsumers(fmt.Sprintf("queue '%s' was closed", q.Name))
		default:
			q.state = broker.Running
			q.dispatch()
		}
		q.save()
		return nil
	})
}

func (w View) DeclareVhost(_ context.Context, spec broker.Vhost) (created bool, err error) {
	unknownType := spec.DefaultQueueType != "" && !isQueueType(spec.DefaultQueueType)
	if spec.Name == "" || unknownType {
		return false, broker.Refuse(broker.PreconditionFailed,
			"a vhost needs a name, and its default queue type is classic, quorum or stream")
	}
	e := w.engine
	e.lock()
	defer e.unlockOrUndo(&err)
	created = e.vhosts[spec.Name] == nil
	if created {
		if err := e.checkRoomForSettings(vhostCost(spec.Name)); err != nil {
			return false, err
		}
	}
	v := e.addVhostFor(spec.Name, w.creator)
	if err := v.beginChange(); err != nil {
		return false, err
	}
	v.defaultType = cmp.Or(spec.DefaultQueueType, v.defaultType)
	v.save()
	return created, nil
}

func (w View) DeleteVhost(_ context.Context, name string) error {
	e := w.engine
	e.lock()
	defer e.unlock()
	v := e.vhosts[name]
	if v == nil {
		return noSuchVhost(name)
	}
	e.removeVhost(v)
	return nil
}

func noSuchVhost(name string) error { return broker.Refuse(broker.NotFound, "no vhost '%s'", name) }

func (e *Engine) removeVhost(v *vhost) {
	e.revokeAll(v.name)
	cause := broker.Refuse(broker.ConnectionForced, "vhost '%s' was deleted", v.name)
	e.closeConnections(func(c *Conn) bool { return c.vhost == v }, cause)
	for _, q := range sortedValues(v.queues) {
		q.remove()
	}
	for _, x := range sortedValues(v.exchanges) {
		v.removeExchange(x)
	}
	v.recorder.log.Close()
	delete(e.vhosts, v.name)
	e.write(vhostRecord, v.serial, 0, nil)
}
