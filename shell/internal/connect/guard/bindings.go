package guard

import (
	"context"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// This file has the effects of binding, unbinding, tapping, and deleting an exchange.

func (g Guard) binding(ctx context.Context, b broker.Binding) Effect {
	toQueue := b.To == broker.KindQueue
	known, _ := g.Vhost.Ledger.Queue(b.Destination)
	temporary := g.History.CleansUp() || toQueue && (known.Exclusive || known.AutoDelete)
	return Effect{
		Does:    "bind " + nameBinding(b, "to"),
		Private: toQueue && g.isPrivate(b.Destination),
		Risks:   g.risksOfBindings(ctx, b.Source, []broker.Binding{b}, temporary),
	}
}

func nameBinding(b broker.Binding, preposition string) string {
	return fmt.Sprintf("the %s %s %s %s", b.To, b.Destination, preposition, b.Source) + wording.If(b.Key != "", " by %s", b.Key)
}

// risksOfBindings returns what new bindings from one exchange would do to other clients' messages.
// temporary says that the bindings are known to end again.
func (g Guard) risksOfBindings(ctx context.Context, exchange string, bindings []broker.Binding, temporary bool) []Risk {
	isOwn := g.Vhost.Ledger.CreatedExchange(exchange)
	if !g.minds(ctx) || isOwn && !stepOf(ctx).onlyLooks || exchange == "" {
		return nil
	}
	if len(bindings) == 1 && g.matchesOnlyThisRun(ctx, bindings[0]) {
		return nil
	}
	seen, err := g.Vhost.Whole().LoadExchange(ctx, exchange)
	if err != nil && isOwn {
		seen, err = g.Vhost.LoadExchange(ctx, exchange) // The ledger has its declaration.
	}
	if err != nil {
		return g.unseenOutlets(ctx, exchange, err)
	}
	return risksAt(seen, exchange, bindings, temporary && !isOwn && !g.History.Alone())
}

// matchesOnlyThisRun reports whether a binding's key holds ${run}, on a built-in exchange that routes by the key.
func (g Guard) matchesOnlyThisRun(ctx context.Context, b broker.Binding) bool {
	run := stepOf(ctx).Run
	return run != "" && strings.Contains(b.Key, run) && (b.Source == "amq.direct" || b.Source == "amq.topic")
}

func (g Guard) unseenOutlets(ctx context.Context, exchange string, why error) []Risk {
	// A binding to an exchange that does not exist is refused by the broker, which says more.
	if g.Vhost.Target.Can(target.AMQP) {
		if exists, err := g.Vhost.Exists(ctx, broker.KindExchange, exchange); err == nil && !exists {
			return nil
		}
	}
	would := fmt.Sprintf("take messages from other queues, if %s has an alternate exchange or gives each message to one queue", exchange)
	return []Risk{Unseen(Diversion, would, why)}
}

func risksAt(seen *snapshot.Vhost, exchange string, bindings []broker.Binding, temporary bool) (risks []Risk) {
	outlets := seen.OutletsOf(exchange)
	for _, b := range bindings {
		if risk, found := diversionBy(b, outlets); found {
			risks = append(risks, risk)
			break
		}
	}
	if temporary && outlets.DiesWithBinding() {
		would := fmt.Sprintf("in the end delete %s, which is auto-delete and has no other binding", exchange)
		risks = append(risks, Risk{Harm: Deletion, Would: would})
	}
	return risks
}

func diversionBy(b broker.Binding, outlets snapshot.Outlets) (_ Risk, found bool) {
	name := outlets.Exchange.Name
	switch {
	case outlets.Has(b):
	case outlets.PicksOneQueue():
		return Risk{
			Harm:  Diversion,
			Would: fmt.Sprintf("take messages from the other queues of %s, whose type %s gives each message to only one", name, outlets.Exchange.Type),
		}, true
	case outlets.Covers(b):
	case outlets.Alternate != nil:
		return Risk{
			Harm:    Diversion,
			Would:   fmt.Sprintf("divert messages from %s, the alternate exchange of %s, which gets only what no binding matches", *outlets.Alternate, name),
			Instead: adviseTap(name),
		}, true
	case outlets.AlternateUnknown:
		return Risk{Harm: Diversion, Would: "divert messages from an alternate exchange", Unseen: "the policy of " + name + " cannot be read"}, true
	}
	return Risk{}, false
}

func adviseTap(exchange string) string { return "watch them with tap " + syntax.Quote(exchange) }

// Tap checks a private queue with all of a tap's bindings. A tap promises only to look, so it must see.
func (g Guard) Tap(ctx context.Context, exchange string, bindings []broker.Binding) error {
	e := Effect{Does: "tap " + exchange, Private: true}
	var sources []string
	bySource := map[string][]broker.Binding{}
	for _, b := range bindings {
		if bySource[b.Source] == nil {
			sources = append(sources, b.Source)
		}
		bySource[b.Source] = append(bySource[b.Source], b)
	}
	for _, source := range sources {
		e.Risks = append(e.Risks, g.risksOfBindings(onlyLooking(ctx), source, bySource[source], true)...)
	}
	for i, r := range e.Risks {
		if r.Instead == adviseTap(exchange) {
			e.Risks[i].Instead = wording.If(bindings[0].Key != "#", "leave KEY out to tap without diverting")
		}
	}
	return g.Check(ctx, e)
}

func (g Guard) unbinding(ctx context.Context, b broker.Binding) Effect {
	toQueue := b.To == broker.KindQueue
	e := Effect{Does: "unbind " + nameBinding(b, "from"), Private: toQueue && g.isPrivate(b.Destination)}
	if !g.showsFigures(ctx) {
		return e
	}
	if exists, known := g.Vhost.HasBinding(ctx, b); known && !exists {
		e.Does += ", though there is no such binding"
		return e
	}
	if toQueue && g.made(b.Destination) || !toQueue && g.Vhost.Ledger.CreatedExchange(b.Destination) {
		return e
	}
	outlets, _ := g.Vhost.Whole().OutletsOf(ctx, b.Source) // The question then says less.
	e.Does += ", so that it no longer gets those messages"
	e.Does += wording.If(outlets.Exchange.AutoDelete && len(outlets.Bindings) == 1, ", and so delete the auto-delete exchange %s", b.Source)
	return e.asking()
}

func (g Guard) deletingExchange(ctx context.Context, name string, only broker.Condition) (Effect, error) {
	e := Effect{Does: "delete the exchange " + name}
	if !g.showsFigures(ctx) {
		return e, nil
	}
	if exists, err := g.Vhost.Exists(ctx, broker.KindExchange, name); err != nil || !exists {
		e.Does += ", which does not exist"
		return e, err
	}
	seen, err := g.Vhost.LoadExchange(ctx, name)
	if err != nil {
		return e, err
	}
	outlets := seen.OutletsOf(name)
	count := len(outlets.Bindings) + len(seen.BindingsTo(broker.KindExchange, name))
	isOwn := g.Vhost.Ledger.CreatedExchange(name)
	switch {
	case seen.Partial && !isOwn:
		e.Does += ", with its bindings"
	case count > 0:
		e.Does += ", with " + wording.Count(count, "binding")
	case outlets.Alternate != nil:
		e.Does += ", which passes messages to " + *outlets.Alternate
	default:
		return e, nil
	}
	e.Does += g.nameDependants(ctx, name)
	if only.IfUnused && outlets.Alternate == nil || isOwn && g.leadsOnlyToOwn(outlets) {
		return e, nil
	}
	return e.asking(), nil
}

// nameDependants returns a clause on what is seen to pass its unrouted or dead messages to an exchange, or "".
func (g Guard) nameDependants(ctx context.Context, exchange string) string {
	seen, err := g.Vhost.Whole().Load(ctx, policyParts)
	if err != nil {
		return ""
	}
	var exchanges, queues []string
	for _, x := range seen.Exchanges {
		if alternate, has := seen.AlternateOf(x.Name); has && alternate == exchange {
			exchanges = append(exchanges, x.Name)
		}
	}
	for _, q := range seen.Queues {
		if q.LimitsKnown() && q.Limits.DeadLetterExchange != nil && *q.Limits.DeadLetterExchange == exchange {
			queues = append(queues, q.Name)
		}
	}
	return wording.If(len(exchanges) > 0, ", which is the alternate exchange of %s", wording.Fold(exchanges, maxNamed)) +
		wording.If(len(queues) > 0, ", which gets the dead letters of %s", wording.Fold(queues, maxNamed))
}

func (g Guard) leadsOnlyToOwn(outlets snapshot.Outlets) bool {
	for _, b := range outlets.Bindings {
		if b.To != broker.KindQueue || !g.made(b.Destination) {
			return false
		}
	}
	return true
}
