package link

import (
	"context"

	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
)

// Intake says what is done with a subscription's messages before they are shown. The zero Intake does nothing.
type Intake struct {
	Codec body.Codec
	// Wanted, if it is set, chooses the messages to show. The others are dropped, so it is only for taps.
	Wanted func(event.Message) (bool, error)
	// Record, if it is set, gets each message that is shown. It is synced before any of those is acknowledged.
	Record *msgfile.Writer
	// Answer, if it is set, is called for each message, and may send. Only a message for which it returns true has been dealt with.
	// No expectation sees the messages, unless it names the subscription.
	Answer func(context.Context, event.Message) bool
	// OnEnd, if it is set, is called when the subscription ends.
	OnEnd func()
}

// admit applies the subscription's intake to a message, and reports whether it is to be shown.
func (s *Sub) admit(m *event.Message) bool {
	m.Codec = s.Intake.Codec
	if s.Intake.Wanted != nil {
		wanted, err := s.Intake.Wanted(*m)
		if err != nil {
			s.Intake.Wanted = func(event.Message) (bool, error) { return false, nil }
			s.fail(err)
		}
		if !wanted {
			return false
		}
	}
	if s.Intake.Record == nil {
		return true
	}
	_ = s.Intake.Record.Write(s.recordOf(m.Frame, m.Source)) // The next flush reports a failure.
	return true
}

// fail ends a script. At the prompt it only says that the subscription is of no more use.
func (s *Sub) fail(err error) {
	h := s.Conn.hub
	if h.options.Interactive {
		h.note("%s shows nothing more, so unsubscribe it: %v", s.ID, err)
		return
	}
	h.fail(err)
}
