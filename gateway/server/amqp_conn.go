package server

import (
	"bufio"
	"context"
	"errors"
	"net"
	"strings"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqpwire"
	"stompsh/gateway/formats/mgmt"
)

// The values offered in connection.tune, which are RabbitMQ's defaults.
const (
	channelMax       = 2047
	frameMax         = 128 << 10
	heartbeatSeconds = 60
)

// frameMin is the smallest frame_max that a client may ask for.
const frameMin = 8192

type buffer = amqpwire.Buffer

// amqpConn is one AMQP client. One goroutine reads and handles its frames, and another writes.
type amqpConn struct {
	*peer
	server *Server
	out    *frameWriter
	reader amqpwire.Reader
	// engineConn is nil until connection.open has succeeded.
	engineConn *engine.Conn

	channels   map[uint16]*amqpChannel
	agreed     mgmt.Handshake
	channelMax uint16
	frameMax   int
	// These are the client's capabilities connection.blocked, consumer_cancel_notify and authentication_failure_close.
	supportsBlocked, supportsCancelNotify, supportsLoginRefusal bool
	// buffered counts the bytes of messages that are partly read or that wait for tx.commit.
	buffered int
	// call is the latest method other than basic.publish. The channels share it, because it keeps
	// that method's tables alive, and these can be large.
	call amqpwire.Call
	// batch is scratch space for publishWithRepeats.
	batch []*broker.Message
	// clientClosed is true once the client has sent connection.close, and closeAnswered once it has sent close-ok.
	clientClosed, closeAnswered bool
	// writer runs writeLoop.
	writer sync.WaitGroup
}

// methodError is an error together with the method that caused it, which a close frame must name.
type methodError struct {
	method amqpwire.Method
	error
}

func (e methodError) Unwrap() error { return e.error }

// replyText formats a refusal as RabbitMQ does, such as "NOT_FOUND - no queue ...".
func replyText(r *broker.Refusal) string { return strings.ToUpper(r.Code.String()) + " - " + r.Reason }

// closeFields returns an encoder for the fields of the connection.close or channel.close that reports err.
func closeFields(err error) func(buffer) buffer {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused {
		refusal = &broker.Refusal{Code: broker.ConnectionForced, Reason: err.Error()}
	}
	failed, _ := errors.AsType[methodError](err)
	return func(b buffer) buffer {
		return b.Short(uint16(refusal.Code)).ShortString(replyText(refusal)).Long(uint32(failed.method))
	}
}

// serveAMQP serves the version of AMQP that the client's first bytes ask for.
func (s *Server) serveAMQP(conn net.Conn) {
	p := s.newPeer(conn, conn.RemoteAddr().String())
	in := bufio.NewReaderSize(p, readBufferSize)
	agreed := s.handshakeAt(conn.LocalAddr())
	limitErr := s.addClient()
	defer s.removeClient()
	header, err := in.Peek(len(amqpwire.ProtocolHeader))
	switch {
	case err != nil:
		p.cancel(errClientGone)
		if cause := context.Cause(p.ctx); !errors.Is(cause, errClientGone) {
			s.log(p.name, cause)
		}
		p.finish()
	case isAMQP10(string(header)) && !s.engine.Release().LavinMQ:
		s.serveAMQP10(p, in, agreed, limitErr)
	default:
		s.serveAMQP091(p, in, agreed, limitErr)
	}
}

func (s *Server) serveAMQP091(p *peer, in *bufio.Reader, agreed mgmt.Handshake, limitErr error) {
	heartbeat, mark := buffer(nil).Begin(amqpwire.HeartbeatFrame, 0)
	c := &amqpConn{
		peer:     p,
		server:   s,
		out:      newFrameWriter(string(heartbeat.End(mark))),
		channels: map[uint16]*amqpChannel{},
		agreed:   agreed,
	}
	c.reader = amqpwire.Reader{In: in, MaxPayload: maxPreLoginFrame}
	c.writer.Go(c.writeLoop)

	err := c.handshake(limitErr)
	for err == nil && c.ctx.Err() == nil {
		err = c.handleNextFrame()
	}

	if c.engineConn == nil {
		c.cancel(err)
	} else {
		// Drop comes first, so that the client's exclusive queues are gone by the time it gets the last frame.
		c.engineConn.Drop()
		c.cancelPatiently(err)
	}
	if c.clientClosed || isReported(context.Cause(c.ctx)) {
		c.completeClose()
	}
	c.writer.Wait()
	c.closeWrite()
	c.finish()
}

// silentError ends a connection without connection.close. It is still logged.
type silentError struct{ error }

// isReported reports whether the server sends connection.close when a connection ends for this cause.
func isReported(cause error) bool {
	_, isSilent := errors.AsType[silentError](cause)
	return !isSilent && !errors.Is(cause, errClientGone)
}

