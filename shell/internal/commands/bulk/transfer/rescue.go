package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// rescues counts the messages that were published again because putting them back would have discarded them.
type rescues struct {
	// republished went to their own queue. parked went to the holding queue, since their own refused them.
	republished, parked int
	// aside wait in the holding queue until the step ends.
	aside int
	// renamedUser is true if a user-id had to be moved to a header.
	renamedUser bool
}

// holdingQueue names the queue for messages that can be neither put back nor published to their own.
func (s *Source) holdingQueue() string { return withSuffix(s.Name, ".rescued") }

// rescueHeld rescues each message that is held on its last delivery.
func (s *Source) rescueHeld(ctx context.Context) error {
	for _, tag := range slices.Sorted(maps.Keys(s.lastDeliveries)) {
		if err := s.rescue(ctx, s.lastDeliveries[tag]); err != nil {
			return fmt.Errorf("%d message(s) of %s could not be published again, and the broker may discard them at its delivery limit: %s",
				len(s.lastDeliveries), s.Name, err.Error())
		}
	}
	return nil
}

// rescue publishes a message to its own queue, and acknowledges the original once that is confirmed.
func (s *Source) rescue(ctx context.Context, d *broker.Delivery) error {
	s.countPartial(d)
	if err := s.publishAgain(ctx, s.copyOf(d)); err != nil {
		return err
	}
	return s.ack(d.Tag)
}

// publishAgain publishes a copy to its own queue, or to the holding queue if that refuses it.
func (s *Source) publishAgain(ctx context.Context, m *broker.Message) error {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	// A queue that drops duplicates would confirm the copy and discard it.
	err := broker.ErrNacked
	if !s.deduplicates() {
		err = s.publishTo(ctx, s.Name, m)
	}
	if err == nil {
		s.rescues.republished++
		return nil
	}
	if _, refused := errors.AsType[*broker.Refusal](err); !refused {
		return err
	}
	if err := s.park(ctx, m); err != nil {
		return err
	}
	s.rescues.parked++
	return nil
}

// mayOvertake reports whether a message that is published again could pass the others by its priority, and be taken twice.
// Since RabbitMQ 4.3, a message without a priority has one in the middle.
func (s *Source) mayOvertake(d *broker.Delivery) bool {
	return !s.deduplicates() && (d.Priority > 0 || s.rules.Since("4.3.0"))
}

// setAside copies a message to the holding queue, and acknowledges the original. bringBack returns it.
func (s *Source) setAside(ctx context.Context, d *broker.Delivery) error {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	s.countPartial(d)
	if err := s.park(ctx, s.copyOf(d)); err != nil {
		return fmt.Errorf("a message on its last delivery could not be set aside in %s: %w", s.holdingQueue(), err)
	}
	s.rescues.aside++
	s.rescues.parked++
	return s.ack(d.Tag)
}

// bringBack moves the holding queue's messages to their own, and deletes it if that leaves it empty.
func (s *Source) bringBack(ctx context.Context) error {
	if s.rescues.aside == 0 {
		return nil
	}
	ctx = guard.Cleared(ctx)
	parked := &Source{Name: s.holdingQueue(), site: s.site, kind: broker.Classic}
	var err error
	if parked.fetcher, err = s.site.Conn.Fetch(ctx, parked.Name); err != nil {
		return err
	}
	if s.both != nil {
		if err := parked.chooseViews(ctx); err != nil || parked.oneView != nil {
			return errors.Join(err, parked.fetcher.Close(ctx)) // They stay parked, and the report says so.
		}
	}
	holding := parked.fetcher
	err = s.republishFrom(ctx, holding)
	if _, refused := errors.AsType[*broker.Refusal](err); refused {
		return holding.Close(ctx) // The rest stay parked, and the report says so.
	}
	if err := errors.Join(err, holding.Close(ctx)); err != nil {
		return err
	}
	// If another step has put a message there meanwhile, the queue stays.
	_, _ = s.site.Conn.DeleteQueue(ctx, s.holdingQueue(), broker.Condition{IfEmpty: true, IfUnused: true})
	return nil
}

func (s *Source) republishFrom(ctx context.Context, holding broker.Fetcher) error {
	for {
		d, err := holding.Next(ctx)
		if d == nil {
			return err
		}
		publishing, cancel := grace.CleanupContext(ctx)
		err = s.publishTo(publishing, s.Name, d.Message)
		cancel()
		if err != nil {
			return err
		}
		if err := holding.Settle(d.Tag, false, broker.Ack); err != nil {
			return err
		}
		s.rescues.parked = max(0, s.rescues.parked-1) // An earlier step may have left some there.
		s.rescues.republished++
	}
}

func (s *Source) park(ctx context.Context, m *broker.Message) error {
	// It is classic, so that it has no delivery limit whatever the vhost's default type is.
	classic := broker.Table{{Name: "x-queue-type", Value: broker.String(broker.Classic)}}
	holding := broker.Queue{Name: s.holdingQueue(), Durable: true, Arguments: classic}
	if _, err := s.site.Conn.DeclareQueue(ctx, holding); err != nil {
		return err
	}
	durable := *m
	durable.DeliveryMode = broker.Persistent // A quorum queue kept it on disk either way.
	return s.publishTo(ctx, s.holdingQueue(), &durable)
}

func (s *Source) publishTo(ctx context.Context, queue string, original *broker.Message) error {
	m := *original
	m.Exchange, m.RoutingKey = "", queue
	if err := convert.Amend(&m); err != nil {
		return err
	}
	err := s.site.publish(ctx, &m)[0]
	if code := broker.CodeOf(err); m.UserID == "" || code != broker.PreconditionFailed && (code != broker.AccessRefused || m.Original == nil) {
		return err
	}
	// A broker takes a user-id only from that user.
	renamed := m
	renamed.Headers = m.Headers.With("x-original-user-id", broker.String(m.UserID))
	renamed.UserID = ""
	if err := convert.Amend(&renamed); err != nil {
		return err
	}
	s.rescues.renamedUser = true
	return s.site.publish(ctx, &renamed)[0]
}

func (s *Source) reportRescues() {
	why := "putting them back would have discarded them at the delivery limit"
	if !s.info.LimitsKnown() {
		why = "putting them back could have discarded them at a delivery limit, which cannot be seen without --api"
	}
	if n := s.rescues.republished; n > 0 {
		s.site.note("%d message(s) were published again to %s, confirmed, and then acknowledged, because %s; "+
			"they are now at its back, with its name as their routing key", n, s.Name, why)
	}
	if n := s.rescues.parked; n > 0 {
		s.site.note("%d message(s) are now in the queue %s, because %s, and %s would not take them again; "+
			"return them with: move %[2]s %[4]s",
			n, s.holdingQueue(), why, s.Name)
	}
	if s.rescues.renamedUser {
		s.site.note("the broker refuses another user's user-id, so that is now in the header x-original-user-id")
	}
}

// Parked counts the messages that are in the holding queue instead of their own.
func (s *Source) Parked() int { return s.rescues.parked }
