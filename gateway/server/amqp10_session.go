package server

import (
	"errors"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/formats/mgmt"
)

// incomingWindow is how many transfers a client may send ahead. It is renewed when half is used.
const incomingWindow = 2048

// session10 is one session of a client of AMQP 1.0. It implements engine.Outlet. The server answers
// on the client's own channel number, and with the client's own handles.
type session10 struct {
	conn    *amqp10Conn
	id      uint16
	channel *engine.Channel
	// ended is set once the server's end is queued. No frames are sent after that.
	ended atomic.Bool
	links map[uint32]*link10
	// nextIncoming is the id of the client's next transfer.
	nextIncoming uint32
	// heads is guarded by the engine's lock.
	heads headCache

	// conn.out.mu guards the rest.

	// receivers holds, by consumer tag, the links that queues deliver to.
	receivers map[string]*link10
	// offered is the window that the client was last given.
	offered window
	// room is the client's window.
	room window
	// held is the output that waits for room.
	held []outgoing
	// transfer and tag are scratch space.
	transfer amqp10.Transfer
	tag      [8]byte
}

// window allows size transfers, starting with the id next.
type window struct{ next, size uint32 }

// sessionError ends a session, where other errors end only a link.
type sessionError struct{ error }

func (e sessionError) Unwrap() error { return e.error }

func failSession(condition amqp10.Symbol, format string, args ...any) error {
	return sessionError{amqp10.Fail(condition, format, args...)}
}

// endsSession reports whether an error on a link ends its session.
func endsSession(err error) bool {
	_, ends := errors.AsType[sessionError](err)
	return ends || engine.LacksPermission(err)
}

func (c *amqp10Conn) begin(id uint16, begin *amqp10.Begin) error {
	switch {
	case int(id) > c.agreed.ChannelMax:
		return amqp10.Fail(amqp10.FramingError, "channel %d is beyond the channel-max of %d", id, c.agreed.ChannelMax)
	case c.sessions[id] != nil && !c.sessions[id].ended.Load():
		return amqp10.Fail(amqp10.IllegalState, "channel %d has a session already", id)
	case c.sessions[id] != nil:
		c.sessions[id].release()
	}
	s := &session10{
		conn:         c,
		id:           id,
		links:        map[uint32]*link10{},
		receivers:    map[string]*link10{},
		nextIncoming: begin.NextOutgoingID,
		offered:      window{begin.NextOutgoingID, c.windowSize()},
		room:         window{0, begin.IncomingWindow},
	}
	channel, err := c.engineConn.Channel(s)
	if err != nil {
		return err
	}
	s.channel = channel
	c.sessions[id] = s
	channel.Describe(mgmt.ChannelSettings{Number: int(id)})
	if begin.IncomingWindow == 0 {
		channel.Stall()
	}
	s.send(&amqp10.Begin{
		RemoteChannel:  amqp10.Some(id),
		IncomingWindow: s.offered.size,
		OutgoingWindow: unlimitedWindow,
		HandleMax:      amqp10.Some(min(begin.HandleMax.Or(lastHandle), lastHandle)),
	})
	return nil
}

// handleFrame handles a frame of this session. It returns only an error that must close the whole connection.
func (s *session10) handleFrame(f amqp10.Frame) (err error) {
	if _, isEnd := f.Performative.(*amqp10.End); isEnd {
		s.conn.publishAll()
		s.end(nil)
		delete(s.conn.sessions, s.id)
		return nil
	}
	if s.ended.Load() {
		return nil // The client sent this frame before it saw the end.
	}
	switch p := f.Performative.(type) {
	case *amqp10.Transfer:
		err = s.handleTransfer(p, f.Payload)
	case *amqp10.Disposition:
		err = s.handleDisposition(p)
	case *amqp10.Flow:
		err = s.handleFlow(p)
	case *amqp10.Attach:
		err = s.attach(p)
	case *amqp10.Detach:
		s.detach(p)
	default:
		return amqp10.Fail(amqp10.IllegalState, "%s cannot come on an open connection", p.Descriptor())
	}
	if err != nil {
		s.conn.publishAll()
		s.end(err)
	}
	return s.conn.checkBuffers()
}

