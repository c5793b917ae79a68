package adapter

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// findSubscription returns the subscription that an UNSUBSCRIBE refers to.
func (s *Session) findSubscription(h frames.Headers) (*subscription, error) {
	id, hasID := h.Lookup("id")
	text, hasDestination := h.Lookup("destination")
	var sub *subscription
	switch {
	case hasID:
		sub = s.lookup(ConsumerTag(id))
	case !hasDestination:
		return nil, refuse("Missing destination or id", "UNSUBSCRIBE must include a 'destination' or 'id' header")
	case text == "":
		sub = s.findAnonymous(h)
	default:
		sub = s.lookup(destinationTag(text))
	}
	if sub == nil {
		return nil, refuse("No subscription found",
			"UNSUBSCRIBE must refer to an existing subscription, and '%s' is none", cmp.Or(id, text))
	}
	return sub, nil
}

// findAnonymous returns the oldest classic subscription that has neither id nor destination.
// If the headers name an exchange, the subscription's binding must match them.
func (s *Session) findAnonymous(h frames.Headers) *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, serial := range slices.Sorted(maps.Keys(s.bySerial)) {
		sub := s.bySerial[serial]
		if sub.hasID || sub.Destination != "" {
			continue
		}
		b := sub.Binding
		sameBinding := b != nil && b.Source == h.Get("exchange") && b.Key == h.Get("routing_key")
		if sameBinding || !h.Has("exchange") {
			return sub
		}
	}
	return nil
}

// Stop cancels a subscription's consumer and leaves its channel open. It reports whether the broker has confirmed that.
func (s *Session) Stop(ctx context.Context, id string) bool {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	sub := s.lookup(ConsumerTag(id))
	if sub == nil {
		return false
	}
	return sub.consumer.Cancel(ctx) == nil
}

// Resume starts a stopped subscription's consumer again, with another prefetch and no limit. It reports whether it has.
func (s *Session) Resume(ctx context.Context, id string, prefetch int) bool {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	sub := s.lookup(ConsumerTag(id))
	if sub == nil {
		return false
	}
	consumer, canResume := sub.consumer.(broker.Resumer)
	if !canResume {
		return false
	}
	s.pumpMu.Lock()
	sub.limit = 0
	s.pumpMu.Unlock()
	return consumer.Resume(ctx, prefetch) == nil
}

// Abandon closes a subscription's channel without cancelling its consumer.
func (s *Session) Abandon(ctx context.Context, id string) {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	if sub := s.lookup(ConsumerTag(id)); sub != nil {
		_ = sub.consumer.Close(ctx) // UNSUBSCRIBE closes it again, and reports a failure.
	}
}

func (s *Session) unsubscribe(ctx context.Context, r Request) error {
	sub, err := s.findSubscription(r.Headers)
	if err != nil {
		return err
	}
	var ending Ending
	private := sub.Queue.Exclusive && sub.Queue.AutoDelete && sub.Created
	if private {
		// The cancel may delete the queue, so the messages that would be lost with it are counted now.
		status, err := s.conn.CheckQueue(ctx, sub.Queue.Name)
		ending.Discarded = status.Ready
		private = err == nil && status.Consumers == 1
	}
	if err := sub.consumer.Cancel(ctx); err != nil {
		return err
	}

	// Deliveries that are already on their way go to the client first. If they were requeued instead,
	// they would be deleted with a private queue.
	s.pumpMu.Lock()
	defer s.pumpMu.Unlock()
	flushErr := s.pumpLocked()
	if flushErr == nil && sub.acksOnFlush() {
		sub.ackUpTo(sub.lastDelivered)
	}
	unsettled, wasActive := s.deactivate(sub)
	if !wasActive {
		return nil // the broker cancelled it meanwhile, which has been reported
	}
	ending.Unsettled = unsettled
	if err := sub.consumer.Close(ctx); err != nil {
		return err
	}

	isTopic := sub.Binding != nil && sub.Binding.Source == "amq.topic" && !sub.Classic
	endsDurable := isTopic && r.durable()
	// Auto-delete would remove a private queue too, but not necessarily before UNSUBSCRIBE completes.
	if private || endsDurable {
		s.declared.forget(sub.Queue.Name)
		var deleted int
		deleted, err = s.conn.DeleteQueue(ctx, sub.Queue.Name, broker.Condition{})
		ending.Deleted = err == nil
		ending.Discarded = max(deleted, ending.Discarded+ending.Unsettled)
	}
	s.client.Ended(sub.Subscription, ending)
	return err
}
