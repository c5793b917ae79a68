package engine

import (
	"cmp"

	"stompsh/gateway/broker"
)

type exchange struct {
	broker.Exchange
	// outgoing holds this exchange's bindings by ID; matcher indexes the same ones.
	outgoing map[string]*binding
	matcher  matcher
	incoming bindingSet
	// alternate names the exchange for what no binding matches.
	alternate    string
	hasAlternate bool
	// visited is the router's mark.
	visited uint64
}

func (v *vhost) addExchange(spec broker.Exchange) {
	x := &exchange{Exchange: spec, outgoing: map[string]*binding{}, matcher: newMatcher(spec.Type)}
	x.alternate, x.hasAlternate = spec.Arguments.Text("alternate-exchange")
	v.exchanges[spec.Name] = x
}

func (v *vhost) declareExchange(spec broker.Exchange) (bool, error) {
	if err := spec.Check(); err != nil {
		return false, err
	}
	if newMatcher(spec.Type) == nil {
		return false, broker.Refuse(broker.PreconditionFailed, "invalid exchange type '%s'", spec.Type)
	}
	if spec.Name = cleanName(spec.Name); spec.Name == "" {
		return false, errDefaultExchange
	}
	resource, alternate := v.describe(broker.KindExchange, spec.Name), spec.Arguments.Get("alternate-exchange")
	if x := v.exchanges[spec.Name]; x != nil {
		return false, checkEquivalent(resource,
			difference{"type", broker.String(spec.Type), broker.String(x.Type)},
			flagDifference("durable", spec.Durable, x.Durable),
			flagDifference("auto_delete", spec.AutoDelete, x.AutoDelete),
			flagDifference("internal", spec.Internal, x.Internal),
			difference{"alternate-exchange", alternate, x.Arguments.Get("alternate-exchange")})
	}
	if err := v.checkNewName(broker.KindExchange, spec.Name); err != nil {
		return false, err
	}
	if _, isName := alternate.(broker.String); alternate != nil && !isName {
		return false, broker.Refuse(broker.PreconditionFailed, "invalid type '%s' for arg 'alternate-exchange' in %s", alternate.Type(), resource)
	}
	v.addExchange(spec)
	return true, nil
}

func (v *vhost) deleteExchange(name string, only broker.Condition) error {
	name = cleanName(name)
	x, resource := v.exchanges[name], v.describe(broker.KindExchange, name)
	switch {
	case name == "":
		return errDefaultExchange
	case broker.Exchange{Name: name}.BuiltIn():
		return broker.Refuse(broker.AccessRefused, "deletion of system %s not allowed", resource)
	case x == nil:
		return nil
	case only.IfUnused && len(x.outgoing) > 0:
		return broker.Refuse(broker.PreconditionFailed, "%s in use", resource)
	}
	v.removeExchange(x)
	return nil
}

func (v *vhost) removeExchange(x *exchange) {
	delete(v.exchanges, x.Name)
	for _, b := range x.outgoing {
		v.removeBinding(b)
	}
	v.removeBindings(x.incoming)
}

// binding leads to exactly one of queue and exchange.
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

// siblings returns the set of bindings that lead where b does.
func (b *binding) siblings() *bindingSet {
	if b.queue != nil {
		return &b.queue.incoming
	}
	return &b.exchange.incoming
}

func cleanBinding(spec broker.Binding) (broker.Binding, error) {
	spec.Source, spec.Destination, spec.To = cleanName(spec.Source), cleanName(spec.Destination), cmp.Or(spec.To, broker.KindQueue)
	if spec.Source == "" || spec.To == broker.KindExchange && spec.Destination == "" {
		return spec, errDefaultExchange
	}
	return spec, spec.Check()
}

func (v *vhost) bind(spec broker.Binding, by *Conn) error {
	spec, err := cleanBinding(spec)
	if err != nil {
		return err
	}
	b := &binding{Binding: spec, id: spec.ID()}
	if b.source, err = v.exchange(spec.Source); err != nil {
		return err
	}
	if spec.To == broker.KindExchange {
		b.exchange, err = v.exchange(spec.Destination)
	} else {
		b.queue, err = v.accessibleQueue(spec.Destination, by)
	}
	if err != nil || b.source.outgoing[b.id] != nil {
		return err
	}
	b.serial = v.engine.nextSerial()
	if err := b.source.matcher.add(b); err != nil {
		return err
	}
	b.source.outgoing[b.id] = b
	b.siblings().add(b)
	return nil
}

// unbind is content with a binding, source or destination that does not exist, as RabbitMQ is.
func (v *vhost) unbind(spec broker.Binding, by *Conn) error {
	spec, err := cleanBinding(spec)
	if err != nil || v.exchanges[spec.Source] == nil {
		return err
	}
	b := v.exchanges[spec.Source].outgoing[spec.ID()]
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
	for _, b := range inOrder(set) {
		v.removeBinding(b)
	}
}

// removeBinding also deletes an auto-delete source that it leaves unused, which may cascade.
func (v *vhost) removeBinding(b *binding) {
	x := b.source
	if x.outgoing[b.id] != b {
		return // a cascade got here first
	}
	delete(x.outgoing, b.id)
	delete(*b.siblings(), b.serial)
	x.matcher.remove(b)
	if x.AutoDelete && len(x.outgoing) == 0 && v.exchanges[x.Name] == x {
		v.report(broker.Event{Kind: broker.ExchangeDeleted, Name: x.Name, Reason: "it is auto-delete and its last binding went"})
		v.removeExchange(x)
	}
}
