package transfer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
)

// This file puts messages back, and says beforehand what that would cost.

// takeInstead is the way to see all of a queue's messages without putting any back.
const takeInstead = "work on a file from dump --take"

// risksOfPuttingBack returns what it would do to take some messages, and to put them back.
func (s *Source) risksOfPuttingBack(count int) []guard.Risk {
	return append(s.risksToDeliveries(count), s.risksToOrder()...)
}

func (s *Source) risksToDeliveries(count int) []guard.Risk {
	if !s.mayLimitDeliveries() || s.Ready == 0 && !s.mayBeDown {
		return nil
	}
	messages := s.count(count)
	republish := guard.Risk{Harm: guard.Reordering, Instead: takeInstead}
	switch {
	case !s.info.LimitsKnown() && s.kind == broker.Quorum:
		republish.Would = fmt.Sprintf("publish %s again at the back of %s, since the delivery limit of a quorum queue may allow none to return",
			messages, s.Name)
		if s.site.Partial {
			republish.Instead = "name the API with --api URL"
		}
		return []guard.Risk{republish}
	case !s.info.LimitsKnown():
		would := fmt.Sprintf("spend a delivery of %s, if %s has a delivery limit", messages, s.Name)
		return []guard.Risk{guard.Unseen(guard.Redelivery, would, s.site.whyUnseen())}
	case s.allowsNoReturn():
		republish.Would = fmt.Sprintf("publish %s again at the back of %s, whose delivery limit allows none to return", messages, s.Name)
		return []guard.Risk{republish}
	}
	if s.kind == broker.Quorum && count < s.Ready {
		messages += " and of any others that have been returned before"
	}
	spend := guard.Risk{Harm: guard.Redelivery, Instead: takeInstead}
	spend.Would = fmt.Sprintf("spend a delivery of %s (the limit is %d, and one that has none left is published again at the back)",
		messages, s.info.Limits.DeliveryLimit)
	if s.both != nil && !s.returnsByNack() {
		spend.Would = fmt.Sprintf("spend two deliveries of %s, one for each version of AMQP "+
			"(the limit is %d, and one that would have too few left is published again at the back)", messages, s.info.Limits.DeliveryLimit)
	}
	if s.returnsByNack() {
		spend.Unseen = "this broker counts it only if the step is cut off"
	}
	return []guard.Risk{spend}
}

func (s *Source) risksToOrder() (risks []guard.Risk) {
	if s.Ready < 2 {
		return nil
	}
	if s.info.Limits != nil && s.info.Limits.Retry.Failed && !s.returnsByNack() {
		would := fmt.Sprintf("make what it puts back wait behind the other messages, since %s delays retries", s.Name)
		risks = append(risks, guard.Risk{Harm: guard.Reordering, Would: would, Instead: takeInstead})
	}
	if !s.site.Guard.HasOtherConsumers(s.info) {
		return risks
	}
	overtake := fmt.Sprintf("let the consumers of %s get later messages before those that it holds", s.Name)
	switch {
	case s.site.Partial:
		risks = append(risks, guard.Unseen(guard.Reordering, overtake, target.ErrNeedsAPI))
	case s.info.History == nil:
		risks = append(risks, guard.Risk{Harm: guard.Reordering, Would: overtake, Unseen: "the broker has no samples to show whether they are at work"})
	case s.info.History.Change().Acked > 0:
		overtake += fmt.Sprintf(", since they have finished %d in the last %v", s.info.History.Change().Acked, s.info.History.Span())
		risks = append(risks, guard.Risk{Harm: guard.Reordering, Would: overtake, Instead: "stop them first"})
	}
	return risks
}

// CanLookFreely reports whether messages can be taken and put back with no consent, as a dry run must.
func (s *Source) CanLookFreely() bool {
	look := s.site.Guard.Taking(s.info, "look", false)
	look.Risks = s.risksOfPuttingBack(s.Ready)
	return s.site.Guard.Permits(look)
}

// mayLimitDeliveries is true unless the queue is known to have no delivery limit.
func (s *Source) mayLimitDeliveries() bool {
	if s.info.LimitsKnown() {
		return s.info.Limits.DeliveryLimit != broker.NoLimit
	}
	return s.kind != broker.Classic || s.rules.LavinMQ
}

// allowsNoReturn is true if the queue is known to discard a message at its first return.
func (s *Source) allowsNoReturn() bool {
	return s.info.LimitsKnown() && s.info.Limits.DiscardsOnReturn(0)
}

