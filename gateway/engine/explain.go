package engine

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

func (v *vhost) explain(x *exchange, m *broker.Message, misses int) (broker.Route, error) {
	withoutReply := *m
	withoutReply.ReplyTo = ""
	env, err := newEnvelope(&withoutReply, nil)
	if err != nil {
		return broker.Route{}, err
	}
	t := &tracer{
		vhost:   v,
		keys:    routingKeys(env),
		headers: convert.RoutingHeaders(env.message),
		misses:  misses,
		hops:    map[*exchange]*broker.Hop{},
	}
	t.route.From = t.hop(x)
	v.engine.router.visit = t.visit
	t.route.Queues = slices.Clone(queueNames(v.route(x, t.keys, env.message)))
	v.engine.router.visit = nil
	t.addPossible()
	return t.route, nil
}

// addPossible finds every further queue that the exchanges whose routing is not known could pass the message to.
func (t *tracer) addPossible() {
	if len(t.route.Unknown) == 0 {
		return
	}
	named := map[string]bool{}
	for _, name := range t.route.Queues {
		named[name] = true
	}
	passed := map[*exchange]bool{nil: true}
	pending := mapSlice(t.route.Unknown, func(name string) *exchange { return t.vhost.exchanges[name] })
	for ; len(pending) > 0; pending = pending[1:] {
		x := pending[0]
		if passed[x] {
			continue
		}
		passed[x] = true
		if x.hasAlternate {
			pending = append(pending, t.vhost.exchanges[x.alternate])
		}
		for _, b := range sortedValues(x.outgoing) {
			pending = append(pending, b.exchange)
			if b.queue != nil && !named[b.Destination] {
				named[b.Destination] = true
				t.route.Possible = append(t.route.Possible, b.Destination)
			}
		}
	}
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
		// A hash may be of a header or a property, too.
		ReadsHeaders: routingType(x.Exchange) == broker.Headers || picksOne(x.Type) && !x.unsupported,
		Matched:      []broker.Edge{},
		Missed:       []broker.Edge{},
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
