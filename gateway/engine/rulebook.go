package engine

import (
	"slices"

	"stompsh/gateway/broker"
)

// Rulebook works out what a release of a broker makes of one vhost's policies. It is the code that the engine's own queues follow.
type Rulebook struct {
	flavor   *flavor
	readable policySet
	// byName has every policy, even one whose pattern cannot be read, since a broker may say that it applies.
	byName map[policyKey]*policy
	unread []string
}

type policyKey struct {
	name     string
	operator bool
}

// NewRulebook compiles the policies' patterns.
func NewRulebook(release broker.Release, policies []broker.Policy) *Rulebook {
	r := &Rulebook{flavor: flavorOf(release), byName: map[policyKey]*policy{}}
	r.readable, r.unread = policySetOf(policies)
	for _, p := range policies {
		r.byName[policyKey{p.Name, p.Operator}] = &policy{Policy: p}
	}
	return r
}

// Unread names the policies whose patterns cannot be read.
func (r *Rulebook) Unread() []string { return r.unread }

// inForce returns the policy that the broker has reported, or else the one that the patterns choose. It may be nil.
// certain is false if another could be the one.
func (r *Rulebook) inForce(reported *string, operator bool, chosen func() *policy) (_ *policy, certain bool) {
	if reported == nil {
		return chosen(), len(r.unread) == 0
	}
	p := r.byName[policyKey{*reported, operator}]
	return p, p != nil || *reported == ""
}

// Configure gives a queue its Policy, Settings and Limits.
func (r *Rulebook) Configure(q *broker.QueueInfo) {
	f := r.flavor
	kind := f.kindOf(q.Type)
	user, userCertain := r.inForce(q.Reported.Policy, false, func() *policy { return r.readable.forQueue(f, q.Name, kind, false) })
	operator, operatorCertain := r.inForce(q.Reported.Operator, true, func() *policy { return r.readable.forQueue(f, q.Name, kind, true) })
	q.Policy = user.nameOrNone()
	q.Settings = f.settingsUnder(q.Queue, kind, user, operator)
	q.PoliciesUnknown = !userCertain || !operatorCertain
	q.Limits = new(f.limits(q.Queue, kind, valuesOf(q.Settings)))
	if limit := q.Reported.DeliveryLimit; limit != nil {
		q.Limits.DeliveryLimit = *limit
	}
}

func (p *policy) nameOrNone() string {
	if p == nil {
		return ""
	}
	return p.Name
}

// Predicts reports whether the patterns choose the policies that the broker has reported for a queue.
func (r *Rulebook) Predicts(q broker.QueueInfo) bool {
	agrees := func(reported *string, operator bool) bool {
		return reported == nil || *reported == r.readable.forQueue(r.flavor, q.Name, r.flavor.kindOf(q.Type), operator).nameOrNone()
	}
	return agrees(q.Reported.Policy, false) && agrees(q.Reported.Operator, true)
}

// AlternateOf returns an exchange's alternate, or nil. certain is false if a policy that cannot be read could name another.
func (r *Rulebook) AlternateOf(x broker.ExchangeInfo) (alternate *string, certain bool) {
	if name, has := r.flavor.alternateUnder(x.Exchange, nil); has {
		return &name, true // An argument wins over any policy.
	}
	p, certain := r.inForce(x.Policy, false, func() *policy { return r.readable.forExchange(x.Name) })
	if name, has := r.flavor.alternateUnder(x.Exchange, p); has {
		return &name, certain
	}
	return nil, certain || x.Name == ""
}

// FittingQueue returns the policies and operator policies that fit a queue, the highest priority first.
func (r *Rulebook) FittingQueue(q broker.QueueInfo) []broker.Policy {
	return r.fitting(func(p *policy) bool { return p.fitsQueue(r.flavor, q.Name, r.flavor.kindOf(q.Type)) })
}

// FittingExchange is FittingQueue for an exchange.
func (r *Rulebook) FittingExchange(name string) []broker.Policy {
	return r.fitting(func(p *policy) bool { return p.fitsExchange(name) })
}

func (r *Rulebook) fitting(fits func(*policy) bool) []broker.Policy {
	return slices.DeleteFunc(slices.Clone(r.readable), func(p *policy) bool { return !fits(p) }).specs()
}
