package snapshot

import (
	"slices"

	"stompsh/gateway/broker"
)

// Outlets are the ways out of an exchange, as far as they can be seen.
type Outlets struct {
	// Exchange has an empty Type if it does not exist, or cannot be seen.
	Exchange broker.Exchange
	Bindings []broker.Binding
	// Alternate names the exchange that gets what no binding matches, or is nil.
	Alternate *string
	// AlternateUnknown is true if a policy that cannot be read may give it one.
	AlternateUnknown bool
}

// OutletsOf returns an exchange's type, bindings and alternate exchange.
func (v *Vhost) OutletsOf(name string) Outlets {
	outlets := Outlets{Exchange: broker.Exchange{Name: name}}
	x := v.Exchange(name)
	if x == nil {
		return outlets
	}
	outlets.Exchange = x.Exchange
	outlets.Bindings = v.BindingsFrom(name)
	outlets.AlternateUnknown = v.doubtful[name] || !v.Partial && v.Hides(Policies) != ""
	// An alternate that is known to be missing gets nothing in any case.
	if alternate, has := v.AlternateOf(name); has && (v.Partial || v.Exchange(alternate) != nil) {
		outlets.Alternate = &alternate
	}
	return outlets
}

// DiesWithBinding reports whether the exchange is known to be auto-delete and unbound, so that the
// end of a new binding would be its end too.
func (o Outlets) DiesWithBinding() bool { return o.Exchange.AutoDelete && len(o.Bindings) == 0 }

// PicksOneQueue reports whether the exchange gives each message to just one of its bindings.
func (o Outlets) PicksOneQueue() bool {
	types := []broker.ExchangeType{"x-consistent-hash", "x-modulus-hash", "x-random", "x-local-random"}
	return slices.Contains(types, o.Exchange.Type)
}

// Has reports whether the very binding is there already.
func (o Outlets) Has(b broker.Binding) bool {
	return slices.ContainsFunc(o.Bindings, func(existing broker.Binding) bool {
		return existing.Destination == b.Destination && existing.ID() == b.ID()
	})
}

// Covers reports whether a binding that is there already matches all that a new one would. None of that goes to the alternate.
func (o Outlets) Covers(b broker.Binding) bool {
	return slices.ContainsFunc(o.Bindings, func(existing broker.Binding) bool {
		switch o.Exchange.Type {
		case broker.Fanout:
			return true
		case broker.Headers:
			return broker.Equivalent(existing.Arguments, b.Arguments)
		case broker.Direct:
			return existing.Key == b.Key
		case broker.Topic:
			return existing.Key == b.Key || existing.Key == "#"
		}
		return existing.Key == b.Key && broker.Equivalent(existing.Arguments, b.Arguments)
	})
}
