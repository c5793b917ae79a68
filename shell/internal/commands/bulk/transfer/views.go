package transfer

import (
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/amqp10client"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
)

// RabbitMQ 4 keeps a message in the protocol that it came in, and each protocol's delivery leaves out something of the other's.
// This file decides whether a source can see its messages over both, and says what it costs if it does and if it does not.

// Purpose is what a step will do with a queue's messages.
type Purpose struct {
	// Keeps is true if it publishes them, or writes them to a file.
	Keeps bool
	// PutsBack is true if it means to leave some in the queue.
	PutsBack bool
}

// oneProtocolInstead is the way for those who know their publishers.
const oneProtocolInstead = "add --protocol amqp091 if nothing publishes there over AMQP 1.0"

// chooseViews has the source read over both protocols, unless one shows all there is, or oneView says why it cannot.
func (s *Source) chooseViews(ctx context.Context) error {
	plain, isLive := s.fetcher.(broker.BatchFetcher)
	if s.site.AMQP10 == nil || !isLive {
		return nil
	}
	both := &twoViews{source: s, plain: plain}
	err := both.connectScout(ctx)
	if errors.Is(err, amqp10client.ErrNotSpoken) {
		return nil
	}
	if err == nil {
		err = s.whyOneView()
	}
	if err == nil {
		err = explainProbe(both.probe(ctx))
	}
	if err != nil {
		both.dropScout(ctx)
		s.oneView = err
		return context.Cause(ctx)
	}
	s.both = both
	s.fetcher = both
	return nil
}

// explainProbe leaves out the client's advice, which is for a step that can use only 1.0.
func explainProbe(err error) error {
	switch broker.CodeOf(err) {
	case broker.NotImplemented:
		return errors.New("AMQP 1.0 reads only as a consumer, which does not suit an auto-delete queue or a single active consumer")
	case broker.ResourceLocked:
		return errors.New("it is exclusive to one connection")
	}
	return err
}

// whyOneView says why the queue's messages cannot be put back once, to be read again.
func (s *Source) whyOneView() error {
	switch {
	case !s.mayLimitDeliveries() && s.kind != broker.Quorum:
		return nil
	case !s.info.LimitsKnown():
		return s.site.whyUnseen()
	case !s.mayConsume:
		return errors.New("it gives all to a single active consumer")
	case s.info.Limits.Retry.Returned:
		return errors.New("it delays what is put back")
	case s.info.Limits.DiscardsOnReturn(s.returnsAhead() + 1):
		return fmt.Errorf("its delivery limit of %d leaves no room for reading each message twice", s.info.Limits.DeliveryLimit)
	}
	return nil
}

// returnsAhead is how many returns a step must leave to a message that it puts back, so that the next step can see it whole.
// That step spends the most on a message which RabbitMQ cannot convert. A low limit has no room for so many.
func (s *Source) returnsAhead() int {
	const mostInOneStep = 5
	if s.purpose.PutsBack && !s.returnsByNack() {
		return max(1, min(mostInOneStep, s.info.Limits.DeliveryLimit/2))
	}
	return 0
}

// risksOfOneView returns the damage that a step may do to messages that it sees only over 0-9-1.
func (s *Source) risksOfOneView() []guard.Risk {
	republishesAll := s.allowsNoReturn() || s.kind == broker.Quorum && !s.info.LimitsKnown()
	if s.oneView == nil || s.Ready == 0 || s.isOwn || !s.purpose.Keeps && !republishesAll {
		return nil
	}
	risk := guard.Unseen(guard.Damage, "strip the messages that were published over AMQP 1.0 of their subjects and types", s.oneView)
	if errors.Is(s.oneView, target.ErrNeedsAPI) {
		risk.Unseen = "only the management API tells whether " + s.Name + " lets each be read twice"
		risk.Instead += ", " + oneProtocolInstead
	} else {
		risk.Unseen = fmt.Sprintf("%s cannot be read over both protocols: %v", s.Name, s.oneView)
		risk.Instead = oneProtocolInstead
	}
	return []guard.Risk{risk}
}