// checkBuffers bounds what a client can make the server keep for it outside the engine.
func (c *amqp10Conn) checkBuffers() error {
	if c.unfinished == 0 {
		return nil
	}
	if limit := max(c.server.maxUncommitted(), c.server.engine.MaxBody()+frameMax); c.unfinished > limit {
		return amqp10.Fail(amqp10.ResourceLimitExceeded, "unfinished messages are beyond the limit of %d MiB", limit>>20)
	}
	return nil
}

// end ends the session. The cause is nil if the client has asked for that.
func (s *session10) end(cause error) {
	s.awaitOutcomes()
	s.release()
	s.Closed(cause)
}

// awaitOutcomes waits until the outcomes of all publishes are queued, which may take a write to the disk.
func (s *session10) awaitOutcomes() {
	queued := make(chan struct{})
	s.channel.AfterConfirms(func() { close(queued) })
	<-queued
}

// release gives up all that the session has in the engine. Releasing twice is no error.
func (s *session10) release() {
	s.channel.Close()
	for _, l := range s.links {
		l.release()
	}
}

// Closed sends the end, unless it has been sent.
func (s *session10) Closed(cause error) {
	end := &amqp10.End{}
	if cause != nil {
		end.Error = errorOf(cause)
	}
	s.write(func() {
		s.dropHeld(nil)
		s.frame(end)
		s.ended.Store(true)
	})
}

func (s *session10) handleFlow(flow *amqp10.Flow) error {
	if err := s.takeWindow(window{flow.NextIncomingID.Value, flow.IncomingWindow}); err != nil {
		return err
	}
	if !flow.Handle.Present {
		if flow.Echo {
			s.offer(&amqp10.Flow{})
		}
		return nil
	}
	l, err := s.link(flow.Handle.Value)
	if err != nil || l.detached.Load() {
		return err
	}
	if l.isReceiver {
		l.takeCredit(flow)
	} else if flow.Echo {
		l.offerCredit()
	}
	return s.checkHeld()
}

// offer sends a flow that renews the session's window, or closes it while publishers are blocked.
func (s *session10) offer(flow *amqp10.Flow) {
	offered := window{s.nextIncoming, s.conn.windowSize()}
	s.write(func() {
		s.offered = offered
		s.flow(flow)
	})
}

func (c *amqp10Conn) windowSize() uint32 {
	if c.isBlocked {
		return 0
	}
	return incomingWindow
}

func (s *session10) handleDisposition(d *amqp10.Disposition) error {
	if !d.IsReceiver {
		return nil // The server has settled each publish with its outcome.
	}
	if !d.State.IsOutcome() {
		if d.State.Kind == amqp10.Received && !d.Settled {
			return nil
		}
		return failSession(amqp10.InvalidField, "a disposition must have an outcome: accepted, rejected, released or modified")
	}
	if err := s.settle(d.First, d.Last.Or(d.First), &d.State); err != nil {
		return err
	}
	if !d.Settled {
		s.send(&amqp10.Disposition{First: d.First, Last: d.Last, Settled: true, State: d.State})
	}
	return nil
}

func (s *session10) settle(first, last uint32, outcome *amqp10.State) error {
	switch outcome.Kind {
	case amqp10.Accepted:
		return s.channel.SettleRange(first, last, broker.Ack)
	case amqp10.Rejected:
		return s.channel.SettleRange(first, last, broker.RejectFailed)
	case amqp10.Released:
		return s.channel.SettleRange(first, last, broker.Requeue)
	default:
	}
	if err := checkAnnotations(outcome.Annotations); err != nil {
		return err
	}
	return s.channel.ModifyRange(first, last, broker.Modification{
		Failed:            outcome.DeliveryFailed,
		UndeliverableHere: outcome.UndeliverableHere,
		Annotations:       convert.EncodeAnnotations(outcome.Annotations),
	})
}
