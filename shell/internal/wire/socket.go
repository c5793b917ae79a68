package wire

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
)

// socket is a connection with heart-beats. It uses timers in place of deadlines, which a WebSocket lacks.
type socket struct {
	conn io.ReadWriteCloser
	// grace is how long a Read may hear nothing; zero is for ever.
	grace atomic.Int64
	// cause is why the socket was cut, if it was.
	cause atomic.Pointer[error]

	writing sync.Mutex // guards the rest, and writes
	beat    *time.Timer
	every   time.Duration
}

func (s *socket) cut(cause error) {
	s.cause.CompareAndSwap(nil, &cause)
	_ = s.conn.Close()
}

// explain replaces the error of a socket that was cut by the reason.
func (s *socket) explain(err error) error {
	if cause := s.cause.Load(); cause != nil && err != nil {
		return *cause
	}
	return err
}

func (s *socket) Read(p []byte) (int, error) {
	if grace := time.Duration(s.grace.Load()); grace > 0 {
		silence := time.AfterFunc(grace, func() { s.cut(fmt.Errorf("nothing came from the broker for %v, not even a heart-beat", grace)) })
		defer silence.Stop()
	}
	n, err := s.conn.Read(p)
	return n, s.explain(err)
}

var errNotReading = fmt.Errorf("the broker has read nothing for %v; a memory or disk alarm may be blocking publishers", replyTimeout)

func (s *socket) write(p []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	stuck := time.AfterFunc(replyTimeout, func() { s.cut(errNotReading) })
	defer stuck.Stop()
	if s.beat != nil {
		s.beat.Reset(s.every)
	}
	_, err := s.conn.Write(p)
	return s.explain(err)
}

// startBeats sends early and waits long, since a late beat is no reason to lose a connection.
func (s *socket) startBeats(agreed frames.HeartBeat) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.every = agreed.Send * 3 / 4; s.every > 0 {
		s.beat = time.AfterFunc(s.every, func() {
			if s.cause.Load() == nil {
				_ = s.write([]byte{'\n'}) // the reader reports a broken connection
			}
		})
	}
}

// expectBeats must be called by the reader, before its next Read.
func (s *socket) expectBeats(agreed frames.HeartBeat) {
	if agreed.Receive > 0 {
		s.grace.Store(int64(2*agreed.Receive + time.Second))
	}
}
