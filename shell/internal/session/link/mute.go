package link

import (
	"context"
	"math"

	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/guard"
)

// Unprinted is the run of messages that were numbered, but not printed, while their subscription was muted.
type Unprinted struct{ Count, First, Last int }

// dependsOnShowing reports whether the subscription has others' messages, and nothing but printing deals with them.
func (s *Sub) dependsOnShowing() bool {
	takesByRecording := s.Intake.Record != nil && s.Ack == adapter.AckAuto
	return s.shared && s.Intake.Answer == nil && !takesByRecording
}

// Mute stops the printing of a subscription's messages. It reports whether they then wait, unacknowledged, for Unmute.
// Otherwise they are numbered and kept as before.
func (s *Sub) Mute(ctx context.Context) (waits bool, _ error) {
	source := s.source
	if s.holdsMessages() || !s.dependsOnShowing() {
		source = guard.Source{Copies: true} // No message will go back that could not before.
	}
	if err := s.Conn.Guard().Mute(ctx, s.ID, source); err != nil {
		return false, err
	}
	s.mute()
	return s.dependsOnShowing(), nil
}

func (s *Sub) mute() {
	s.Muted = true
	gateway, acksByItself := s.Conn.session.(*adapter.Session)
	if acksByItself && s.custody == nil && s.Ack == adapter.AckAuto && s.dependsOnShowing() {
		window := gateway.LeaveAcksToClient(s.ID)
		s.custody = &custody{window: window, wide: window, limit: math.MaxInt, waiting: map[int]string{}}
	}
}

// Unprinted returns the messages that were kept without being printed since the subscription was muted.
func (s *Sub) Unprinted() Unprinted { return s.unprinted }

// Unmute prints the messages that have waited, and those that follow.
func (s *Sub) Unmute() {
	s.Muted = false
	s.unprinted = Unprinted{}
	s.showPostponed()
}
