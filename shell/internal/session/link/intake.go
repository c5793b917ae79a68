package link

import (
	"context"
	"slices"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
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

// show prints a subscription's message, and enters it in the books.
func (s *Sub) show(m *inbox.Message, id string, wear guard.Wear) {
	c := s.Conn
	if !s.hasRoomForMessage() {
		return
	}
	if !s.admit(&m.Message) {
		if s.custody != nil {
			s.take(m.Message, id, wear)
		}
		return
	}
	m.NeedsAck = s.Ack != adapter.AckAuto
	m.Paced = s.custody != nil && s.custody.pace != nil
	if c.hub.options.Interactive && c.Target.Can(target.Live) {
		m.Arrived = time.Now()
	}
	if c.stomp != nil && s.Binding == nil && strings.ContainsAny(s.Destination, "*#>") {
		m.Pattern = s.Destination
	}
	answer := s.Intake.Answer
	if answer == nil {
		c.receive(m, &c.Waiting, &s.Waiting)
	} else {
		c.receive(m, &s.Waiting)
	}
	s.Received++
	if s.custody != nil {
		s.take(m.Message, id, wear)
	} else if s.Active && m.NeedsAck {
		s.hold(m.N, id)
	}
	if answer != nil {
		m.Frame.Headers = slices.Clone(m.Frame.Headers)
		c.hub.reactions = append(c.hub.reactions, func(ctx context.Context) {
			if answer(ctx, m.Message) {
				c.hub.custodian.Accept(m.Message)
			}
		})
	}
}

// recordOf returns a message as a message file has it.
func (s *Sub) recordOf(f frames.Frame, source *broker.Message) msgfile.Record {
	record := msgfile.Record{Message: source}
	if source == nil {
		record = msgfile.FromFrame(f)
	}
	record.Time = s.Conn.hub.clock.Now()
	return record
}
