package stompclient

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
)

// stream is a connection with heart-beats. It uses timers in place of deadlines, which a WebSocket lacks.
type stream struct {
	conn io.ReadWriteCloser
	// readTimeout is how long a Read may wait for data, as a time.Duration. Zero means no limit.
	readTimeout atomic.Int64
	// cause is the error given to the first closeWithCause, or nil.
	cause atomic.Pointer[error]

	writing      sync.Mutex // guards the rest, and writes
	beat         *time.Timer
	beatInterval time.Duration
}

func (s *stream) closeWithCause(cause error) {
	s.cause.CompareAndSwap(nil, &cause)
	_ = s.conn.Close()
}

// causeOf replaces an I/O error with the reason why this side closed the socket, if it did.
func (s *stream) causeOf(err error) error {
	if cause := s.cause.Load(); cause != nil && err != nil {
		return *cause
	}
	return err
}

func (s *stream) Read(p []byte) (int, error) {
	if readTimeout := time.Duration(s.readTimeout.Load()); readTimeout > 0 {
		silence := time.AfterFunc(readTimeout, func() {
			s.closeWithCause(fmt.Errorf("nothing came from the broker for %v, not even a heart-beat", readTimeout))
		})
		defer silence.Stop()
	}
	n, err := s.conn.Read(p)
	return n, s.causeOf(err)
}

var errNotReading = fmt.Errorf("the broker has read nothing for %v; a memory or disk alarm may be blocking publishers",
	replyTimeout)

// write sends pieces, each a WebSocket message of its own, with no heart-beat between them.
func (s *stream) write(pieces ...[]byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	stuck := time.AfterFunc(replyTimeout, func() { s.closeWithCause(errNotReading) })
	defer stuck.Stop()
	if s.beat != nil {
		s.beat.Reset(s.beatInterval)
	}
	for _, piece := range pieces {
		if _, err := s.conn.Write(piece); err != nil {
			return s.causeOf(err)
		}
	}
	return nil
}

// startBeats sends heart-beats a little more often than agreed, so that a late one does not cost the connection.
func (s *stream) startBeats(agreed frames.HeartBeat) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.beatInterval = agreed.Send * 3 / 4
	if s.beatInterval <= 0 {
		return
	}
	// Every write resets this timer, including the heart-beat's own.
	s.beat = time.AfterFunc(s.beatInterval, func() {
		if s.cause.Load() == nil {
			_ = s.write([]byte{'\n'}) // the reader reports a broken connection
		}
	})
}

// expectBeats sets a read timeout that is generous enough to allow for a late heart-beat. It does not
// affect a Read in progress, so it must be called before the reader's next Read.
func (s *stream) expectBeats(agreed frames.HeartBeat) {
	if agreed.Receive > 0 {
		s.readTimeout.Store(int64(2*agreed.Receive + time.Second))
	}
}
