package lint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

// contest is two policies that fit the same queues or exchanges. The winner comes first in the broker's order.
type contest struct {
	winner, loser string
	operator      bool
}

// outcome is what a contest comes to, over all that both policies fit.
type outcome struct {
	winner, loser broker.Policy
	places        []string
	// losesDeadLettering is true if that leaves a queue without a dead-letter exchange.
	losesDeadLettering bool
}

func (c *checker) checkPolicies() {
	matches := map[broker.Resource][]broker.Policy{}
	for _, q := range c.Queues {
		matches[broker.Resource{Kind: broker.KindQueue, Name: q.Name}] = c.Rulebook().FittingQueue(q)
	}
	for _, x := range c.Exchanges {
		matches[broker.Resource{Kind: broker.KindExchange, Name: x.Name}] = c.Rulebook().FittingExchange(x.Name)
	}
	byName := func(a, b broker.Resource) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name))
	}
	var order []*outcome
	outcomes := map[contest]*outcome{}
	winsSomewhere := map[contest]bool{}
	for _, r := range slices.SortedFunc(maps.Keys(matches), byName) {
		winners := map[bool]broker.Policy{}
		for _, p := range matches[r] {
			winner, decided := winners[p.Operator]
			if !decided {
				winners[p.Operator] = p
				// To win only on the built-in exchanges is as good as never to apply.
				if r.Kind == broker.KindQueue || !(broker.Exchange{Name: r.Name}).BuiltIn() && p.Definition.Get("alternate-exchange") != nil {
					winsSomewhere[contest{winner: p.Name, operator: p.Operator}] = true
				}
				continue
			}
			key := contest{winner.Name, p.Name, p.Operator}
			if outcomes[key] == nil {
				outcomes[key] = &outcome{winner: winner, loser: p}
				order = append(order, outcomes[key])
			}
			c.addPlace(outcomes[key], r)
		}
	}
	for _, o := range order {
		c.judge(o, winsSomewhere[contest{winner: o.loser.Name, operator: o.loser.Operator}])
	}
}

func (c *checker) addPlace(o *outcome, r broker.Resource) {
	// On an exchange, only the alternate and federation have any effect.
	concernsExchanges := func(f broker.Field) bool {
		return f.Name == "alternate-exchange" || strings.HasPrefix(f.Name, "federation")
	}
	if r.Kind == broker.KindExchange && !slices.ContainsFunc(slices.Concat(o.winner.Definition, o.loser.Definition), concernsExchanges) {
		return
	}
	o.places = append(o.places, r.Name)
	if r.Kind == broker.KindQueue && o.loser.Definition.Get("dead-letter-exchange") != nil && c.Queue(r.Name).Limits.DeadLetterExchange == nil {
		o.losesDeadLettering = o.losesDeadLettering || !c.takesDeadLetters(r.Name, o.loser)
	}
}

// takesDeadLetters reports whether a queue is bound to a policy's dead-letter exchange, and so is rightly exempt from it.
func (c *checker) takesDeadLetters(queue string, p broker.Policy) bool {
	exchange, _ := p.Definition.Text("dead-letter-exchange")
	return slices.ContainsFunc(c.BindingsTo(broker.KindQueue, queue), func(b broker.Binding) bool { return b.Source == exchange })
}

func (c *checker) judge(o *outcome, loserWinsElsewhere bool) {
	if len(o.places) == 0 || broker.Equivalent(o.winner.Definition, o.loser.Definition) {
		return
	}
	subject, places := "policy "+o.loser.Name, wording.Fold(o.places, 3)
	switch {
	case o.winner.Priority == o.loser.Priority:
		c.find(finding.TiedPolicies, subject, "it and %s both fit %s with priority %d, and the broker may apply either, but never both; "+
			"give one a higher priority, and put all the settings in it", o.winner.Name, places, o.loser.Priority)
	case !loserWinsElsewhere:
		c.find(finding.ShadowedPolicy, subject, "it never applies, since %s has a higher priority on %s, and policies are not merged; "+
			"put its settings in %[1]s, or delete it", o.winner.Name, places)
	case o.losesDeadLettering:
		c.find(finding.ShadowedPolicy, subject, "its dead-letter exchange does not apply to %s, since %s has a higher priority there, "+
			"and policies are not merged; repeat it in %[2]s", places, o.winner.Name)
	}
}
