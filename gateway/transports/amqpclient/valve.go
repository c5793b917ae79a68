package amqpclient

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// valve stops reading from the broker while a receiver has a backlog, so that TCP holds the broker back. AMQP's
// prefetch limits only the number of messages, and amqp091-go buffers whatever arrives.
//
// It keeps reading while a call or a publish awaits its answer, because that comes after the deliveries.
type valve struct {
	net.Conn
	// awaited counts the calls and publishes that the broker has yet to answer.
	awaited atomic.Int64
	// changed wakes a Read that is held. closed is closed by Close.
	changed, closed chan struct{}
	closeOnce       sync.Once

	mu sync.Mutex // guards the rest
	// hasRoom is closed once the latest backlog has shrunk. It is nil if there is none.
	hasRoom <-chan struct{}
	// readDeadline is the one that amqp091-go sets to notice missing heartbeats.
	readDeadline time.Time
}

func newValve(conn net.Conn) *valve {
	return &valve{Conn: conn, changed: make(chan struct{}, 1), closed: make(chan struct{})}
}

// holdUntil makes reads wait until hasRoom is closed.
func (v *valve) holdUntil(hasRoom <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.hasRoom = hasRoom
}

// expectAnswer keeps the valve open until the matching call of gotAnswer.
func (v *valve) expectAnswer() {
	if v.awaited.Add(1) > 1 {
		return
	}
	select {
	case v.changed <- struct{}{}:
	default:
	}
}

func (v *valve) gotAnswer() { v.awaited.Add(-1) }

func (v *valve) Read(p []byte) (int, error) {
	v.mu.Lock()
	hasRoom := v.hasRoom
	v.mu.Unlock()
	if hasRoom != nil {
		v.wait(hasRoom)
	}
	return v.Conn.Read(p)
}

// wait returns once the backlog has shrunk, an answer is expected, or the socket is closed.
func (v *valve) wait(hasRoom <-chan struct{}) {
	began := time.Now()
	cleared := false
	for !cleared && v.awaited.Load() == 0 {
		select {
		case <-v.changed:
		case <-hasRoom:
			cleared = true
		case <-v.closed:
			return
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if cleared && v.hasRoom == hasRoom {
		v.hasRoom = nil
	}
	// The broker's heartbeats could not be heard meanwhile, so that time does not count against it.
	if !v.readDeadline.IsZero() {
		v.readDeadline = v.readDeadline.Add(time.Since(began))
		_ = v.Conn.SetReadDeadline(v.readDeadline) // If the socket is closed, the read says so.
	}
}

func (v *valve) SetReadDeadline(t time.Time) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.readDeadline = t
	return v.Conn.SetReadDeadline(t)
}

func (v *valve) Close() error {
	v.closeOnce.Do(func() { close(v.closed) })
	return v.Conn.Close()
}
