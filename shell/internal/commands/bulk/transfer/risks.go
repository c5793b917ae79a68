package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/text/wording"
)

// This file works out what publishing would cost at the destination.

// maxNamed is how many queues a risk names.
const maxNamed = 3

const letDrain = "let it drain"

// risksAt returns what it would cost to publish some messages to an address, as far as that does not depend on the
// messages. It refuses an address that is sure to reach no queue. A nil address is one that each message has for itself.
func (s *Sink) risksAt(ctx context.Context, to *Address, coming int) ([]guard.Risk, error) {
	if to == nil {
		return s.risksUnseen("the queues that it fills"), nil
	}
	probe := to.probe()
	route, err := s.findRoute(ctx, probe)
	if err != nil || !route.fixed {
		return nil, err
	}
	gauges, err := s.gaugesOf(ctx, probe, route.queues)
	if err != nil {
		return nil, err
	}
	risks := s.risksOfRoute(*to, route, gauges)
	if s.IgnoresLimits || coming == 0 {
		return risks, nil
	}
	for _, g := range gauges {
		if risk := cmp.Or(g.riskOfMany(coming), g.riskOf(probe)); risk != nil {
			risks = append(risks, *risk)
		}
	}
	return risks, nil
}

// dependsOnMessage reports whether a message's headers or size decide if an address takes it.
func (s *Sink) dependsOnMessage(ctx context.Context, to Address) (bool, error) {
	route, err := s.findRoute(ctx, to.probe())
	limitsBytes := func(queue string) bool {
		g := s.gauges[queue]
		return g != nil && g.limits != nil && g.limits.LimitsLength() && g.limits.MaxBytes != broker.NoLimit
	}
	return !route.fixed || slices.ContainsFunc(route.queues, limitsBytes), err
}

// removesOthers reports whether each copy takes the place of an original that is not this run's own.
func (s *Sink) removesOthers() bool { return s.Origin != nil && !s.Origin.isOwn }

// risksUnseen returns the risk of moving messages to queues whose limits cannot be seen. A publish that removes
// nothing of another client's is an ordinary one.
func (s *Sink) risksUnseen(queues string) []guard.Risk {
	if !s.site.Partial || !s.removesOthers() {
		return nil
	}
	return []guard.Risk{guard.Unseen(guard.Drops, "lose messages to a limit of "+queues, target.ErrNeedsAPI)}
}

// risksOfRoute returns the risks that any message runs on a route.
func (s *Sink) risksOfRoute(to Address, r route, gauges []*gauge) (risks []guard.Risk) {
	if to.Exchange != "" {
		risks = s.risksUnseen("the queues behind " + to.Exchange)
	}
	if len(risks) > 0 {
		return risks
	}
	if to.Exchange != "" && s.Origin != nil {
		risks = s.risksOfTemporaryQueues(r, gauges)
	}
	for _, g := range gauges {
		switch {
		case g.kind == broker.Stream:
		case g.hiddenLimits && g.initial > 0 && !g.isOwn:
			would := fmt.Sprintf("push some of the %s out of %s, if it has a length limit", wording.Count(g.initial, "message"), g.name)
			risks = append(risks, guard.Unseen(guard.Drops, would, s.site.whyUnseen()))
		case g.hiddenLimits && s.removesOthers():
			risks = append(risks, guard.Unseen(guard.Drops, "lose messages to a limit of "+g.name, s.site.whyUnseen()))
		case g.contested != nil && !s.IgnoresLimits:
			risks = append(risks, *g.contested)
		}
	}
	return risks
}

// risksOfTemporaryQueues is for a key that may be mistyped, and that only a queue such as another client's tap matches.
// The broker confirms such a message as routed.
func (s *Sink) risksOfTemporaryQueues(r route, gauges []*gauge) []guard.Risk {
	var temporary []string
	for _, g := range gauges {
		switch {
		case g.temporary && (!g.isOwn || s.removesOthers()):
			temporary = append(temporary, g.name)
		case !slices.Contains(r.possible, g.name):
			return nil // A lasting queue is sure to get it.
		}
	}
	mayMissAll := slices.ContainsFunc(temporary, func(name string) bool { return slices.Contains(r.possible, name) })
	if len(temporary) == 0 || len(temporary) < len(gauges) && !mayMissAll {
		return nil
	}
	return []guard.Risk{{
		Harm:    guard.Drops,
		Would:   fmt.Sprintf("leave messages only in %s, which is temporary, as a tap's queue is", wording.Fold(temporary, maxNamed)),
		Instead: "check the key with explain",
	}}
}

// lockName names the exclusive queue that a step has while it fills a queue.
func lockName(queue string) string {
	return withSuffix(strings.TrimPrefix(queue, "amq."), ".stompsh-lock")
}

// lock keeps other moves and replays from filling a queue that drops its oldest, since each would count on the same room.
// It returns the risk that is left if that fails. The broker releases the lock if this process is killed.
func (s *Sink) lock(ctx context.Context, queue string) (*guard.Risk, error) {
	name := lockName(queue)
	_, err := s.site.Conn.DeclareQueue(guard.Cleared(ctx), broker.Queue{Name: name, Exclusive: true})
	risk := &guard.Risk{Harm: guard.Drops, Would: fmt.Sprintf("push messages out of %s, which drops its oldest when full", queue)}
	switch broker.CodeOf(err) {
	case broker.ResourceLocked:
		risk.Unseen = "another move or replay is filling it"
		risk.Instead = "wait for that to end"
		return risk, nil
	case broker.AccessRefused, broker.PreconditionFailed:
		risk.Unseen = fmt.Sprintf("another move cannot be kept out, since the private queue %s is refused: %v", name, err)
		return risk, nil
	}
	if err == nil {
		s.locks = append(s.locks, name)
	}
	return nil, err
}