// returnsByNack is true where a nack is better than closing the channel. Since RabbitMQ 4.3 it spends no delivery.
// But a queue without a delivery limit puts a nacked message at its back, and another may delay it.
func (s *Source) returnsByNack() bool {
	return s.kind == broker.Quorum && s.rules.Since("4.3.0") &&
		s.info.LimitsKnown() && s.mayLimitDeliveries() && !s.info.Limits.Retry.Returned
}

// pass says that a message is to stay in the queue. Most are held until Close, so that they return in order.
// One on its last delivery is copied at once, since it would be lost if this process were killed.
func (s *Source) pass(ctx context.Context, d *broker.Delivery) error {
	switch {
	case s.lastDeliveries[d.Tag] == nil:
		delete(s.sizes, d.Tag)
		s.passed++
		return nil
	case s.mayOvertake(d) && !s.exhausted():
		return s.setAside(ctx, d)
	}
	return s.rescue(ctx, d)
}

// Close puts back what has not been acknowledged. It does so even after ctx has ended.
func (s *Source) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	failure := s.rescueHeld(ctx)
	if failure == nil {
		failure = s.takeEarlierReturns(ctx)
	}
	err := s.giveBack(ctx)
	if failure == nil && err == nil {
		err = s.bringBack(ctx)
	}
	s.reportRescues()
	s.reportViews()
	if s.Spent() > 0 {
		s.site.note("what was put back has spent %s towards the delivery limit of %s", s.spending(), s.Name)
	}
	return errors.Join(failure, err)
}

// spending completes "has spent … towards the limit".
func (s *Source) spending() string {
	if s.IsCostDouble() {
		return "two deliveries, which count"
	}
	return "a delivery, which counts"
}

// Spent counts the messages that Close has put back at the cost of a delivery.
func (s *Source) Spent() int {
	if !s.mayLimitDeliveries() || s.returnsByNack() {
		return 0
	}
	if s.both != nil {
		return s.held().Messages + len(s.both.sighted)
	}
	return s.held().Messages
}

// takeEarlierReturns keeps the order of a quorum queue, which serves returned messages first, in the order of their return.
// Those that are held would come behind any others that have returned before, so those are taken and returned with them.
func (s *Source) takeEarlierReturns(ctx context.Context) error {
	if s.kind != broker.Quorum || s.held().Messages == 0 && (s.both == nil || !s.both.holdsAhead()) {
		return nil
	}
	looked := s.Taken
	defer func() { s.Taken = looked }() // The step's report is about the messages that it has looked at.
	s.ahead = nil
	s.asksAfterPartial = false
	for len(s.ahead) > 0 || !s.reachedFresh || s.mustTakeMore() {
		d, err := s.Next(ctx, maxBatch)
		if d == nil {
			return err
		}
		if err := s.pass(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// mustTakeMore reports whether the queue has messages that a survey has returned, or that would overtake those which are held.
// The latter is so where those are released one run after another, which a queue without a limit puts at its back.
func (s *Source) mustTakeMore() bool {
	return s.both != nil && (len(s.both.sighted) > 0 || !s.mayLimitDeliveries() && s.both.isSplit())
}

// giveBack ends the channel, and with that returns what it holds.
func (s *Source) giveBack(ctx context.Context) error {
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	var nackErr error
	if s.held().Messages > 0 && s.returnsByNack() {
		nackErr = s.fetcher.Settle(0, true, broker.Requeue) // The tag zero stands for all.
	}
	if err := s.fetcher.Close(ctx); err != nil || nackErr != nil {
		return errors.Join(nackErr, err)
	}
	if s.kind == broker.Quorum && s.Taken > 0 {
		s.awaitReturn(ctx)
	}
	return nil
}

// awaitReturn waits until a quorum queue has noticed the end of the channel, which the broker confirms before that.
// Otherwise the next step could take later messages, and return those first.
func (s *Source) awaitReturn(ctx context.Context) {
	s.await(ctx, func(now broker.QueueStatus) bool { return now.Consumers <= s.info.Consumers.Or(0) })
}

// await waits a moment for the queue's counts to show something. Other clients may keep them from ever doing so.
func (s *Source) await(ctx context.Context, isShown func(broker.QueueStatus) bool) {
	const longest, pause = time.Second, 2 * time.Millisecond
	for began := time.Now(); time.Since(began) < longest; time.Sleep(pause) {
		status, err := s.site.Conn.CheckQueue(ctx, s.Name)
		if err != nil || isShown(status) {
			return
		}
	}
}
