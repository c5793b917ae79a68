package link

import "stompsh/gateway/broker"

// trackSettled tells a test's clean-up of messages that have left the subscription's queue. verdict is named as event.Settled names it.
func (s *Sub) trackSettled(verdict string, count int) {
	tracker := s.Conn.tracker()
	switch {
	case tracker == nil:
	case verdict == "acknowledged":
		tracker.Settled(s.source.Queue, broker.Ack, count)
	case verdict == "rejected":
		tracker.Settled(s.source.Queue, broker.Reject, count)
	}
}
