package engine

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
)

// Explain tells where a message would go, and publishes nothing. For each exchange it lists the
// unmatched bindings that came nearest, up to misses of them. For a live broker, it first copies the
// exchanges and bindings that the message could touch into a scratch engine.
func Explain(ctx context.Context, from broker.Inspector, m *broker.Message, misses int) (broker.Route, error) {
	view, isEngine := from.(View)
	if !isEngine {
		var err error
		view, err = Snapshot(ctx, from, m)
		if err != nil {
			return broker.Route{}, err
		}
	}
	return withVhost(view, func(v *vhost) (broker.Route, error) { return v.explain(m, misses) })
}

func (v *vhost) explain(m *broker.Message, misses int) (broker.Route, error) {
	x, err := v.publishTarget(m.Exchange)
	if err != nil {
		return broker.Route{}, err
	}
	withoutReply := *m
	withoutReply.ReplyTo = ""
	env, err := newEnvelope(&withoutReply, nil)
	if err != nil {
		return broker.Route{}, err
	}
	t := &tracer{
		vhost:   v,
		keys:    routingKeys(env),
		headers: env.message.Headers,
		misses:  misses,
		hops:    map[*exchange]*broker.Hop{},
	}
	t.route.From = t.hop(x)
	v.engine.router.visit = t.visit
	t.route.Queues = slices.Clone(queueNames(v.route(x, t.keys, env.message)))
	v.engine.router.visit = nil
	return t.route, nil
}

// tracer watches the router at work. It decides nothing itself.
type tracer struct {
	vhost   *vhost
	keys    []string
	headers broker.Table
	misses  int
	hops    map[*exchange]*broker.Hop
	route   broker.Route
}

// hop adds an exchange to the trace. It returns nil if x is nil or has been reached before.
func (t *tracer) hop(x *exchange) *broker.Hop {
	if x == nil || t.hops[x] != nil {
		return nil
	}
	t.hops[x] = &broker.Hop{
		Exchange: x.Name,
		Type:     x.Type,
		Unknown:  x.unsupported,
		Matched:  []broker.Edge{},
		Missed:   []broker.Edge{},
	}
	return t.hops[x]
}

func (t *tracer) visit(x *exchange, matches []*binding) {
	hop := t.hops[x]
	switch {
	case x.unsupported:
		t.route.Unknown = append(t.route.Unknown, x.Name)
		return
	case x.Name == "":
		t.visitDefault(hop)
		return
	}
	var matched bindingSet
	for _, b := range matches {
		matched.add(b)
	}
	for _, b := range sortedValues(matched) {
		hop.Matched = append(hop.Matched, broker.Edge{Binding: b.Binding, Next: t.hop(b.exchange)})
	}
	t.addMisses(hop, x, matched)
	if !x.hasAlternate {
		return
	}
	hop.Alternate = &broker.Edge{
		Binding: broker.Binding{Source: x.Name, Destination: x.alternate, To: broker.KindExchange},
	}
	alternate := t.vhost.exchanges[x.alternate]
	switch {
	case len(matches) > 0:
		hop.Alternate.Why = "a binding matched, which rules the alternate out even if it leads to no queue"
	case alternate == nil:
		hop.Alternate.Why = "that exchange does not exist"
	default:
		hop.Alternate.Next = t.hop(alternate)
	}
}

func (t *tracer) visitDefault(hop *broker.Hop) {
	for _, key := range t.keys {
		edge := broker.Edge{Binding: broker.Binding{Destination: key, To: broker.KindQueue, Key: key}}
		if t.vhost.queues[key] != nil {
			hop.Matched = append(hop.Matched, edge)
		} else {
			edge.Why = "there is no queue of that name"
			hop.Missed = append(hop.Missed, edge)
		}
	}
}

// addMisses explains the unmatched bindings that came nearest. It only counts the others, since an
// exchange may have very many.
func (t *tracer) addMisses(hop *broker.Hop, x *exchange, matched bindingSet) {
	hop.MoreMissed = len(x.outgoing) - len(matched)
	if t.misses == 0 {
		return
	}
	type miss struct {
		binding  *binding
		distance int
	}
	nearer := func(a, b miss) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.binding.serial, b.binding.serial))
	}
	key := t.keys[0]
	explainer := missExplainer{kind: routingType(x.Exchange), key: key, words: words(key), headers: t.headers}
	var nearest []miss
	trim := func() {
		slices.SortFunc(nearest, nearer)
		nearest = nearest[:min(len(nearest), t.misses)]
	}
	for _, b := range x.outgoing {
		if matched[b.serial] != nil {
			continue
		}
		nearest = append(nearest, miss{b, explainer.distance(b)})
		if len(nearest)/2 > t.misses {
			trim()
		}
	}
	trim()
	for _, m := range nearest {
		hop.Missed = append(hop.Missed, broker.Edge{Binding: m.binding.Binding, Why: explainer.why(m.binding)})
	}
	hop.MoreMissed -= len(nearest)
}
