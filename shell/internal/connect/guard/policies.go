package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// This file has the effects of setting and deleting a policy, and of an import.
//
// A policy's words ask for limits from now on. They do not ask to drop what is waiting, nor to undo another policy.

// maxNamed is the most queues or exchanges that a sentence names.
const maxNamed = 3

const policyParts = snapshot.Queues | snapshot.Exchanges | snapshot.Policies

func (g Guard) settingPolicy(ctx context.Context, p broker.Policy) Effect {
	p.ApplyTo = cmp.Or(p.ApplyTo, "all")
	e := Effect{Does: fmt.Sprintf("set the %s %s", p.Entry().Kind, p.Name), Own: g.History.Alone()}
	if !g.weighs(ctx) {
		return e
	}
	seen, err := g.Vhost.Load(ctx, policyParts)
	if err != nil {
		e.Risks = []Risk{Unseen(Drops, "drop messages that are waiting", err)}
		return e
	}
	change := g.newPolicyChange(g.Vhost, seen, withPolicies(seen.Policies, p))
	e.Does += ", which matches " + change.countMatches(p)
	e.Risks = slices.Concat(change.dropsNow(ctx), change.lostOutlets())
	if change.touchesOthers() {
		e = e.asking()
	}
	return e
}

func (g Guard) deletingPolicy(ctx context.Context, name string, operator bool) Effect {
	gone := broker.Policy{Name: name, Operator: operator}
	e := Effect{Does: fmt.Sprintf("delete the %s %s", gone.Entry().Kind, name), Own: g.History.Alone()}
	if !g.weighs(ctx) {
		return e
	}
	seen, err := g.Vhost.Load(ctx, policyParts)
	if err != nil {
		e.Risks = []Risk{Unseen(Drops, "drop messages under a policy that takes its place", err)}
		return e
	}
	change := g.newPolicyChange(g.Vhost, seen, withoutPolicy(seen.Policies, gone))
	e.Risks = change.dropsNow(ctx)
	if !change.touchesOthers() {
		return e
	}
	e.Does += ", which is in force on " + countResources(len(change.queues), len(change.exchanges))
	for _, lost := range change.lostOutlets() {
		e.Does += ", and so " + lost.Would
	}
	return e.asking()
}

// Importing returns the effect of an import: that of its policies and its bindings, in each vhost that exists.
func (g Guard) Importing(ctx context.Context, all []*broker.Definitions) Effect {
	e := Effect{Does: "import definitions", Own: g.History.Alone()}
	if !g.weighs(ctx) {
		return e
	}
	vhosts, err := inspect.DeclaredVhosts(ctx, g.Vhost.Target)
	if err != nil {
		e.Risks = []Risk{Unseen(Drops, "drop messages that are waiting", err)}
		return e
	}
	for _, d := range all {
		name := cmp.Or(d.Vhost.Name, g.Vhost.Name)
		if slices.ContainsFunc(vhosts, func(v broker.Vhost) bool { return v.Name == name }) {
			e.Risks = append(e.Risks, g.risksOfImport(ctx, name, d)...)
		}
	}
	return e
}

func (g Guard) risksOfImport(ctx context.Context, vhost string, d *broker.Definitions) (risks []Risk) {
	if len(d.Policies) == 0 && len(d.Bindings) == 0 {
		return nil
	}
	look := g.Vhost
	if vhost != look.Name {
		look = inspect.Vhost{Name: vhost, Target: look.Target}
	}
	seen, err := look.Load(ctx, policyParts|snapshot.Bindings)
	if err != nil {
		return []Risk{Unseen(Drops, "drop messages that are waiting in vhost "+vhost, err)}
	}
	if len(d.Policies) > 0 {
		change := g.newPolicyChange(look, seen, withPolicies(seen.Policies, d.Policies...))
		risks = slices.Concat(change.dropsNow(ctx), change.lostOutlets())
	}
	for _, b := range d.Bindings {
		if look.Ledger != nil && look.Ledger.CreatedExchange(b.Source) {
			continue
		}
		if risk, found := diversionBy(b, seen.OutletsOf(b.Source)); found {
			risk.Instead = ""
			return append(risks, risk) // One is enough to need the flag.
		}
	}
	return risks
}

func withoutPolicy(policies []broker.Policy, gone broker.Policy) []broker.Policy {
	return slices.DeleteFunc(slices.Clone(policies), func(p broker.Policy) bool { return p.Entry() == gone.Entry() })
}

func withPolicies(policies []broker.Policy, set ...broker.Policy) []broker.Policy {
	replaced := map[broker.Entry]bool{}
	for _, p := range set {
		replaced[p.Entry()] = true
	}
	kept := slices.DeleteFunc(slices.Clone(policies), func(p broker.Policy) bool { return replaced[p.Entry()] })
	return append(kept, set...)
}

