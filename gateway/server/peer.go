package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"stompsh/gateway/transports/websock"
)

const (
	// closeGracePeriod is how long a client that is being disconnected has to read the reason.
	closeGracePeriod = time.Second
	// closingTimeout is how much longer it has if the connection ends in good order. It is RabbitMQ's.
	closingTimeout = 30 * time.Second
	// probeInterval is how often a blocked client is sent a heartbeat, even if it asked for none.
	probeInterval = time.Second
	// maxPreLoginFrame limits the size of frames until a client has logged in.
	maxPreLoginFrame = 16 << 10
	readBufferSize   = 32 << 10
)

// peer is the part of a client's connection that STOMP and AMQP share: its socket, lifetime and timeouts.
type peer struct {
	io.ReadWriteCloser
	name string
	// ctx is cancelled, with the reason as its cause, to disconnect the client.
	ctx    context.Context //nolint:containedctx // it is the connection's own lifetime
	cancel context.CancelCauseFunc
	// readTimeout is how long a Read may wait for data, as a time.Duration. Zero means no limit.
	readTimeout atomic.Int64
	// loginTimer disconnects the client unless a login stops it first.
	loginTimer *time.Timer
	// patience is added to closeGracePeriod, as a time.Duration.
	patience atomic.Int64
	// finished is closed by finish.
	finished chan struct{}
	// stopProbing is nil unless the client is blocked.
	stopProbing atomic.Pointer[context.CancelFunc]
}

// probeWhileBlocked starts or stops sending a heartbeat every probeInterval. Nothing is read from a blocked
// client, so only a failed write can show that it has died.
func (p *peer) probeWhileBlocked(blocked bool, sendHeartbeat func()) {
	if stop := p.stopProbing.Swap(nil); stop != nil {
		(*stop)()
	}
	if !blocked {
		return
	}
	ctx, stop := context.WithCancel(p.ctx)
	p.stopProbing.Store(&stop)
	go func() {
		for {
			select {
			case <-time.After(probeInterval):
				sendHeartbeat()
			case <-ctx.Done():
				return
			}
		}
	}()
}

// errClientGone is the cause when a client has left by itself. It is neither logged nor sent to the client.
var errClientGone = errors.New("the client has gone")

func (s *Server) newPeer(conn io.ReadWriteCloser, name string) *peer {
	p := &peer{ReadWriteCloser: conn, name: name, finished: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(s.ctx)
	p.loginTimer = time.AfterFunc(s.options.LoginTimeout, func() {
		p.cancel(fmt.Errorf("no login came within %v", s.options.LoginTimeout))
	})
	context.AfterFunc(p.ctx, func() {
		p.loginTimer.Stop()
		select {
		case <-p.finished:
			return
		case <-time.After(time.Duration(p.patience.Load())):
		case <-s.ctx.Done():
		}
		// Closing the socket frees any goroutine that is still blocked reading or writing it.
		time.AfterFunc(closeGracePeriod, func() { _ = conn.Close() })
	})
	return p
}

// cancelPatiently is cancel for a client that has logged in, is alive, and holds nothing of the broker's any more.
// It may be busy, or have many deliveries to read before the last frame, so it is given time. As in RabbitMQ,
// heartbeats shorten that time.
func (p *peer) cancelPatiently(cause error) {
	patience := closingTimeout
	if silence := time.Duration(p.readTimeout.Load()); silence > 0 {
		patience = min(patience, silence)
	}
	p.patience.Store(int64(patience))
	p.cancel(cause)
}

// finish discards input until the client closes its side or its time is up, and then closes the socket.
func (p *peer) finish() {
	if _, isSocket := p.ReadWriteCloser.(net.Conn); isSocket {
		_, _ = io.Copy(io.Discard, p.ReadWriteCloser)
	}
	_ = p.Close()
	close(p.finished)
}

// expectHeartbeats disconnects the client once it is silent for three intervals. Zero turns that off.
func (p *peer) expectHeartbeats(interval time.Duration) {
	p.readTimeout.Store(int64(3 * interval))
}

// Read reads from the socket, and disconnects the client if nothing arrives within readTimeout.
func (p *peer) Read(buffer []byte) (int, error) {
	if timeout := time.Duration(p.readTimeout.Load()); timeout > 0 {
		timer := time.AfterFunc(timeout, func() {
			p.cancel(fmt.Errorf("missed heart-beats: nothing came for %v", timeout))
		})
		defer timer.Stop()
	}
	return p.ReadWriteCloser.Read(buffer)
}

// closeWrite ends the outgoing stream after what has been written. A full close with unread input
// would reset the connection, and the client could lose the last frames, which give the reason.
func (p *peer) closeWrite() {
	switch conn := p.ReadWriteCloser.(type) {
	case interface{ CloseWrite() error }:
		_ = conn.CloseWrite()
	case *websock.Stream:
		conn.CloseGracefully()
	}
}
