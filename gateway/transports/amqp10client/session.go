package amqp10client

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// incomingWindow is how many frames the broker may send on a session before it is given room for more.
// Credit limits only the number of messages, so this is what limits their bytes.
const incomingWindow = 256

// session is what a channel is in 0-9-1. RabbitMQ ends one over a missing permission, so each consumer has its own.
type session struct {
	wire      *wire
	channel   uint16
	handleMax uint32
	// links are by our handle, and attached by the broker's.
	links, attached map[uint32]*link
	hasBegun        bool
	isEnding        bool
	// err is why the session has ended.
	err error

	nextOutgoingID, nextDeliveryID uint32
	// room is how many more frames the broker takes.
	room uint32
	// isShut is true while the broker offers no window at all, which is how RabbitMQ tells of an alarm.
	isShut bool

	nextIncomingID uint32
	// arrived counts the frames since the broker was last given room.
	arrived int
	// isHeldBack says whether the broker is to get no more room for now. It may be nil.
	isHeldBack func() bool
	// onDisposition takes the broker's answers to publishes. It may be nil.
	onDisposition func(*amqp10.Disposition)
}

func (w *wire) begin(ctx context.Context) (*session, error) {
	if w.err != nil {
		return nil, w.err
	}
	s := &session{wire: w, links: map[uint32]*link{}, attached: map[uint32]*link{}}
	for w.sessions[s.channel] != nil {
		if s.channel == w.channelMax {
			return nil, broker.Refuse(broker.NotAllowed, "all %d sessions that the broker allows a connection of AMQP 1.0 are in use, "+
				"and each subscription takes one", len(w.sessions))
		}
		s.channel++
	}
	w.sessions[s.channel] = s
	w.send(s.channel, &amqp10.Begin{IncomingWindow: incomingWindow, OutgoingWindow: math.MaxInt32})
	if err := s.await(ctx, func() bool { return s.hasBegun }); err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

// await is wire.await, and fails if the session ends first.
func (s *session) await(ctx context.Context, isDone func() bool) error {
	err := s.wire.await(ctx, func() bool { return isDone() || s.err != nil })
	if isDone() {
		return nil
	}
	return cmp.Or(err, s.err)
}

func (s *session) isOpen() bool { return s.err == nil && !s.isEnding }

func (s *session) send(p amqp10.Performative) {
	if s.isOpen() {
		s.wire.send(s.channel, p)
	}
}

// end asks the broker to end the session, and does not wait.
func (s *session) end() {
	s.send(&amqp10.End{})
	s.isEnding = true
}

// flow completes and sends a flow, which also renews the broker's window unless that is held back.
func (s *session) flow(f amqp10.Flow) {
	if s.isHeldBack == nil || !s.isHeldBack() {
		s.arrived = 0
	}
	f.NextIncomingID = amqp10.Some(s.nextIncomingID)
	f.IncomingWindow = uint32(max(0, incomingWindow-s.arrived))
	f.NextOutgoingID = s.nextOutgoingID
	f.OutgoingWindow = math.MaxInt32
	s.send(&f)
}

// renewWindow gives the broker room, once it has used half of what it had.
func (s *session) renewWindow() {
	if s.arrived >= incomingWindow/2 && (s.isHeldBack == nil || !s.isHeldBack()) {
		s.flow(amqp10.Flow{})
	}
}

// handle takes one of the broker's frames. An error ends the connection.
func (s *session) handle(f amqp10.Frame) error {
	switch p := f.Performative.(type) {
	case *amqp10.Begin:
		s.hasBegun = true
		s.handleMax = p.HandleMax.Or(math.MaxUint32)
		s.nextIncomingID = p.NextOutgoingID
		s.setRoom(0, p.IncomingWindow)
	case *amqp10.Attach:
		for _, l := range s.links {
			if l.name == p.Name && l.isReceiver != p.IsReceiver && l.answer == nil {
				s.attached[p.Handle] = l
				l.takeAttach(p)
			}
		}
	case *amqp10.Flow:
		s.setRoom(p.NextIncomingID.Value, p.IncomingWindow)
		if l := s.attached[p.Handle.Value]; l != nil && p.Handle.Present {
			l.takeFlow(p)
		}
	case *amqp10.Transfer:
		s.nextIncomingID++
		s.arrived++
		defer s.renewWindow()
		if l := s.attached[p.Handle]; l != nil && l.onMessage != nil {
			return l.takeTransfer(p, f.Payload)
		}
	case *amqp10.Disposition:
		if p.IsReceiver && s.onDisposition != nil {
			s.onDisposition(p)
		}
	case *amqp10.Detach:
		if l := s.attached[p.Handle]; l != nil {
			l.detach()
			delete(s.attached, p.Handle)
			delete(s.links, l.handle)
			l.fail(refusalOf(p.Error, "link"))
		}
	case *amqp10.End:
		s.end()
		delete(s.wire.begun, f.Channel)
		delete(s.wire.sessions, s.channel)
		s.fail(refusalOf(p.Error, "session"))
	default:
		return fmt.Errorf("%w: the broker sent %s out of turn", broker.ErrClosed, p.Descriptor())
	}
	return nil
}

// setRoom takes the broker's window, less the frames that were on their way when it gave that.
func (s *session) setRoom(seen, window uint32) {
	s.isShut = window == 0
	s.room = window - min(window, s.nextOutgoingID-seen)
}

func (s *session) fail(cause error) {
	s.err = cause
	for _, l := range s.links {
		l.fail(cause)
	}
}
