package server

import (
	"bufio"
	"context"
	"errors"
	"net"
	"strings"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/amqpwire"
	"stompsh/gateway/internal/engine"
)

// What RabbitMQ offers in connection.tune.
const (
	channelMax = 2047
	frameMax   = 128 << 10
	heartbeat  = 60
	frameMin   = 4096
)

type buffer = amqpwire.Buffer

// amqpConn is one AMQP client. One goroutine reads and handles its frames, and another writes.
type amqpConn struct {
	*peer
	server *Server
	out    *outbox
	reader amqpwire.Reader
	conn   *engine.Conn

	channels   map[uint16]*amqpChannel
	channelMax uint16
	frameMax   int
	// hearsBlocked and hearsCancel are the client's capabilities.
	hearsBlocked, hearsCancel bool
	// held counts the bytes of messages that are half read, or wait in transactions.
	held int
	// closeAnswered is true once nothing more is to be read.
	closeAnswered bool
}

// methodError is a refusal, with the method that met it.
type methodError struct {
	method amqpwire.Method
	error
}

func (e methodError) Unwrap() error { return e.error }

func replyText(r *broker.Refusal) string { return strings.ToUpper(r.Code.String()) + " - " + r.Reason }

// closeFields are those of connection.close and channel.close.
func closeFields(err error) func(buffer) buffer {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused {
		refusal = &broker.Refusal{Code: broker.ConnectionForced, Reason: err.Error()}
	}
	at, _ := errors.AsType[methodError](err)
	return func(b buffer) buffer {
		return b.Short(uint16(refusal.Code)).ShortString(replyText(refusal)).Long(uint32(at.method))
	}
}

func (s *Server) serveAMQP(conn net.Conn) {
	c := &amqpConn{peer: s.newPeer(conn, conn.RemoteAddr().String()), server: s, out: newOutbox(), channels: map[uint16]*amqpChannel{}}
	c.reader = amqpwire.Reader{In: bufio.NewReaderSize(c.peer, readBuffer), MaxPayload: preLoginFrame}
	leave, crowded := s.admit()
	defer leave()
	var writing sync.WaitGroup
	writing.Go(c.write)
	err := c.handshake(crowded)
	for err == nil && c.ctx.Err() == nil {
		err = c.next()
	}
	if c.end(err); c.conn != nil {
		c.conn.Drop()
	}
	if !errors.Is(context.Cause(c.ctx), errGone) {
		c.awaitCloseOK()
	}
	writing.Wait()
	c.hangUp()
	c.drain()
	_ = conn.Close()
}

// write ends with the reason, if there is one.
func (c *amqpConn) write() {
	if c.out.run(c.ctx, c.peer) != nil {
		c.end(errGone)
		return
	}
	last := c.out.shut()
	if cause := context.Cause(c.ctx); !errors.Is(cause, errGone) {
		c.server.log(c.name, cause)
		last = last.Method(0, amqpwire.ConnectionClose, closeFields(cause))
	}
	_, _ = c.Write(last) // the connection ends either way
}

// awaitCloseOK is bounded by the time that a parting client gets.
func (c *amqpConn) awaitCloseOK() {
	for !c.closeAnswered {
		f, err := c.reader.Read()
		d := amqpwire.NewDecoder(f.Payload)
		m := amqpwire.Method(d.Long())
		c.closeAnswered = err != nil || f.Channel == 0 && f.Type == amqpwire.MethodFrame && (m == amqpwire.ConnectionCloseOK || m == amqpwire.ConnectionClose)
	}
}

func (c *amqpConn) readFrame() (amqpwire.Frame, error) {
	f, err := c.reader.Read()
	if err != nil && broker.CodeOf(err) == 0 {
		err = errGone
	}
	return f, err
}

// next handles a frame, and returns only an error that ends the connection.
func (c *amqpConn) next() error {
	c.out.awaitRoom(c.ctx)
	f, err := c.readFrame()
	switch ch := c.channels[f.Channel]; {
	case err != nil || f.Type == amqpwire.HeartbeatFrame:
		return err
	case f.Type < amqpwire.MethodFrame || f.Type > amqpwire.BodyFrame:
		return broker.Refuse(broker.FrameError, "unknown frame type %d", f.Type)
	case ch != nil && c.ctx.Err() == nil:
		return ch.take(f)
	case f.Type != amqpwire.MethodFrame:
		return broker.Refuse(broker.UnexpectedFrame, "content came on channel %d, which is not open", f.Channel)
	}
	d := amqpwire.NewDecoder(f.Payload)
	m := amqpwire.Method(d.Long())
	if err := c.handle(f.Channel, m); err != nil {
		return methodError{m, err}
	}
	return nil
}

// handle takes a method for the connection, or for a channel that is not open.
func (c *amqpConn) handle(channel uint16, m amqpwire.Method) error {
	switch {
	case channel == 0 && m == amqpwire.ConnectionCloseOK:
		c.closeAnswered = true
		return errGone
	case c.ctx.Err() != nil:
		return nil
	case channel == 0 && m == amqpwire.ConnectionClose:
		c.conn.Drop() // first, so that its exclusive queues are gone when the client hears
		c.out.method(0, amqpwire.ConnectionCloseOK, nil)
		return errGone
	case channel == 0 && m == amqpwire.ConnectionUpdateSecret:
		c.out.method(0, amqpwire.ConnectionUpdateSecretOK, nil)
		return nil
	case channel == 0:
		return broker.Refuse(broker.CommandInvalid, "%s cannot come on channel 0", m)
	case m == amqpwire.ChannelCloseOK:
		return nil // both sides closed it at once
	case m != amqpwire.ChannelOpen:
		return broker.Refuse(broker.ChannelError, "expected 'channel.open'")
	case channel > c.channelMax:
		return broker.Refuse(broker.NotAllowed, "channel %d is beyond the negotiated channel_max (%d)", channel, c.channelMax)
	}
	return c.openChannel(channel)
}

func (c *amqpConn) Lost(cause error) { c.end(cause) }

func (c *amqpConn) Blocked(reason string) {
	switch {
	case !c.hearsBlocked:
	case reason == "":
		c.out.method(0, amqpwire.ConnectionUnblocked, nil)
	default:
		c.out.method(0, amqpwire.ConnectionBlocked, func(b buffer) buffer { return b.ShortString(reason) })
	}
}
