package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

type vhost struct {
	engine    *Engine
	name      string
	serial    uint64
	exchanges map[string]*exchange
	queues    map[string]*queue
	conns     map[uint64]*Conn
	// replyConsumers are the consumers of direct replies, by address.
	replyConsumers map[string]*consumer
	vhostSettings
	lastRoute lastRoute
	recorder  recorder
	meters
	unrouted minuteMeter
}

// connections returns those that are listed, the oldest first.
func (v *vhost) connections() []*Conn {
	return slices.DeleteFunc(sortedValues(v.conns), func(c *Conn) bool { return c.hidden })
}

// vhostSettings are what a vhost's own record holds.
type vhostSettings struct {
	policies    policySet
	defaultType broker.QueueType
	description string
	tags        []string
	// limits is replaced as a whole, and never changed.
	limits broker.UsageLimits
	// runtimeParameters are by their String.
	runtimeParameters map[string]broker.Parameter
}

// beginChange is called before the vhost's settings change. It refuses while the disk is known to
// fail, since a new policy may drop messages, and that could not be undone.
func (v *vhost) beginChange() error {
	if v.engine.diskFailing() {
		return notStored(v.engine.store.Failure())
	}
	before := v.vhostSettings
	before.policies = slices.Clone(before.policies)
	before.runtimeParameters = maps.Clone(before.runtimeParameters)
	v.engine.onCommitFailure(func() {
		if v.engine.vhosts[v.name] == v {
			v.vhostSettings = before
			v.applyPolicies()
		}
	})
	return nil
}

// addVhostFor is addVhost, and lets a user do everything in a vhost that is new.
func (e *Engine) addVhostFor(name, creator string) *vhost {
	isNew := e.vhosts[name] == nil
	v := e.addVhost(name)
	if isNew {
		e.grantAll(creator, v)
	}
	return v
}

// addVhost returns the vhost of that name, making it if need be.
func (e *Engine) addVhost(name string) *vhost {
	if v := e.vhosts[name]; v != nil {
		return v
	}
	v := &vhost{
		engine:         e,
		name:           name,
		serial:         e.nextSerial(),
		exchanges:      map[string]*exchange{},
		queues:         map[string]*queue{},
		conns:          map[uint64]*Conn{},
		replyConsumers: map[string]*consumer{},
		vhostSettings:  vhostSettings{runtimeParameters: map[string]broker.Parameter{}},
	}
	v.recorder.log = e.journal.NewLog(v.recount)
	for _, spec := range broker.BuiltInExchanges() {
		v.addExchange(spec)
	}
	e.vhosts[name] = v
	e.onCommitFailure(func() {
		if e.vhosts[name] == v {
			e.removeVhost(v)
		}
	})
	v.save()
	return v
}

// describe names a resource as RabbitMQ's errors do.
func (v *vhost) describe(kind broker.Kind, name string) string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", kind, name, v.name)
}

func (v *vhost) exchange(name string) (*exchange, error) {
	if x := v.exchanges[name]; x != nil {
		return x, nil
	}
	return nil, broker.RefuseMissing(broker.KindExchange, name, v.name)
}

func (v *vhost) queue(name string) (*queue, error) {
	if q := v.queues[name]; q != nil {
		return q, nil
	}
	return nil, broker.RefuseMissing(broker.KindQueue, name, v.name)
}

func (v *vhost) report(event broker.Event) {
	if observer := v.engine.observer; observer != nil {
		event.Vhost = v.name
		observer(event)
	}
}

// checkNewName applies the rules for the name of something that does not exist yet.
func (v *vhost) checkNewName(kind broker.Kind, name string) error {
	f := v.engine.flavor
	for _, prefix := range f.reservedPrefixes {
		if strings.HasPrefix(name, prefix) {
			return broker.Refuse(broker.AccessRefused,
				"%s name '%s' contains reserved prefix '%s*'", kind, name, prefix)
		}
	}
	if f.asciiNames && strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }) {
		return broker.Refuse(broker.PreconditionFailed, "%s name '%s' is not printable ASCII", kind, name)
	}
	return nil
}

var errDefaultExchange = broker.Refuse(broker.AccessRefused, "operation not permitted on the default exchange")

// difference is one property on which a declare and the existing resource may disagree.
type difference struct {
	name              string
	received, current broker.Value
}

func flagDifference(name string, received, current bool) difference {
	return difference{name, broker.Bool(received), broker.Bool(current)}
}

// checkEquivalent refuses the first difference. Unlike RabbitMQ it always gives an argument's
// types, since '5' and '5' can differ by type alone.
func (v *vhost) checkEquivalent(kind broker.Kind, name string, differences []difference) error {
	for _, d := range differences {
		if broker.Equivalent(d.received, d.current) {
			continue
		}
		reason := fmt.Sprintf("inequivalent arg '%s' for %s: received %s but current is %s",
			d.name, v.describe(kind, name), d.show(d.received), d.show(d.current))
		return &broker.Refusal{
			Code:       broker.PreconditionFailed,
			Reason:     reason,
			Cause:      broker.Inequivalent,
			Resource:   broker.Resource{Kind: kind, Name: name},
			Argument:   d.name,
			ShowsTypes: d.showsTypes(),
		}
	}
	return nil
}

// showsTypes is false for the flags and for the queue's type, whose values have only one type.
func (d difference) showsTypes() bool {
	return d.name != "x-queue-type" && strings.Contains(d.name, "-")
}

func (d difference) show(v broker.Value) string {
	if v == nil {
		return "none"
	}
	if !d.showsTypes() {
		return "'" + broker.Text(v) + "'"
	}
	return fmt.Sprintf("the value '%s' of type '%s'", broker.Text(v), v.Type())
}
