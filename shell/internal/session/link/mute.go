package link

import (
	"context"
	"errors"
	"math"

	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/event"
)

// Unprinted is the run of messages that were numbered, but not printed, while their subscription was muted.
type Unprinted struct{ Count, First, Last int }

// dependsOnShowing reports whether the subscription has others' messages, and nothing but printing deals with them.
func (s *Sub) dependsOnShowing() bool {
	takesByRecording := s.Intake.Record != nil && s.Ack == adapter.AckAuto
	return s.shared && s.Intake.Answer == nil && !takesByRecording
}

// WaitsWhileMuted reports whether a muted subscription's messages wait, unacknowledged, for Unmute.
// Otherwise they are numbered and kept as before.
func (s *Sub) WaitsWhileMuted() bool { return s.dependsOnShowing() }

// MuteAll stops the printing of the subscriptions' messages. If the guard refuses one, none is muted.
// A dry run shows the effect on each.
func MuteAll(ctx context.Context, subs []*Sub) (err error) {
	for _, s := range subs {
		source := s.source
		if s.holdsMessages() || !s.dependsOnShowing() {
			source = guard.Source{Copies: true} // No message will go back that could not before.
		}
		err = s.Conn.Guard().Mute(ctx, s.ID, source)
		if err != nil && !errors.Is(err, guard.ErrDryRun) {
			return err
		}
	}
	if err != nil {
		return err
	}
	for _, s := range subs {
		s.mute()
	}
	return nil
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

// Hush keeps the messages that hushes picks from being printed, on any connection, until the returned function is called.
// It is told whether a message must be shown, because nothing but printing would deal with it.
func (c *Conn) Hush(hushes func(m event.Message, mustShow bool) bool) (end func()) {
	c.hub.hushes = hushes
	return func() { c.hub.hushes = nil }
}

func (h *Hub) isHushed(m event.Message, mustShow bool) bool {
	return h.hushes != nil && h.hushes(m, mustShow)
}