// writeLoop writes frames until the connection ends. If the server ended it, the last frame is a
// connection.close with the reason.
func (c *amqpConn) writeLoop() {
	if c.out.run(c.ctx, c.peer) != nil {
		c.cancel(errClientGone)
		return
	}
	last := c.out.close()
	cause := context.Cause(c.ctx)
	if !errors.Is(cause, errClientGone) {
		c.server.log(c.name, cause)
	}
	if isReported(cause) {
		last = last.Method(0, amqpwire.ConnectionClose, closeFields(cause))
	}
	_, _ = c.Write(last) // the connection ends either way
}

// completeClose follows a connection.close from either side, or from both. It answers the client's, and discards
// frames until the client answers the server's or closes the socket. Whoever gets close-ok closes the socket:
// if the server did so right after sending it, some clients would see that first, and report an error.
func (c *amqpConn) completeClose() {
	for !c.closeAnswered {
		if c.clientClosed {
			c.clientClosed = false
			c.writer.Wait()
			_, _ = c.Write(buffer(nil).Method(0, amqpwire.ConnectionCloseOK, nil)) // If it fails, so does the Read.
		}
		f, err := c.reader.Read()
		if err != nil {
			return
		}
		if f.Channel == 0 && f.Type == amqpwire.MethodFrame {
			d := amqpwire.NewDecoder(f.Payload)
			c.noteClose(amqpwire.Method(d.Long()))
		}
	}
}

// noteClose records a connection.close or close-ok, and reports whether m is one of those.
func (c *amqpConn) noteClose(m amqpwire.Method) bool {
	c.clientClosed = m == amqpwire.ConnectionClose
	c.closeAnswered = m == amqpwire.ConnectionCloseOK
	return c.clientClosed || c.closeAnswered
}

// readFrame returns a refusal for a malformed frame, and errClientGone for any I/O error.
func (c *amqpConn) readFrame() (amqpwire.Frame, error) {
	f, err := c.reader.Read()
	if err != nil && broker.CodeOf(err) == 0 {
		err = errClientGone
	}
	return f, err
}

// handleNextFrame reads and handles one frame. Any error that it returns ends the connection.
func (c *amqpConn) handleNextFrame() error {
	c.out.awaitRoom(c.ctx)
	f, err := c.readFrame()
	if err != nil {
		return err
	}
	ch := c.channels[f.Channel]
	switch {
	case f.Type == amqpwire.HeartbeatFrame && f.Channel != 0:
		return broker.Refuse(broker.UnexpectedFrame,
			"a heartbeat came on channel %d, and belongs on channel 0", f.Channel)
	case f.Type == amqpwire.HeartbeatFrame:
		return nil
	case f.Type < amqpwire.MethodFrame || f.Type > amqpwire.BodyFrame:
		return broker.Refuse(broker.FrameError, "unknown frame type %d", f.Type)
	case ch != nil && c.ctx.Err() == nil:
		return ch.handleFrame(f)
	case f.Type != amqpwire.MethodFrame:
		return broker.Refuse(broker.UnexpectedFrame, "content came on channel %d, which is not open", f.Channel)
	}
	d := amqpwire.NewDecoder(f.Payload)
	m := amqpwire.Method(d.Long())
	if err := c.handleMethod(f.Channel, m); err != nil {
		return methodError{m, err}
	}
	return nil
}

// handleMethod handles a method on channel 0, or on a channel that is not open.
func (c *amqpConn) handleMethod(channel uint16, m amqpwire.Method) error {
	switch {
	case channel == 0 && c.noteClose(m):
		return errClientGone
	case c.ctx.Err() != nil:
		return nil
	case channel == 0 && m == amqpwire.ConnectionUpdateSecret:
		c.out.method(0, amqpwire.ConnectionUpdateSecretOK, nil)
		return nil
	case channel == 0:
		return broker.Refuse(broker.CommandInvalid, "%s cannot come on channel 0", m)
	case m == amqpwire.ChannelCloseOK:
		return nil // both sides closed the channel at the same time
	case m != amqpwire.ChannelOpen:
		return broker.Refuse(broker.ChannelError, "expected 'channel.open'")
	case len(c.channels) >= int(c.channelMax): // RabbitMQ limits how many are open, and takes any number for one.
		return broker.Refuse(broker.NotAllowed,
			"number of channels opened (%d) has reached the negotiated channel_max (%d)", len(c.channels), c.channelMax)
	}
	return c.openChannel(channel)
}

func (c *amqpConn) Lost(cause error) { c.cancelPatiently(cause) }

// Blocked sends connection.blocked, or connection.unblocked if reason is empty.
func (c *amqpConn) Blocked(reason string) {
	c.probeWhileBlocked(reason != "", c.out.heartbeat)
	if !c.supportsBlocked {
		return
	}
	if reason == "" {
		c.out.method(0, amqpwire.ConnectionUnblocked, nil)
		return
	}
	c.out.method(0, amqpwire.ConnectionBlocked, func(b buffer) buffer { return b.ShortString(reason) })
}