// policyChange is what other policies would make of the queues and exchanges that are not this run's own.
type policyChange struct {
	look  inspect.Vhost
	seen  *snapshot.Vhost
	after *engine.Rulebook
	// queues and exchanges are those whose settings would change.
	queues    []queueChange
	exchanges []exchangeChange
}

type queueChange struct{ before, after broker.QueueInfo }

type exchangeChange struct {
	name          string
	before, after *string
}

func (g Guard) newPolicyChange(look inspect.Vhost, seen *snapshot.Vhost, policies []broker.Policy) policyChange {
	c := policyChange{look: look, seen: seen, after: engine.NewRulebook(seen.Broker.Rules, policies)}
	// On an engine of the run's own, only a dry run comes here, and that shows the whole effect.
	skipsOwn := look.Ledger != nil && !g.History.Alone()
	for _, q := range seen.Queues {
		// What the broker reports is of the policies that it has now, so both sides go by the patterns.
		q.Reported = broker.ReportedPolicies{}
		change := queueChange{q, q}
		seen.Rulebook().Configure(&change.before)
		c.after.Configure(&change.after)
		differs := !slices.EqualFunc(change.before.Settings, change.after.Settings, func(a, b broker.Setting) bool {
			return a.Name == b.Name && broker.Equivalent(a.Value, b.Value)
		})
		if differs && (!skipsOwn || !g.Owns(q)) {
			c.queues = append(c.queues, change)
		}
	}
	for _, x := range seen.Exchanges {
		x.Policy = nil
		before, _ := seen.Rulebook().AlternateOf(x)
		after, _ := c.after.AlternateOf(x)
		differs := (before == nil) != (after == nil) || before != nil && *before != *after
		if differs && (!skipsOwn || !look.Ledger.CreatedExchange(x.Name)) {
			c.exchanges = append(c.exchanges, exchangeChange{x.Name, before, after})
		}
	}
	return c
}

func (c policyChange) touchesOthers() bool { return len(c.queues)+len(c.exchanges) > 0 }

func (c policyChange) countMatches(p broker.Policy) string {
	alone := engine.NewRulebook(c.seen.Broker.Rules, []broker.Policy{p})
	queues, exchanges := 0, 0
	for _, q := range c.seen.Queues {
		queues += len(alone.FittingQueue(q))
	}
	if p.Definition.Get("alternate-exchange") != nil {
		for _, x := range c.seen.Exchanges {
			exchanges += len(alone.FittingExchange(x.Name))
		}
	}
	return countResources(queues, exchanges)
}

func countResources(queues, exchanges int) string {
	if queues == 0 && exchanges > 0 {
		return wording.Count(exchanges, "exchange")
	}
	return wording.Count(queues, "queue") + wording.If(exchanges > 0, " and %s", wording.Count(exchanges, "exchange"))
}

// lostOutlets returns the risks of taking a dead-letter exchange or an alternate exchange away.
func (c policyChange) lostOutlets() (risks []Risk) {
	const instead = "repeat that setting in the policy, since only one policy applies"
	var queues, exchanges []string
	for _, q := range c.queues {
		if q.before.Limits.DeadLetterExchange != nil && q.after.Limits.DeadLetterExchange == nil {
			queues = append(queues, q.before.Name)
		}
	}
	for _, x := range c.exchanges {
		if x.after == nil {
			exchanges = append(exchanges, x.name)
		}
	}
	if len(queues) > 0 {
		would := fmt.Sprintf("take the dead-letter exchange from %s, whose dead letters are then dropped", wording.Fold(queues, maxNamed))
		risks = append(risks, Risk{Harm: Drops, Would: would, Instead: instead})
	}
	if len(exchanges) > 0 {
		would := fmt.Sprintf("take the alternate exchange from %s, whose unrouted messages are then dropped", wording.Fold(exchanges, maxNamed))
		risks = append(risks, Risk{Harm: Drops, Would: would, Instead: instead})
	}
	return risks
}

// dropsNow returns the risks to the messages that are waiting.
func (c policyChange) dropsNow(ctx context.Context) []Risk {
	const would = "drop messages that are waiting"
	if why := c.blindSpot(); why != "" {
		return []Risk{{Harm: Drops, Would: would, Unseen: why}}
	}
	tightened := slices.DeleteFunc(slices.Clone(c.queues), func(q queueChange) bool { return !q.tightensLength() && !q.tightensAge() })
	if len(tightened) == 0 {
		return nil
	}
	risks, isLate, err := c.dropsFrom(ctx, tightened)
	if err == nil && risks == nil && isLate && !Allows(ctx, Drops) {
		if err = grace.Sleep(ctx, StatisticsTime); err == nil {
			risks, _, err = c.dropsFrom(ctx, tightened)
		}
	}
	if err != nil {
		return []Risk{Unseen(Drops, would, err)}
	}
	return risks
}

