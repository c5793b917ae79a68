package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// This file has the effects of declaring, purging and deleting a queue.

func (g Guard) declaring(ctx context.Context, q broker.Queue) Effect {
	e := Effect{Does: "declare " + nameQueue(q), Private: q.Exclusive, Question: g.doubtName(ctx, q.Name)}
	switch {
	case !q.Exclusive:
	case q.Arguments.Get("x-dead-letter-exchange") != nil:
		e.Does += " that publishes dead letters"
		e.Private = false
	case q.Arguments.Get("x-overflow") != nil:
		e.Does += " that can have other clients' publishes nacked"
		e.Private = false
	}
	return e
}

func nameQueue(q broker.Queue) string {
	switch {
	case q.Exclusive && q.Name == "":
		return "a private queue"
	case q.Exclusive:
		return "the private queue " + q.Name
	case q.Name == "":
		return "a shared queue"
	}
	return "the shared queue " + q.Name
}

// doubtName returns the question for a new queue whose name looks like a typing slip for one that exists, or "".
func (g Guard) doubtName(ctx context.Context, name string) string {
	if name == "" || !g.showsFigures(ctx) || IsDryRun(ctx) {
		return ""
	}
	if exists, _ := g.Vhost.QueueExists(ctx, name); exists {
		return ""
	}
	misses := wording.NearMisses(name, g.Vhost.NamesOf(ctx, broker.KindQueue))
	return wording.If(len(misses) > 0, "There is no queue %s, but there is %s. Declare %[1]s?", name, strings.Join(misses, " and "))
}

func (g Guard) purging(ctx context.Context, name string) (Effect, error) {
	e, _, q, err := g.emptying(ctx, "purge", name)
	if q != nil && (mayHoldMessages(*q) || g.isBusy(*q)) {
		e = e.asking()
	}
	return e, err
}

func (g Guard) deletingQueue(ctx context.Context, name string, only broker.Condition) (Effect, error) {
	e, seen, q, err := g.emptying(ctx, "delete", name)
	if q == nil {
		return e, err
	}
	bindings := len(seen.BindingsTo(broker.KindQueue, name))
	mayBeFed := !g.Owns(*q) && (bindings > 0 || seen.Partial)
	e.Does += wording.If(q.Consumers.Exceeds(0), ", cancel its %s", wording.Known(q.Consumers, "consumer"))
	e.Does += wording.If(bindings > 0, ", and remove its %s", wording.Count(bindings, "binding"))
	for _, exchange := range g.exchangesGoingWith(ctx, name, seen.BindingsTo(broker.KindQueue, name)) {
		e.Does += ", and so delete the auto-delete exchange " + exchange
	}
	feeders := g.deadLetterSources(ctx, *q)
	e.Does += wording.If(len(feeders) > 0, ", which gets the dead letters of %s", wording.Fold(feeders, maxNamed))
	if mayHoldMessages(*q) && !only.IfEmpty || g.isBusy(*q) || mayBeFed || len(feeders) > 0 {
		e = e.asking()
	}
	return e, nil
}

// exchangesGoingWith returns the auto-delete exchanges that are seen to have no binding but to a queue.
func (g Guard) exchangesGoingWith(ctx context.Context, queue string, bindings []broker.Binding) (exchanges []string) {
	leadsElsewhere := func(b broker.Binding) bool { return b.To != broker.KindQueue || b.Destination != queue }
	looked := map[string]bool{}
	for _, b := range bindings {
		if looked[b.Source] {
			continue
		}
		looked[b.Source] = true
		outlets, err := g.Vhost.Whole().OutletsOf(ctx, b.Source)
		if err == nil && outlets.Exchange.AutoDelete && !slices.ContainsFunc(outlets.Bindings, leadsElsewhere) {
			exchanges = append(exchanges, b.Source)
		}
	}
	return exchanges
}

// deadLetterSources returns the queues whose dead letters are seen to reach another client's queue.
func (g Guard) deadLetterSources(ctx context.Context, q broker.QueueInfo) []string {
	if g.Owns(q) {
		return nil
	}
	seen, err := g.Vhost.Whole().Load(ctx, policyParts|snapshot.Bindings)
	if err != nil {
		return nil // Without the API the prompt asks in any case.
	}
	return seen.DeadLetterSources(q.Name)
}

// emptying returns the effect of an operation that discards a queue's messages. The queue is nil unless it has been looked at.
func (g Guard) emptying(ctx context.Context, verb, name string) (Effect, *snapshot.Vhost, *broker.QueueInfo, error) {
	e := Effect{Does: verb + " the queue " + name, Private: g.isPrivate(name)}
	if !g.showsFigures(ctx) {
		return e, nil, nil, nil
	}
	seen, q, err := g.Vhost.LoadQueue(ctx, name, snapshot.Counts|snapshot.Rates|snapshot.Bindings)
	switch {
	case broker.IsMissing(err):
		e.Does += ", which does not exist"
		return e, nil, nil, nil
	case broker.CodeOf(err) == broker.AccessRefused:
		e.Does += ", whose messages this user may not count"
		return e.asking(), nil, nil, nil
	case err != nil:
		return e, nil, nil, err
	case !q.Ready.Known():
		e.Does += fmt.Sprintf(", whose depth is unknown (%s)", q.Ready.Why())
	default:
		e.Does += fmt.Sprintf(", with %s ready and %s unacked", q.Ready, q.Unacked)
		e.Does += wording.If(q.Withheld.Exceeds(0), ", and %s that wait to be dead-lettered or retried", q.Withheld)
	}
	return e, seen, &q, nil
}

// mayHoldMessages is true unless the queue is known to be empty just now.
func mayHoldMessages(q broker.QueueInfo) bool {
	isZeroNow := func(c broker.Count) bool { return c.Is(0) && !c.Lagging() }
	// Where the count of unacked messages is late or unknown, only its consumers show that a queue may have some.
	noneUnacked := isZeroNow(q.Unacked) || !q.Unacked.Exceeds(0) && isZeroNow(q.Consumers)
	return !isZeroNow(q.Ready) || !noneUnacked || q.Withheld.Exceeds(0)
}

// isBusy reports whether other clients are seen to use a queue, which may be empty all the same.
func (g Guard) isBusy(q broker.QueueInfo) bool {
	flows := q.Flow != nil && (q.Flow.In > 0 || q.Flow.Out > 0)
	return q.Consumers.Exceeds(g.ownConsumers(q.Name)) || flows && !g.Owns(q)
}
