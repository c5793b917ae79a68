package server

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/adapter"
)

const (
	readBuffer = 32 << 10
	// writeBatch is how much output gathers before it is written without waiting for the end of a pump.
	writeBatch = 64 << 10
	// preLoginFrame limits frames until a client has logged in.
	preLoginFrame = 16 << 10
)

// stompConn is one STOMP client. One goroutine reads and handles its frames, and another pumps
// what arrives for it. It implements adapter.Client.
type stompConn struct {
	*peer
	server  *Server
	session *adapter.Session
	reader  *frames.Reader
	woken   chan struct{}
	// framed is true on a WebSocket, where each frame is a message of its own.
	framed bool

	writing sync.Mutex // guards the rest, and writes
	version frames.Version
	out     []byte
	failure error
	// beat is nil unless heart-beats are to be sent.
	beat      *time.Timer
	beatEvery time.Duration
}

func (s *Server) serveSTOMPOverTCP(conn net.Conn) {
	s.serveSTOMP(conn, conn.RemoteAddr().String(), false)
}

func (s *Server) serveSTOMP(conn io.ReadWriteCloser, name string, framed bool) {
	c := &stompConn{peer: s.newPeer(conn, name), server: s, woken: make(chan struct{}, 1), framed: framed, version: frames.V12}
	c.reader = frames.NewReader(bufio.NewReaderSize(c.peer, readBuffer))
	c.reader.MaxSize = min(preLoginFrame, s.options.MaxFrame)
	from := broker.ConnectionInfo{Protocol: "STOMP", Peer: name}
	if framed {
		from.Protocol = "Web STOMP"
	}
	c.session = adapter.New(doorway{s, from}, c, name, fmt.Sprint("session-", s.sessions.Add(1)))
	leave, err := s.admit()
	defer leave()
	if err != nil {
		c.end(err)
	}
	var pumping sync.WaitGroup
	pumping.Go(c.pump)
	c.end(c.read())
	pumping.Wait()
	c.drain()
	_ = conn.Close()
}

// read returns why the connection is to end.
func (c *stompConn) read() error {
	var r adapter.Request
	for c.ctx.Err() == nil {
		r.Body = nil // the last one now belongs to a message
		switch err := c.reader.ReadInto(&r.Frame); {
		case err == nil && c.ctx.Err() == nil:
		case errors.Is(err, frames.ErrMalformed) || errors.Is(err, frames.ErrTooLarge):
			return &broker.Refusal{Title: "Bad frame", Reason: err.Error()}
		default:
			return errGone
		}
		c.trace(true, r.Frame)
		switch err := c.session.Handle(c.ctx, r); {
		case err != nil && isFatal(err):
			return err
		case err != nil:
			_ = c.session.Pump(c.ctx) // so that earlier receipts come first; a write error ends the connection by itself
			c.report(err)
		case r.Command == frames.Disconnect:
			return errGone
		case r.Command == frames.Connect || r.Command == frames.Stomp:
			c.Wake()
		}
	}
	return errGone
}

// isFatal follows RabbitMQ: STOMP's own errors leave the connection open, and the broker's close it.
func isFatal(err error) bool {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	return !refused || refusal.Title == "" || errors.Is(err, broker.ErrNacked) || refusal.Title == adapter.TitleDuplicate || refusal.Title == adapter.TitleSecondConnect
}

