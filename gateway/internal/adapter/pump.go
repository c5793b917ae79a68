package adapter

import (
	"context"

	"stompsh/gateway/broker"
)

// arrival is a delivery or, if notify is set, some other news for the client.
type arrival struct {
	to       *subscription
	delivery broker.Delivery
	notify   func()
}

func (s *Session) arrive(a arrival) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(a)
}

// enqueue needs mu.
func (s *Session) enqueue(a arrival) {
	if s.arrivals = append(s.arrivals, a); len(s.arrivals) == 1 {
		s.client.Wake()
	}
}

// Pump hands the client what has arrived. Its error is that of the client's Flush.
func (s *Session) Pump(ctx context.Context) error {
	if s.confirms.hasRetries.Load() {
		s.handling.Lock()
		_ = s.awaitConfirms(ctx) // a failure reaches the client as PublishFailed
		s.handling.Unlock()
	}
	s.pumping.Lock()
	defer s.pumping.Unlock()
	return s.pump()
}

func (s *Session) pump() error {
	s.mu.Lock()
	batch := s.arrivals
	s.arrivals = s.spare[:0]
	s.mu.Unlock()
	s.spare = batch
	defer clear(batch)

	var automatic []*subscription
	for _, a := range batch {
		if a.notify != nil {
			a.notify()
			continue
		}
		sub := a.to
		if !s.admit(sub, a.delivery.Tag) {
			continue // it went back to its queue with the rest
		}
		s.client.Message(s.headers.frame(sub, a.delivery), a.delivery.Message)
		if sub.Ack == AckAuto && (len(automatic) == 0 || automatic[len(automatic)-1] != sub) {
			automatic = append(automatic, sub)
		}
	}
	if err := s.client.Flush(); err != nil {
		// Nothing more may be acknowledged: a later acknowledgement would cover these too.
		for _, sub := range automatic {
			sub.acknowledged = ^uint64(0)
		}
		return err
	}
	for _, sub := range automatic {
		upTo := sub.handed
		if sub.limit > 0 {
			// The last window's worth stays unacknowledged until the cancel, so that no more is sent.
			upTo = min(upTo, sub.limit-uint64(sub.window))
		}
		sub.acknowledge(upTo)
	}
	return nil
}

func (s *Session) admit(sub *subscription, tag uint64) bool {
	if !sub.active.Load() || sub.limit > 0 && tag > sub.limit {
		return false
	}
	if sub.handed = tag; sub.Ack != AckAuto {
		s.mu.Lock()
		defer s.mu.Unlock()
		sub.unsettled[tag] = struct{}{}
	}
	return true
}

func (sub *subscription) acknowledge(upTo uint64) {
	if upTo > sub.acknowledged {
		sub.acknowledged = upTo
		// This fails only if the channel has closed, which is reported by itself.
		_ = sub.consumer.Settle(upTo, true, broker.Ack)
	}
}
