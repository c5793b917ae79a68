package engine

import (
	"fmt"

	"stompsh/gateway/broker"
)

type exchange struct {
	broker.Exchange
	serial uint64
	// outgoing holds this exchange's bindings by ID; matcher indexes the same ones.
	outgoing map[string]*binding
	matcher  matcher
	incoming bindingSet
	// unsupported is true of an imported exchange of a type that the engine cannot model.
	unsupported bool
	// alternate names the exchange for what no binding matches.
	alternate    string
	hasAlternate bool
	duplicates   *deduplicator
	// delayedMessages are a delayed-message exchange's messages.
	delayedMessages map[uint64]*delayedEnvelope
	// unroutedUntil is a minute after the last publish to this exchange that reached no queue.
	unroutedUntil instant
	// visited equals router.mark if the current message has reached this exchange.
	visited uint64
}

func (v *vhost) addExchange(spec broker.Exchange) *exchange {
	f := v.engine.flavor
	x := &exchange{
		Exchange:   spec,
		serial:     v.engine.nextSerial(),
		outgoing:   map[string]*binding{},
		matcher:    f.newMatcher(spec),
		duplicates: v.engine.newDeduplicator(spec.Arguments),
	}
	if x.matcher == nil {
		x.unsupported = true
		x.matcher = directMatcher{} // It holds the bindings, but nothing is routed by it.
	}
	v.configureExchange(x)
	v.exchanges[spec.Name] = x
	v.engine.topologyMemory += exchangeCost(x.Exchange)
	return x
}

func (v *vhost) configureExchange(x *exchange) {
	x.alternate, x.hasAlternate = v.engine.flavor.alternateUnder(x.Exchange, v.policies.forExchange(x.Name))
	v.tellExchange(x)
}

// alternateUnder returns the alternate of an exchange to which a policy applies. The policy may be nil.
func (f *flavor) alternateUnder(x broker.Exchange, p *policy) (name string, has bool) {
	name, has = x.Arguments.Text("alternate-exchange")
	if f.prefixedAlternate && !has {
		name, has = x.Arguments.Text("x-alternate-exchange")
	}
	if p != nil && !has {
		return p.Definition.Text("alternate-exchange")
	}
	return name, has
}

func (v *vhost) declareExchange(spec broker.Exchange) (bool, error) {
	if err := spec.Check(); err != nil {
		return false, err
	}
	f := v.engine.flavor
	if f.newMatcher(spec) == nil {
		if spec.Type == delayedMessage && f.has(delayedMessage) {
			return false, broker.Refuse(broker.PreconditionFailed,
				"a delayed-message exchange needs x-delayed-type: direct, fanout, topic or headers")
		}
		return false, &broker.Refusal{
			Code:   broker.PreconditionFailed,
			Reason: fmt.Sprintf("invalid exchange type '%s'", spec.Type),
			Cause:  broker.UnknownExchangeType,
		}
	}
	spec.Name = broker.StoredName(spec.Name)
	if spec.Name == "" {
		return false, errDefaultExchange
	}
	if x := v.exchanges[spec.Name]; x != nil {
		properties := []difference{
			{"type", broker.String(spec.Type), broker.String(x.Type)},
			flagDifference("durable", spec.Durable, x.Durable),
			flagDifference("auto_delete", spec.AutoDelete, x.AutoDelete),
			flagDifference("internal", spec.Internal, x.Internal),
		}
		arguments := f.argumentDifferences(spec.Arguments, x.Arguments, []string{"alternate-exchange"})
		return false, v.checkEquivalent(broker.KindExchange, spec.Name, append(properties, arguments...))
	}
	if err := v.checkNewName(broker.KindExchange, spec.Name); err != nil {
		return false, err
	}
	alternate := spec.Arguments.Get("alternate-exchange")
	if _, isName := alternate.(broker.String); alternate != nil && !isName {
		return false, broker.Refuse(broker.PreconditionFailed, "invalid type '%s' for arg 'alternate-exchange' in %s",
			alternate.Type(), v.describe(broker.KindExchange, spec.Name))
	}
	v.saveExchange(v.addExchange(spec))
	return true, nil
}

func (v *vhost) deleteExchange(name string, only broker.Condition) error {
	name = broker.StoredName(name)
	x := v.exchanges[name]
	resource := v.describe(broker.KindExchange, name)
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
	if v.exchanges[x.Name] != x {
		return // A cascade of auto-deletes has removed it already.
	}
	v.engine.topologyMemory -= exchangeCost(x.Exchange)
	x.duplicates.forgetAll()
	delete(v.exchanges, x.Name)
	v.erase(exchangeRecord, x.serial, x.Durable)
	for _, b := range x.outgoing {
		v.removeBinding(b)
	}
	v.removeBindings(x.incoming)
	v.dropDelayed(x, "its exchange was deleted", func(*broker.Message) bool { return false })
}
