package link

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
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
)

// Intake says what is done with a subscription's messages before they are shown. The zero Intake does nothing.
type Intake struct {
	Codec body.Codec
	// Wanted, if it is set, chooses the messages to show. Of the others, copies are dropped, and the rest go back in the end.
	Wanted func(event.Message) (bool, error)
	// Part, if it is set, returns what to print of a message, or nil for all of it.
	Part func(event.Message) json.RawMessage
	// Count, unless it is zero, is the most messages to show. The subscription ends by itself once those have been dealt with.
	Count int
	// OneCommand is true if the subscription is all that the run does. That command ends it, and the connection ends with it.
	OneCommand bool
	// Record, if it is set, gets each message that is shown. It is synced before any of those is acknowledged.
	Record *msgfile.Writer
	// Answer, if it is set, is called for each message, and may send. Only a message for which it returns true has been dealt with.
	// No expectation sees the messages, unless it names the subscription.
	Answer func(context.Context, event.Message) bool
	// OnEnd, if it is set, is called when the subscription ends.
	OnEnd func()
}

// limit returns the most messages that the broker is to send, or 0. That is not the Count where a filter passes some over,
// nor where each of the user's own acknowledgements makes room for more.
func (in Intake) limit(r adapter.Request) int {
	switch {
	case in.OneCommand && (in.Wanted != nil || in.Count == 0):
		return math.MaxInt // One command always has a limit, so that nothing is acknowledged before it is printed.
	case in.Wanted != nil, isByHand(r) && !in.OneCommand:
		return 0
	}
	return in.Count
}

// wants applies the subscription's filter to a message.
func (s *Sub) wants(m event.Message) bool {
	if s.Intake.Wanted == nil {
		return true
	}
	wanted, err := s.Intake.Wanted(m)
	if err != nil {
		s.Intake.Wanted = func(event.Message) (bool, error) { return false, nil }
		s.fail(err)
	}
	return wanted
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

// warn emits a note that a test shows too.
func (s *Sub) warn(format string, args ...any) {
	s.Conn.hub.out.Emit(event.Note{Text: fmt.Sprintf(format, args...), Warning: true})
}

// show presents a subscription's message, now or when its turn comes.
func (s *Sub) show(d delivery) {
	switch {
	case !s.hasRoomForMessage():
	case len(s.aside.postponed) > 0 || s.aside.overflowed || s.mustPostpone():
		s.postpone(d)
	default:
		s.present(d)
	}
}

// present prints a message that the intake wants, and enters it in the books.
func (s *Sub) present(d delivery) {
	c, m := s.Conn, d.Message
	m.Codec = s.Intake.Codec
	if s.hasHadEnough() || !s.wants(m.Message) {
		s.passOver(d)
		return
	}
	if s.Intake.Record != nil {
		_ = s.Intake.Record.Write(s.recordOf(m.Frame, m.Source)) // The next flush reports a failure.
	}
	m.NeedsAck = s.Ack != adapter.AckAuto
	m.Paced = s.custody != nil && s.custody.pace != nil
	if c.stomp != nil && s.Binding == nil && strings.ContainsAny(s.Destination, "*#>") {
		m.Pattern = s.Destination
	}
	answer := s.Intake.Answer
	if answer == nil {
		c.keep(m, &c.Waiting, &s.Waiting)
	} else {
		c.keep(m, &s.Waiting)
	}
	s.print(m.Message)
	s.Received++
	s.shown++
	if s.custody != nil {
		s.take(d)
	} else if s.Active && m.NeedsAck {
		s.hold(m.N, d.id)
	}
	if answer != nil {
		m.Frame.Headers = slices.Clone(m.Frame.Headers)
		c.hub.reactions = append(c.hub.reactions, func(ctx context.Context) {
			if answer(ctx, m.Message) {
				c.hub.custodian.Accept(m.Message)
			}
		})
	}
	s.endIfDone()
}

// print emits a message in the form that the subscription asks for. The one that is kept stays whole.
func (s *Sub) print(m event.Message) {
	switch {
	case s.Muted:
		m.Muted = true
		if s.unprinted.Count == 0 {
			s.unprinted.First = m.N
		}
		s.unprinted.Last = m.N
		s.unprinted.Count++
	case s.Conn.hub.isHushed(m, s.dependsOnShowing()):
		m.Muted = true
	case s.Intake.Part != nil:
		m.Part = s.Intake.Part(m)
	}
	s.Conn.hub.out.Emit(m)
}

// arrivalTime returns the time to print beside a message. On the engine there is none, so that transcripts stay the same.
func (c *Conn) arrivalTime() time.Time {
	if c.hub.options.Interactive && c.Target.Can(target.Live) {
		return time.Now()
	}
	return time.Time{}
}

func (s *Sub) hasHadEnough() bool { return s.Intake.Count > 0 && s.shown >= s.Intake.Count }

// isDone reports whether the subscription has shown its count, and none of those awaits a verdict or an expectation.
func (s *Sub) isDone() bool {
	return s.Active && !s.leaving && !s.Intake.OneCommand && s.hasHadEnough() && s.Unacked() == s.aside.count()
}

// endIfDone has a subscription that is done end in the next Pump.
func (s *Sub) endIfDone() {
	hub := s.Conn.hub
	if !s.isDone() {
		return
	}
	if hub.custodian.curtained {
		hub.custodian.owe(s) // Its end would acknowledge what cannot yet be seen.
		return
	}
	hub.mailbox.Wake()
	hub.reactions = append(hub.reactions, func(ctx context.Context) {
		if !s.isDone() {
			return
		}
		if err := s.Conn.Subs.unsubscribe(guard.Cleared(ctx), s.unsubscribeRequest()); err != nil {
			s.fail(err)
		}
	})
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
