package server

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/mgmt"
	"stompsh/gateway/wiretap"
)

// amqp10Conn is one client of AMQP 1.0. One goroutine reads and handles its frames, and another writes.
//
// Locks are taken in the order turn, the engine's, out.mu.
type amqp10Conn struct {
	*peer
	server *Server
	tracer *wiretap.Tracer
	out    *frameWriter
	reader amqp10.Reader
	agreed mgmt.Handshake
	user   string
	// engineConn is nil until the client's open has been accepted.
	engineConn *engine.Conn
	// frameMax limits the frames that the client is sent.
	frameMax uint32
	// clientClosed is true once the client has sent close.
	clientClosed bool
	// goroutines runs writeLoop and resumeWhenFree.
	goroutines sync.WaitGroup

	// turn is held while a frame is handled, and while publishes that had to wait are resumed. It guards these fields,
	// and those of sessions and links that out.mu does not.
	turn     sync.Mutex
	sessions map[uint16]*session10
	// unfinished counts the bytes of messages whose last transfer has not come.
	unfinished int
	publishes

	// out.mu guards these.
	encoder amqp10.Writer
	// heldBytes counts what all sessions hold back until the client opens its window.
	heldBytes int
}

func (s *Server) serveAMQP10(p *peer, in *bufio.Reader, agreed mgmt.Handshake, limitErr error) {
	c := &amqp10Conn{
		peer:     p,
		server:   s,
		out:      newFrameWriter(amqp10.EmptyFrame),
		reader:   amqp10.Reader{In: in, Cutter: amqp10.Cutter{MaxSize: maxPreLoginFrame}},
		agreed:   agreed,
		sessions: map[uint16]*session10{},
	}
	c.tracer = wiretap.NewTracer(func() bool { return s.observer.Load() != nil }, c.observe)
	c.goroutines.Go(c.writeLoop)
	err := c.handshake(limitErr)
	for err == nil && c.ctx.Err() == nil {
		err = c.handleNextFrame()
	}
	if c.engineConn == nil {
		c.cancel(err)
	} else {
		// This comes first, so that the client's exclusive queues are gone by the time it gets the last frame.
		c.release()
		c.cancelPatiently(err)
	}
	c.goroutines.Wait()
	if !c.clientClosed && isReported(context.Cause(c.ctx)) {
		c.awaitClose()
	}
	c.closeWrite()
	c.finish()
}

func (c *amqp10Conn) release() {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.engineConn.Drop()
	c.waiting = nil
	for _, s := range c.sessions {
		s.release()
	}
}

// errClosedByClient ends a connection with a close that holds no error.
var errClosedByClient = errors.New("the client has closed the connection")

// writeLoop writes frames until the connection ends. The last is a close, with the reason if the server ended it.
func (c *amqp10Conn) writeLoop() {
	if c.out.run(c.ctx, c.peer) != nil {
		c.cancel(errClientGone)
		return
	}
	last := amqp10.Writer{Bytes: c.out.close()}
	switch cause := context.Cause(c.ctx); {
	case errors.Is(cause, errClientGone):
	case errors.Is(cause, errClosedByClient):
		last.Frame(0, &amqp10.Close{})
	default:
		c.server.log(c.name, cause)
		if isReported(cause) {
			last.Frame(0, &amqp10.Close{Error: errorOf(cause)})
		}
	}
	_, _ = c.Write(last.Bytes) // The connection ends either way.
}

// awaitClose discards frames until the client answers the server's close, or closes the socket.
func (c *amqp10Conn) awaitClose() {
	for {
		f, err := c.reader.Read()
		if _, isClose := f.Performative.(*amqp10.Close); isClose || err != nil {
			return
		}
	}
}

// readFrame returns an *amqp10.Error for a malformed frame, and errClientGone for any I/O error.
func (c *amqp10Conn) readFrame() (amqp10.Frame, error) {
	f, err := c.reader.Read()
	if err == nil {
		return f, nil
	}
	if _, isMalformed := errors.AsType[*amqp10.Error](err); !isMalformed {
		err = errClientGone
	}
	return f, err
}

// hasWholeFrame reports whether the next frame can be read without waiting.
func (c *amqp10Conn) hasWholeFrame() bool {
	const sizeField = 4
	arrived, _ := c.reader.In.Peek(c.reader.In.Buffered()) // What is buffered is there.
	return len(arrived) >= len(amqp10.EmptyFrame) && uint32(len(arrived)) >= binary.BigEndian.Uint32(arrived[:sizeField])
}

