package engine

import (
	"cmp"

	"stompsh/gateway/broker"
)

// binding links a source exchange to a destination. Exactly one of queue and exchange is set.
type binding struct {
	broker.Binding
	id       string
	serial   uint64
	source   *exchange
	queue    *queue
	exchange *exchange
}

// bindingSet holds bindings by serial. A nil one is empty.
type bindingSet map[uint64]*binding

func (s *bindingSet) add(b *binding) {
	if *s == nil {
		*s = bindingSet{}
	}
	(*s)[b.serial] = b
}

func (s bindingSet) appendTo(found []*binding) []*binding {
	for _, b := range s {
		found = append(found, b)
	}
	return found
}

// destinationBindings returns the set of all bindings to b's destination.
func (b *binding) destinationBindings() *bindingSet {
	if b.queue != nil {
		return &b.queue.incoming
	}
	return &b.exchange.incoming
}

func cleanBinding(spec broker.Binding) (broker.Binding, error) {
	spec.Source = broker.StoredName(spec.Source)
	spec.Destination = broker.StoredName(spec.Destination)
	spec.To = cmp.Or(spec.To, broker.KindQueue)
	if spec.Source == "" || spec.To == broker.KindExchange && spec.Destination == "" {
		return spec, errDefaultExchange
	}
	return spec, spec.Check()
}

func (v *vhost) bind(spec broker.Binding, by *Conn) error {
	return v.addBinding(spec, by, v.engine.flavor.matchModes)
}

// addBinding is bind with the allowed values of x-match given. A nil matchModes allows any string,
// which suits a stored binding, since that was checked when it was first made.
func (v *vhost) addBinding(spec broker.Binding, by *Conn, matchModes []string) error {
	spec, err := cleanBinding(spec)
	if err != nil {
		return err
	}
	b := &binding{Binding: spec, id: spec.ID()}
	b.source, err = v.exchange(spec.Source)
	if err != nil {
		return err
	}
	if spec.To == broker.KindExchange {
		b.exchange, err = v.exchange(spec.Destination)
	} else {
		b.queue, err = v.accessibleQueue(spec.Destination, by)
	}
	if err != nil {
		return err
	}
	if b.source.outgoing[b.id] != nil {
		return nil // The binding exists already.
	}
	if mode := spec.Arguments.Get("x-match"); mode != nil && routingType(b.source.Exchange) == broker.Headers {
		if problem := oneOf(matchModes...)(mode); problem != "" {
			return broker.Refuse(broker.PreconditionFailed, "Invalid x-match field: %s", problem)
		}
	}
	// An earlier release stored any binding of these types, which it could import but not route by.
	if err := checkPickerBinding(b.source.Type, spec); err != nil && matchModes != nil {
		return err
	}
	if matchModes != nil {
		if err := v.engine.flavor.refuseObjections(spec.Objections43(b.source.Type)); err != nil {
			return err
		}
	}
	// Only a client's binding is checked here. An import is checked as a whole, and a stored one must always load.
	if by != nil {
		if err := v.engine.checkRoom(); err != nil {
			return err
		}
	}
	v.engine.topologyMemory += bindingCost(b.Binding)
	b.serial = v.engine.nextSerial()
	b.source.matcher.add(b)
	b.source.outgoing[b.id] = b
	b.destinationBindings().add(b)
	v.saveBinding(b)
	v.tellBinding(b)
	return nil
}

// unbind succeeds even if the binding, its source or its destination does not exist, as in RabbitMQ.
func (v *vhost) unbind(spec broker.Binding, by *Conn) error {
	spec, err := cleanBinding(spec)
	if err != nil {
		return err
	}
	source := v.exchanges[spec.Source]
	if source == nil {
		return nil
	}
	b := source.outgoing[spec.ID()]
	if b == nil {
		return nil
	}
	if b.queue != nil {
		if err := b.queue.checkAccess(by); err != nil {
			return err
		}
	}
	v.removeBinding(b)
	return nil
}

func (v *vhost) removeBindings(set bindingSet) {
	for _, b := range sortedValues(set) {
		v.removeBinding(b)
	}
}

// removeBinding also deletes an auto-delete source that it leaves unused, which may cascade.
func (v *vhost) removeBinding(b *binding) {
	if !v.detachBinding(b) {
		return // A cascade of auto-deletes has removed it already.
	}
	x := b.source
	if x.AutoDelete && len(x.outgoing) == 0 && v.exchanges[x.Name] == x {
		v.reportOn(x, broker.ExchangeDeleted, "it is auto-delete and its last binding went", nil, nil)
		v.removeExchange(x)
	}
}

// detachBinding removes a binding and nothing else. It reports whether the binding was still there.
func (v *vhost) detachBinding(b *binding) bool {
	x := b.source
	if x.outgoing[b.id] != b {
		return false
	}
	delete(x.outgoing, b.id)
	v.engine.topologyMemory -= bindingCost(b.Binding)
	delete(*b.destinationBindings(), b.serial)
	x.matcher.remove(b)
	v.erase(bindingRecord, b.serial, b.durable())
	return true
}
