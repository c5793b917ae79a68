package rabbit

import (
	"net"
	"sync"
)

// corkLimit is how much gathers before it is written in spite of the cork.
const corkLimit = 32 << 10

// corkedSocket can gather writes. amqp091-go makes one for each publish, and on a run of small
// messages those cost both sides more than all the rest.
type corkedSocket struct {
	net.Conn

	mu      sync.Mutex // guards the rest, and writes
	corked  bool
	pending []byte
}

func (s *corkedSocket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.corked {
		return s.Conn.Write(p)
	}
	if s.pending = append(s.pending, p...); len(s.pending) < corkLimit {
		return len(p), nil
	}
	return len(p), s.flush()
}

// cork must be followed by uncork before anything waits for the broker.
func (s *corkedSocket) cork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = true
}

func (s *corkedSocket) uncork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.corked = false; len(s.pending) > 0 && s.flush() != nil {
		_ = s.Close() // the connection's reader then reports the loss
	}
}

func (s *corkedSocket) flush() error {
	_, err := s.Conn.Write(s.pending)
	s.pending = s.pending[:0]
	return err
}