// pump also ends the connection, so that its last words come after all else.
func (c *stompConn) pump() {
	for c.ctx.Err() == nil {
		select {
		case <-c.woken:
			_ = c.session.Pump(c.ctx) // a write error ends the connection by itself
		case <-c.ctx.Done():
		}
	}
	c.session.Drop()
	_ = c.session.Pump(c.ctx) // only receipts are left
	if cause := context.Cause(c.ctx); !errors.Is(cause, errGone) {
		c.server.log(c.name, cause)
		c.report(cause)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.failure = errGone; c.beat != nil {
		c.beat.Stop()
	}
	c.hangUp()
}

func (c *stompConn) report(err error, extra ...frames.Header) {
	title, text := "Connection closed", err.Error()
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
		if title, text = cmp.Or(refusal.Title, refusal.Code.String()), refusal.Reason; refusal.Title == "" {
			text = replyText(refusal)
		}
	}
	f := frames.Frame{Command: frames.Error, Body: []byte(text + "\n"), Headers: append(frames.Headers{
		{Name: "message", Value: title}, {Name: "content-type", Value: "text/plain"}, {Name: "version", Value: "1.0,1.1,1.2"},
		{Name: "content-length", Value: strconv.Itoa(len(text) + 1)},
	}, extra...)}
	c.Message(f, nil)
	_ = c.Flush() // it has ended the connection
}

func (c *stompConn) trace(inbound bool, f frames.Frame) {
	observer := c.server.observer.Load()
	if observer == nil {
		return
	}
	a := Activity{Client: c.name, Inbound: inbound, Name: string(f.Command), Body: f.Body}
	for _, h := range f.Headers {
		if h.Name != "passcode" {
			a.Fields = append(a.Fields, broker.Field{Name: h.Name, Value: broker.String(h.Value)})
		}
	}
	(*observer)(a)
}

func (c *stompConn) Wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *stompConn) Reply(f frames.Frame) {
	if f.Command == frames.Connected {
		c.connected(f.Headers)
	}
	c.Message(f, nil)
}

// connected runs on the reading goroutine.
func (c *stompConn) connected(h frames.Headers) {
	c.login.Stop()
	beats, _ := frames.ParseHeartBeat(h.Get("heart-beat")) // it is the gateway's own
	c.patience.Store(int64(3 * beats.Receive))
	c.reader.Version, c.reader.MaxSize = frames.Version(h.Get("version")), c.server.options.MaxFrame
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.version, c.beatEvery = c.reader.Version, beats.Send/2; c.beatEvery > 0 {
		c.beat = time.AfterFunc(c.beatEvery, func() {
			c.writing.Lock()
			defer c.writing.Unlock()
			c.out = append(c.out, '\n')
			c.flush()
		})
	}
}

func (c *stompConn) Message(f frames.Frame, _ *broker.Message) {
	c.trace(false, f)
	c.writing.Lock()
	defer c.writing.Unlock()
	var err error
	if c.out, err = frames.Append(c.out, f, c.version); err != nil {
		// A header that this version cannot carry must not cost the client the message.
		f.Headers = slices.DeleteFunc(slices.Clone(f.Headers), func(h frames.Header) bool { return !c.version.CanCarry(f.Command, h) })
		c.out, _ = frames.Append(c.out, f, c.version) // nothing else can be wrong with it
	}
	if !c.framed {
		c.out = append(c.out, '\n') // as RabbitMQ does
	}
	if c.framed || len(c.out) >= writeBatch {
		c.flush()
	}
}

func (c *stompConn) Flush() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.flush()
	return c.failure
}

func (c *stompConn) flush() {
	if len(c.out) > 0 && c.failure == nil {
		if _, c.failure = c.Write(c.out); c.failure != nil {
			c.end(errGone)
		} else if c.beat != nil {
			c.beat.Reset(c.beatEvery)
		}
	}
	if c.out = c.out[:0]; cap(c.out) > 4*writeBatch {
		c.out = nil
	}
}

func (c *stompConn) Ended(s adapter.Subscription, how adapter.Ending) {
	if how.Cancelled != "" {
		c.report(&broker.Refusal{Title: "Server cancelled subscription", Reason: how.Cancelled}, frames.Header{Name: "subscription", Value: s.ID})
	}
}

func (c *stompConn) PublishFailed(err error) { c.end(err) }

func (c *stompConn) Lost(cause error) { c.end(cause) }

// STOMP has no frame for these.
func (*stompConn) Blocked(string)                  {}
func (*stompConn) Declared(broker.Queue)           {}
func (*stompConn) Subscribed(adapter.Subscription) {}
func (*stompConn) Hint(string)                     {}
