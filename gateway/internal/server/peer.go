package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// parting is how long a client that is being cut off gets to hear why.
const parting = time.Second

// peer is one client's socket and lifetime.
type peer struct {
	io.ReadWriteCloser
	name string
	// ctx ends, with the reason, when the client is to be cut off.
	ctx context.Context //nolint:containedctx // it is the connection's own lifetime
	end context.CancelCauseFunc
	// patience is how long a Read may hear nothing; zero is for ever.
	patience atomic.Int64
	login    *time.Timer
}

// errGone is the end of a client that left by itself, and needs no reason.
var errGone = errors.New("the client has gone")

func (s *Server) newPeer(conn io.ReadWriteCloser, name string) *peer {
	p := &peer{ReadWriteCloser: conn, name: name}
	p.ctx, p.end = context.WithCancelCause(s.ctx)
	p.login = time.AfterFunc(s.options.LoginTimeout, func() { p.end(fmt.Errorf("no login came within %v", s.options.LoginTimeout)) })
	// Whatever is stuck on the socket by then is freed.
	context.AfterFunc(p.ctx, func() {
		p.login.Stop()
		time.AfterFunc(parting, func() { _ = conn.Close() })
	})
	return p
}

func (p *peer) Read(buffer []byte) (int, error) {
	if patience := time.Duration(p.patience.Load()); patience > 0 {
		silence := time.AfterFunc(patience, func() { p.end(fmt.Errorf("missed heart-beats: nothing came for %v", patience)) })
		defer silence.Stop()
	}
	return p.ReadWriteCloser.Read(buffer)
}

// hangUp ends the stream after what has been written. Closing a socket with unread input would
// reset it, and could take the last words with it.
func (p *peer) hangUp() {
	switch conn := p.ReadWriteCloser.(type) {
	case interface{ CloseWrite() error }:
		_ = conn.CloseWrite()
	case interface{ Goodbye() }:
		conn.Goodbye()
	}
}

// drain reads until the client closes its side, or the socket is closed.
func (p *peer) drain() {
	if _, isSocket := p.ReadWriteCloser.(net.Conn); isSocket {
		_, _ = io.Copy(io.Discard, p.ReadWriteCloser)
	}
}