// handleNextFrame reads and handles one frame, and those that have arrived behind it while publishes gather.
// Any error that it returns ends the connection.
func (c *amqp10Conn) handleNextFrame() error {
	c.out.awaitRoom(c.ctx)
	f, err := c.readFrame()
	c.turn.Lock()
	defer c.turn.Unlock()
	for err == nil {
		err = c.handleFrame(f)
		if err != nil || c.isBlocked || len(c.waiting) == 0 || !c.hasWholeFrame() {
			break
		}
		f, err = c.readFrame()
	}
	if err != nil || c.waitingBytes > maxWaiting {
		c.publishAll()
	}
	c.publishWaiting()
	return err
}

func (c *amqp10Conn) handleFrame(f amqp10.Frame) error {
	if f.Performative == nil {
		return nil
	}
	c.tracer.Trace(wiretap.ToBroker, f.Channel, f.Performative, f.Payload)
	if _, isTransfer := f.Performative.(*amqp10.Transfer); !isTransfer {
		c.publishWaiting() // The frame may depend on what was published before it.
	}
	s := c.sessions[f.Channel]
	switch p := f.Performative.(type) {
	case *amqp10.Close:
		c.clientClosed = true
		c.publishAll()
		for _, s := range c.sessions {
			s.awaitOutcomes()
		}
		return errClosedByClient
	case *amqp10.Begin:
		return c.begin(f.Channel, p)
	}
	switch {
	case c.ctx.Err() != nil:
		return nil
	case s == nil:
		return amqp10.Fail(amqp10.InvalidField,
			"%s came on channel %d, which has no session", f.Performative.Descriptor(), f.Channel)
	}
	return s.handleFrame(f)
}

// observe tells the server's observer of a frame. Those of the login are never passed to it.
func (c *amqp10Conn) observe(f *wiretap.Frame) {
	if observer := c.server.observer.Load(); observer != nil {
		(*observer)(Activity{Client: c.name, Inbound: f.Direction == wiretap.ToBroker, Name: f.Name, Fields: f.Fields(), Body: f.Content()})
	}
}

// write calls frames with out.mu held, to add to c.encoder. If it returns false, ch must deliver no more until it is resumed.
func (c *amqp10Conn) write(ch *engine.Channel, frames func()) bool {
	return c.out.deliver(ch, func(b buffer) buffer {
		c.encoder.Bytes = b
		frames()
		b, c.encoder.Bytes = c.encoder.Bytes, nil
		return b
	})
}

// send queues a frame that belongs to no session.
func (c *amqp10Conn) send(p amqp10.Performative) {
	c.write(nil, func() { c.encoder.Frame(0, p) })
}

func (c *amqp10Conn) Lost(cause error) { c.cancelPatiently(cause) }

// Blocked does nothing, since the connection learns of a full memory from its own publishes.
func (*amqp10Conn) Blocked(string) {}

// errorOf returns an error as the client is told it.
func errorOf(err error) *amqp10.Error {
	if failure, is := errors.AsType[*amqp10.Error](err); is {
		return failure
	}
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused {
		return &amqp10.Error{Condition: amqp10.ConnectionForced, Description: err.Error()}
	}
	failure := &amqp10.Error{Condition: amqp10.InternalError, Description: refusal.Reason}
	switch refusal.Code {
	case broker.NotFound:
		failure.Condition = amqp10.NotFound
	case broker.AccessRefused:
		failure.Condition = amqp10.UnauthorizedAccess
	case broker.ResourceLocked:
		failure.Condition = amqp10.ResourceLocked
	case broker.PreconditionFailed:
		failure.Condition = amqp10.PreconditionFailed
		if refusal.Cause == broker.TooManyQueues {
			failure.Condition = amqp10.ResourceLimitExceeded
		}
	case broker.NotAllowed:
		failure.Condition = amqp10.NotAllowed
	case broker.NotImplemented:
		failure.Condition = amqp10.NotImplemented
	case broker.ResourceError:
		failure.Condition = amqp10.ResourceLimitExceeded
	case broker.ConnectionForced:
		failure.Condition = amqp10.ConnectionForced
	default:
	}
	return failure
}
