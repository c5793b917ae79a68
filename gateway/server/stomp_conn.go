package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/websock"
)

const (
	// writeBatchSize is how much output may collect before it is written without waiting for a Flush.
	writeBatchSize = 64 << 10
	// maxReceiptBytes limits the headers of frames that ask for receipts. Beyond it, the server reads
	// no more until the receipts so far have been written.
	maxReceiptBytes = 1 << 20
	// livePrefetch is the prefetch-count used at a live broker if a client that acknowledges sets none.
	livePrefetch = "10000"
	// finalConfirmTimeout is how long a closing connection waits for the confirms of its last SENDs.
	finalConfirmTimeout = 5 * time.Second
)

// stompConn is one STOMP client. It implements adapter.Client. One goroutine reads and handles its
// frames, and another writes the messages and receipts that the session has for it.
type stompConn struct {
	*peer
	server  *Server
	session *adapter.Session
	reader  *frames.Reader
	// wake tells writeLoop that the session has something to send.
	wake chan struct{}
	// isWebSocket is true if each frame must be written as a WebSocket message of its own.
	isWebSocket bool
	// receiptBytes counts towards maxReceiptBytes. Only the reading goroutine uses it.
	receiptBytes int
	// publishFailed is set once a SEND has failed. No receipt is sent after that.
	publishFailed atomic.Bool

	writeMu  sync.Mutex // guards the fields below, and writes to the socket
	version  frames.Version
	out      []byte
	writeErr error
	// heartbeatTimer is nil unless the client asked for heart-beats.
	heartbeatTimer    *time.Timer
	heartbeatInterval time.Duration
}

func (s *Server) serveSTOMPOverTCP(conn net.Conn) {
	handshake := s.handshakeAt(conn.LocalAddr())
	s.serveSTOMP(conn, engine.Arrival{Protocol: "STOMP", Peer: conn.RemoteAddr().String(), Handshake: handshake})
}

func (s *Server) serveSTOMP(conn io.ReadWriteCloser, from engine.Arrival) {
	name := from.Peer
	_, isWebSocket := conn.(*websock.Stream)
	c := &stompConn{
		peer:        s.newPeer(conn, name),
		server:      s,
		wake:        make(chan struct{}, 1),
		isWebSocket: isWebSocket,
		version:     frames.V12,
	}
	c.reader = frames.NewReader(bufio.NewReaderSize(c.peer, readBufferSize))
	c.reader.MaxSize = min(maxPreLoginFrame, s.options.MaxFrame)

	sessionID := fmt.Sprint("session-", s.lastID.Add(1))
	c.session = adapter.New(authBroker{server: s, from: from}, c, name, sessionID)
	c.session.MaxUncommitted = s.maxUncommitted()
	if err := s.addClient(); err != nil {
		c.cancel(err)
	}
	defer s.removeClient()
	var writer sync.WaitGroup
	writer.Go(c.writeLoop)

	cause := c.readLoop()

	c.awaitFinalConfirms()
	c.cancel(cause)
	writer.Wait()
	c.finish()
}

// readLoop handles the client's frames until the connection must end, and returns the reason.
func (c *stompConn) readLoop() error {
	var r adapter.Request
	for c.ctx.Err() == nil {
		r.Body = nil // the previous body now belongs to a message, and must not be reused
		err := c.reader.ReadInto(&r.Frame)
		if err != nil {
			return readFailure(err)
		}
		if c.ctx.Err() != nil {
			break
		}
		c.trace(true, r.Frame)
		c.applyBackpressure(&r)
		if r.Command == frames.Disconnect {
			// Clients take DISCONNECT's receipt to mean that all their SENDs arrived.
			if _, err := c.session.Confirms(c.ctx); err != nil {
				return err
			}
		}
		err = c.session.Handle(c.ctx, r)
		if err == nil && r.Command == frames.Send && c.server.observer.Load() == nil {
			err = c.session.SendRepeats(c.ctx, &r, c.reader.ReadRepeat)
		}
		switch {
		case err != nil && isFatal(err):
			return err
		case err != nil:
			c.pump() // so that the receipts of earlier frames come before the ERROR
			c.sendError(err)
		case r.Command == frames.Disconnect:
			c.cancelPatiently(errClientGone)
			return errClientGone
		case r.Command == frames.Connect || r.Command == frames.Stomp:
			c.Wake() // so that CONNECTED is flushed
		}
	}
	return errClientGone
}

// readFailure returns a refusal if the client sent a bad frame, and errClientGone for any I/O error.
func readFailure(err error) error {
	if errors.Is(err, frames.ErrMalformed) || errors.Is(err, frames.ErrTooLarge) {
		return &broker.Refusal{Title: "Bad frame", Reason: err.Error()}
	}
	return errClientGone
}

// awaitFinalConfirms gives the SENDs already read time to reach a live broker, even if the client
// left without waiting for them.
func (c *stompConn) awaitFinalConfirms() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), finalConfirmTimeout)
	defer cancel()
	_, _ = c.session.Confirms(ctx) // a failure has been reported through PublishFailed
}

// applyBackpressure keeps a client that does not read from filling this process's memory with
// receipts or messages.
func (c *stompConn) applyBackpressure(r *adapter.Request) {
	if r.Headers.Has("receipt") {
		c.receiptBytes += adapter.HeaderSize(r.Headers)
		if c.receiptBytes > maxReceiptBytes {
			c.receiptBytes = 0
			c.pump() // this blocks until the client reads
		}
	}
	// Waiting for a live broker's answer to this frame means reading all the deliveries that come before it,
	// however large the backlog is. So the client must take its backlog first.
	if c.server.live != nil && c.session.IsBehind() {
		c.pump()
	}
	// Without a prefetch limit a live broker would send the whole queue here. The engine needs no
	// limit, because its messages are in this process already.
	if r.Command == frames.Subscribe && c.server.live != nil {
		prefetch := r.Headers.Get("prefetch-count")
		unlimited := prefetch == "" || prefetch == "0"
		if unlimited && strings.HasPrefix(r.Headers.Get("ack"), "client") {
			r.Headers.Set("prefetch-count", livePrefetch)
		}
	}
}

// isFatal reports whether err closes the connection. As in RabbitMQ, the broker's errors do, and
// most STOMP errors, which are the refusals with a title, do not.
func isFatal(err error) bool {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused || errors.Is(err, broker.ErrNacked) {
		return true
	}
	switch refusal.Title {
	case "", adapter.TitleDuplicate, adapter.TitleSecondConnect:
		return true
	}
	return false
}

// pump writes the messages and receipts that the session has waiting.
func (c *stompConn) pump() {
	_ = c.session.Pump(c.ctx) // a failed write has already cancelled the connection
}

// writeLoop pumps the session whenever it is woken. It also ends the connection, so that the final
// ERROR comes after every other frame.
func (c *stompConn) writeLoop() {
	for c.ctx.Err() == nil {
		select {
		case <-c.wake:
			c.pump()
		case <-c.ctx.Done():
		}
	}
	c.session.Drop()
	c.pump() // only receipts are left to write
	if cause := context.Cause(c.ctx); !errors.Is(cause, errClientGone) {
		c.server.log(c.name, cause)
		c.sendError(cause)
	}
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.writeErr = errClientGone // this stops any later write
	if c.heartbeatTimer != nil {
		c.heartbeatTimer.Stop()
	}
	c.closeWrite()
}
