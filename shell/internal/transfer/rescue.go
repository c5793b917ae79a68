package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/grace"
	"stompsh/shell/internal/guard"
)

// rescues counts the messages that were published again because putting them back would have discarded them.
type rescues struct {
	// republished went to their own queue. parked went to the holding queue, since their own refused them.
	republished, parked int
	// renamedUser is true if a user-id had to be moved to a header.
	renamedUser bool
}

// holdingQueue names the queue for messages that can be neither put back nor published to their own.
func (s *Source) holdingQueue() string {
	const suffix, longestName = ".rescued", 255
	return s.Name[:min(len(s.Name), longestName-len(suffix))] + suffix
}

// rescue publishes a message to its own queue, and acknowledges the original once that is confirmed.
func (s *Source) rescue(ctx context.Context, d *broker.Delivery) error {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	m := s.Copy(d)
	// A queue that drops duplicates would confirm the copy and discard it.
	err := broker.ErrNacked
	if !s.deduplicates() {
		err = s.publishTo(ctx, s.Name, m)
	}
	if err == nil {
		s.rescues.republished++
		return s.Ack(d.Tag)
	}
	if _, refused := errors.AsType[*broker.Refusal](err); !refused {
		return err
	}
	if err := s.park(ctx, m); err != nil {
		return err
	}
	s.rescues.parked++
	return s.Ack(d.Tag)
}

// restore publishes messages that have been acknowledged to the queue again, and counts those that it took.
func (s *Source) restore(ctx context.Context, messages []*broker.Message) (restored int, _ error) {
	for batch := range slices.Chunk(messages, maxBatch) {
		copies := make([]*broker.Message, len(batch))
		for i, m := range batch {
			copies[i] = new(*m)
			copies[i].Exchange, copies[i].RoutingKey = "", s.Name
		}
		batchCtx, cancel := grace.CleanupContext(guard.Cleared(ctx))
		verdicts := s.site.publish(batchCtx, copies...)
		cancel()
		for _, verdict := range verdicts {
			if verdict != nil {
				return restored, fmt.Errorf("%d message(s) that may have been dropped could not be returned to %s: %s",
					len(messages)-restored, s.Name, verdict.Error())
			}
			restored++
		}
	}
	return restored, nil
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
	err := s.site.publish(ctx, &m)[0]
	if m.UserID == "" || broker.CodeOf(err) != broker.PreconditionFailed {
		return err
	}
	// A broker takes a user-id only from that user.
	renamed := m
	renamed.Headers = m.Headers.With("x-original-user-id", broker.String(m.UserID))
	renamed.UserID = ""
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