// dropsFrom also reports whether some count may miss the latest messages.
func (c policyChange) dropsFrom(ctx context.Context, tightened []queueChange) (_ []Risk, isLate bool, _ error) {
	counted, err := c.count(ctx, tightened)
	if err != nil {
		return nil, false, err
	}
	var tally dropTally
	for _, q := range tightened {
		if now := counted.Queue(q.before.Name); now != nil {
			tally.add(q, *now)
			isLate = isLate || now.Ready.Lagging()
		}
	}
	return tally.risks(), isLate, nil
}

// blindSpot says why it is not certain which queues the policies reach, or returns "".
func (c policyChange) blindSpot() string {
	for _, name := range c.after.Unread() {
		if !slices.Contains(c.seen.Rulebook().Unread(), name) && c.look.Target.Engine == nil {
			return "the pattern of policy " + name + " cannot be read"
		}
	}
	return c.seen.Lacks(snapshot.Queues | snapshot.Policies)
}

// count returns the queues with their freshest counts.
func (c policyChange) count(ctx context.Context, queues []queueChange) (*snapshot.Vhost, error) {
	var names []string
	for _, q := range queues {
		names = append(names, q.before.Name)
	}
	return c.look.WithoutRenewing().LoadQueues(ctx, snapshot.Counts, names...)
}

// tightensLength reports whether the queue would drop its oldest messages at a lower depth than before.
func (q queueChange) tightensLength() bool {
	before, after := q.before.Limits, q.after.Limits
	lower := after.MaxLength < before.MaxLength || after.MaxBytes < before.MaxBytes
	return after.LimitsLength() && after.Overflow == broker.DropHead && (lower || before.Overflow != broker.DropHead)
}

// tightensAge reports whether the queue would let go of messages that it would have kept for longer.
func (q queueChange) tightensAge() bool {
	before, after := q.before.Limits, q.after.Limits
	if after.Type == broker.Stream {
		maxAge := settingOf(q.after, "max-age")
		return after.MaxBytes < before.MaxBytes || maxAge != nil && !broker.Equivalent(maxAge, settingOf(q.before, "max-age"))
	}
	return after.MessageTTL < before.MessageTTL || after.Expires < before.Expires
}

func settingOf(q broker.QueueInfo, name string) broker.Value {
	for _, s := range q.Settings {
		if s.Name == name {
			return s.Value
		}
	}
	return nil
}

// dropTally sums up what tighter limits do to the messages in some queues.
type dropTally struct {
	// dropped counts the messages over a limit on their number, and expiring those that would be under a shorter life.
	dropped, expiring int
	// The lists name the queues of each kind.
	full, heavy, aging, uncounted []string
	why                           string
}

func (t *dropTally) add(q queueChange, now broker.QueueInfo) {
	depth, known := now.Depth()
	limits := q.after.Limits
	hasBytesLimit := q.tightensLength() && limits.MaxBytes != broker.NoLimit
	// What consumers hold counts as well, since it comes back if they fail.
	waiting := depth.Messages + now.Unacked.Or(0)
	switch {
	case !known:
		t.uncounted = append(t.uncounted, now.Name)
		t.why = now.Ready.Why()
	case q.tightensLength() && depth.Messages > limits.MaxLength:
		t.dropped += depth.Messages - limits.MaxLength
		t.full = append(t.full, now.Name)
	case hasBytesLimit && limits.DropsHead(depth):
		t.heavy = append(t.heavy, now.Name)
	case hasBytesLimit && depth.Messages > 0 && (!now.ReadyBytes.Known() || now.ReadyBytes.Lagging() && depth.Bytes == 0):
		t.uncounted = append(t.uncounted, now.Name)
		t.why = "the broker has not yet measured their size"
	case q.tightensAge() && waiting > 0:
		t.expiring += waiting
		t.aging = append(t.aging, now.Name)
	case q.tightensAge() && !now.Unacked.Known() && !now.Consumers.Is(0):
		t.uncounted = append(t.uncounted, now.Name)
		t.why = now.Unacked.Why()
	}
}

func (t *dropTally) risks() (risks []Risk) {
	var clauses []string
	if len(t.full) > 0 {
		clauses = append(clauses, fmt.Sprintf("drop %s now, from %s", wording.Count(t.dropped, "message"), wording.Fold(t.full, maxNamed)))
	}
	if len(t.heavy) > 0 {
		clauses = append(clauses, fmt.Sprintf("drop the oldest messages of %s now, for their size", wording.Fold(t.heavy, maxNamed)))
	}
	if len(t.aging) > 0 {
		clauses = append(clauses, fmt.Sprintf("let the %s in %s expire sooner", wording.Count(t.expiring, "message"), wording.Fold(t.aging, maxNamed)))
	}
	if len(clauses) > 0 {
		risks = append(risks, Risk{Harm: Drops, Would: strings.Join(clauses, ", and "), Instead: "let the queues drain first"})
	}
	if len(t.uncounted) > 0 {
		risks = append(risks, Risk{Harm: Drops, Would: "drop messages from " + wording.Fold(t.uncounted, maxNamed), Unseen: t.why})
	}
	return risks
}
