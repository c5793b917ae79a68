package amqpclient

import (
	"net"
	"sync"
	"time"
)

// corkLimit is the number of buffered bytes at which a corked socket writes anyway.
const corkLimit = 32 << 10

// corkedSocket buffers writes between cork and uncork, as TCP_CORK does. amqp091-go makes one write
// for each publish, and in a run of small messages those writes are most of the cost on both sides.
type corkedSocket struct {
	net.Conn

	mu      sync.Mutex // guards the fields below, and writes to Conn
	corked  bool
	pending []byte
	// writesLeft, unless it is zero, is how many more writes end the buffering.
	writesLeft int
}

func (s *corkedSocket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.corked {
		return s.Conn.Write(p)
	}
	s.pending = append(s.pending, p...)
	if s.writesLeft > 0 {
		s.writesLeft--
		s.corked = s.writesLeft > 0
	}
	if s.corked && len(s.pending) < corkLimit {
		return len(p), nil
	}
	return len(p), s.flush()
}

// cork starts buffering. Call uncork before waiting for the broker, or it may never get the request.
func (s *corkedSocket) cork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = true
}

// corkFor buffers the next n writes, for callers that each make one and then wait for the broker.
// Should fewer come, a timer ends the buffering. The caller must call stop once it has its answers.
func (s *corkedSocket) corkFor(n int) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = true
	s.writesLeft = n
	timer := time.AfterFunc(20*time.Millisecond, s.uncork)
	return func() {
		timer.Stop()
		s.uncork()
	}
}

// uncork stops buffering, and writes what is pending. If that fails, it closes the socket.
func (s *corkedSocket) uncork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = false
	s.writesLeft = 0
	if len(s.pending) == 0 {
		return
	}
	if err := s.flush(); err != nil {
		_ = s.Close() // The connection's reader then reports the loss.
	}
}

func (s *corkedSocket) flush() error {
	_, err := s.Conn.Write(s.pending)
	s.pending = s.pending[:0]
	return err
}
