package adapter

import (
	"context"
	"math"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// event is something that waits for Pump to pass it to the client: a delivery to a subscription or,
// if notify is set, a call such as Reply or Ended.
type event struct {
	to       *subscription
	delivery broker.Delivery
	// size is what the delivery adds to the backlog.
	size   int
	notify func()
}

func (s *Session) enqueue(e event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueueLocked(e)
}

// enqueueLocked adds an event, and wakes the client if it is the first. The caller must hold mu.
func (s *Session) enqueueLocked(e event) {
	s.events = append(s.events, e)
	if len(s.events) == 1 {
		s.client.Wake()
	}
}

// Pump passes the waiting messages, receipts and notifications to the client. It returns the error
// of the client's Flush.
func (s *Session) Pump(ctx context.Context) error {
	if s.confirms.Load().hasRetries.Load() {
		s.handleMu.Lock()
		_ = s.awaitConfirms(ctx) // a failure reaches the client as PublishFailed
		s.handleMu.Unlock()
	}
	s.pumpMu.Lock()
	defer s.pumpMu.Unlock()
	return s.pumpLocked()
}

// pumpLocked passes on the waiting events, and then acknowledges the ack:auto messages among them.
// The caller must hold pumpMu.
func (s *Session) pumpLocked() error {
	s.mu.Lock()
	batch := s.events
	s.events = s.spareEvents[:0]
	s.mu.Unlock()
	s.spareEvents = batch

	autoAck := s.passEvents(batch)
	if err := s.client.Flush(); err != nil {
		// These messages may not have reached the client. Acknowledgements are cumulative, so these
		// subscriptions must never send another.
		for _, sub := range autoAck {
			sub.lastAcked = math.MaxUint64
		}
		return err
	}
	for _, sub := range autoAck {
		upTo := sub.lastDelivered
		if sub.limit > 0 {
			// The last messages before the limit stay unacknowledged until the cancel. They fill the
			// prefetch window, so the broker sends none beyond the limit.
			upTo = min(upTo, sub.limit-uint64(sub.brokerPrefetch))
		}
		sub.ackUpTo(upTo)
	}
	return nil
}

// passEvents empties a batch into the client, and returns the ack:auto subscriptions that had messages in it.
func (s *Session) passEvents(batch []event) (autoAck []*subscription) {
	// The backlog shrinks in steps, so that reading from a live broker resumes before a slow client has
	// taken the whole batch.
	const backlogStep = 256 << 10
	var version frames.Version
	if s.encoder != nil {
		version = s.encoder.Version()
	}
	passed := 0
	for i, e := range batch {
		batch[i] = event{} // The slice is reused, and must not keep the messages alive.
		sub := e.to
		if e.notify != nil {
			e.notify()
		} else if s.recordDelivery(sub, e.delivery.Tag) {
			s.passMessage(sub, e.delivery, version)
			justListed := len(autoAck) > 0 && autoAck[len(autoAck)-1] == sub
			if sub.acksOnFlush() && !justListed {
				autoAck = append(autoAck, sub)
			}
		}
		passed += e.size
		if passed >= backlogStep {
			s.shrinkBacklog(passed)
			passed = 0
		}
	}
	s.shrinkBacklog(passed)
	s.template = template{} // It must not keep the last message alive.
	return autoAck
}

// recordDelivery notes that a delivery is about to go to the client. It returns false if it must not
// go, because the subscription has ended or has reached its limit. The broker then requeues it, when the
// subscription's channel closes.
func (s *Session) recordDelivery(sub *subscription, tag uint64) bool {
	if !sub.active.Load() || (sub.limit > 0 && tag > sub.limit) {
		return false
	}
	sub.lastDelivered = tag
	if !sub.acksOnFlush() {
		s.mu.Lock()
		defer s.mu.Unlock()
		sub.unsettled[tag] = struct{}{}
	}
	return true
}

// ackUpTo acknowledges every delivery up to and including tag.
func (sub *subscription) ackUpTo(tag uint64) {
	if tag > sub.lastAcked {
		sub.lastAcked = tag
		// This fails only if the channel has closed, which is reported separately.
		_ = sub.consumer.Settle(tag, true, broker.Ack)
	}
}
