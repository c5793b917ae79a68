package guard

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
)

// This file has what the guard adds to the effects of peek, tally, dump, move and replay, which package transfer works out.

// Taking returns the effect of a step that takes a queue's messages, before its risks. removes says that it keeps some.
// Such a step promises to harm nothing, so it needs consent even on a queue of this run's own.
func (g Guard) Taking(q broker.QueueInfo, does string, removes bool) Effect {
	e := Effect{Does: does, Private: g.isPrivate(q.Name)}
	if removes && g.HasOtherConsumers(q) {
		e.Question = "Other clients consume from " + q.Name + ". " + e.asking().Question
	}
	return e
}

// HasOtherConsumers reports whether clients other than this shell are seen to consume from a queue.
func (g Guard) HasOtherConsumers(q broker.QueueInfo) bool {
	return q.Consumers.Exceeds(g.ownConsumers(q.Name))
}

// Permits reports whether an effect could go ahead with no consent at all.
func (g Guard) Permits(e Effect) bool { return len(e.Risks) == 0 && !g.refusesAsReadOnly(e) }

// ForeseeDrops is for a dry run that goes on to show its messages. It returns the refusal that the step itself would
// meet for drops which can be seen, so that the dry run fails where the step would.
func ForeseeDrops(ctx context.Context, e Effect) error {
	step := stepOf(ctx)
	drops := slices.DeleteFunc(onlySeen(e.Risks), func(r Risk) bool { return r.Harm != Drops || step.consentsTo(r) })
	if len(drops) == 0 {
		return nil
	}
	return e.refusal(step, drops)
}