// expectToRemove says how many messages a step will take that has not consented to putting any back.
func (s *Source) expectToRemove(count int) {
	s.asksAfterPartial = !s.isOwn
	if s.both != nil && !s.isOwn && s.kind == broker.Quorum && s.mayLimitDeliveries() && !s.returnsByNack() {
		s.both.asksBeyond = count
	}
}

// checkGoingBeyond has the guard decide on a survey that has met only returned messages, and must go through the rest of those.
func (s *Source) checkGoingBeyond(ctx context.Context) error {
	return s.site.consent(ctx, guard.Effect{
		Does: "read messages of " + s.Name + " over both versions of AMQP",
		Risks: []guard.Risk{{
			Harm:    guard.Redelivery,
			Would:   "spend a delivery of all that have been returned before, and of the one after them, each time",
			Instead: oneProtocolInstead,
		}},
	})
}

// checkAfterPartial has the guard decide on going past a last delivery that was seen over 1.0 only, before another is taken.
// Messages that have come back together are worn alike, and one that has been taken cannot be spared.
func (s *Source) checkAfterPartial(ctx context.Context) error {
	if !s.asksAfterPartial || s.partials == 0 || !s.needsSurvey() {
		return nil
	}
	s.asksAfterPartial = false
	return s.site.consent(ctx, guard.Effect{
		Does: "take more messages from " + s.Name,
		Risks: []guard.Risk{{
			Harm:    guard.Damage,
			Would:   "lose what only AMQP 0-9-1 carries of them",
			Unseen:  "the one before was on its last delivery, which can be read over one version only",
			Instead: oneProtocolInstead,
		}},
	})
}

// checkWhole has the guard decide on keeping a message of which only one view could be had.
func (s *Source) checkWhole(ctx context.Context, d *broker.Delivery) error {
	if s.both == nil || !s.purpose.Keeps || !s.both.holdingOf(d.Tag).isPartial {
		return nil
	}
	// One on its last delivery is published again, whatever the answer would be.
	if s.lastDeliveries[d.Tag] == nil && !s.isOwn {
		risk := guard.Risk{
			Harm:    guard.Damage,
			Would:   "lose what only the other version of AMQP carries of it",
			Unseen:  "the queue may have changed between two readings, so it was seen over one only",
			Instead: "try again, stop the queue's consumers, " + oneProtocolInstead,
		}
		if err := s.site.consent(ctx, guard.Effect{Does: "keep the next message of " + s.Name, Risks: []guard.Risk{risk}}); err != nil {
			return err
		}
	}
	s.countPartial(d)
	return nil
}

// countPartial notes that a message is copied, perhaps from one view only.
func (s *Source) countPartial(d *broker.Delivery) {
	if s.both == nil {
		return
	}
	if h := s.both.holdingOf(d.Tag); h.isPartial {
		h.isPartial = false
		s.partials++
	}
}

func (s *Source) reportViews() {
	if s.partials > 0 {
		s.site.note("%d message(s) could be read over one version of AMQP only, as on a last delivery; "+
			"their copies lack what only the other carries, such as a table in a header whose name does not start with x-", s.partials)
	}
	if s.oneView != nil && s.Taken > 0 && (s.purpose.Keeps || s.rescues != rescues{}) {
		s.site.note("the messages were read over AMQP 0-9-1 only, so any that were published over 1.0 have lost their subjects and types")
	}
}

// IsCostDouble reports whether what has been put back was read over both protocols, and not only surveyed.
func (s *Source) IsCostDouble() bool { return s.both != nil && s.held().Messages > 0 }

// expectToHold says how many messages a step may take before it lets any go. A quorum queue shows them all to 1.0 first,
// since what two connections hold returns in no certain order if this process is killed.
func (s *Source) expectToHold(count int) {
	if s.both != nil && s.kind == broker.Quorum {
		s.both.surveyAtOnce = count
	}
}

// needsSurvey reports whether taking another message from a quorum queue would have two connections hold some.
func (s *Source) needsSurvey() bool {
	return s.both != nil && s.kind == broker.Quorum && len(s.both.sighted) == 0
}
