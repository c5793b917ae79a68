package server

import (
	"context"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqpwire"
)

// Limits on the unwritten output of a client that has stopped reading. At the first its deliveries
// are stalled. At the second the server also stops reading its frames.
const (
	stallDeliveriesAt = 256 << 10
	stallReadingAt    = 16 << 20
)

// frameWriter collects an AMQP connection's output while a write is in progress, and then writes it
// all at once. That coalesces writes without a timer.
type frameWriter struct {
	// filled wakes run when there is output. emptied wakes awaitRoom when run has taken it.
	filled, emptied chan struct{}
	heartbeatFrame  string

	mu      sync.Mutex // guards the fields below
	pending buffer
	// stalled holds the channels to resume once run has taken pending.
	stalled           []*engine.Channel
	heartbeatInterval time.Duration
	closed            bool
	lastConfirm       confirm
}

// confirm is a basic.ack among the pending output.
type confirm struct {
	channel    uint16
	tag        uint64
	start, end int
}

// appendConfirm adds a basic.ack. If the output ends in that of the publish before, one with multiple set
// replaces both, as from RabbitMQ. Clients that mishandle those should do so here too. The caller must hold mu.
func (w *frameWriter) appendConfirm(b buffer, channel uint16, tag uint64) buffer {
	last := w.lastConfirm
	multiple := last.end == len(b) && last.channel == channel && last.tag == tag-1
	if multiple {
		b = b[:last.start]
	}
	start := len(b)
	b = b.Method(channel, amqpwire.BasicAck, func(b buffer) buffer { return b.LongLong(tag).Flags(multiple) })
	w.lastConfirm = confirm{channel, tag, start, len(b)}
	return b
}

func newFrameWriter(heartbeatFrame string) *frameWriter {
	return &frameWriter{heartbeatFrame: heartbeatFrame, filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

// notify wakes whoever waits on c, without blocking. c must have a buffer of one.
func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add queues the frames that encode appends. It may be called with the engine locked.
func (w *frameWriter) add(encode func(buffer) buffer) { w.deliver(nil, encode) }

// deliver queues a delivery on ch. If it returns false, ch must deliver no more until run resumes it.
func (w *frameWriter) deliver(ch *engine.Channel, encode func(buffer) buffer) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 {
		notify(w.filled)
	}
	if !w.closed {
		w.pending = encode(w.pending)
	}
	stall := w.closed || len(w.pending) >= stallDeliveriesAt
	if stall && ch != nil && !slices.Contains(w.stalled, ch) {
		w.stalled = append(w.stalled, ch)
	}
	return !stall
}

// method queues a method frame. fields may be nil.
func (w *frameWriter) method(channel uint16, m amqpwire.Method, fields func(buffer) buffer) {
	w.add(func(b buffer) buffer { return b.Method(channel, m, fields) })
}

func (w *frameWriter) heartbeat() {
	w.add(func(b buffer) buffer { return append(b, w.heartbeatFrame...) })
}

// setHeartbeatInterval makes run send a heartbeat whenever it has written nothing for that long.
func (w *frameWriter) setHeartbeatInterval(interval time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heartbeatInterval = interval
	notify(w.filled) // so that run starts its timer
}

func (w *frameWriter) full() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.pending) >= stallReadingAt
}

// awaitRoom waits until the writer is not full, or ctx ends.
func (w *frameWriter) awaitRoom(ctx context.Context) {
	for w.full() {
		select {
		case <-w.emptied:
		case <-ctx.Done():
			return
		}
	}
}

// run writes to conn until ctx ends or a write fails.
func (w *frameWriter) run(ctx context.Context, conn io.Writer) error {
	var batch buffer
	idle := time.NewTimer(math.MaxInt64)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-idle.C:
			w.heartbeat()
		case <-w.filled:
		}

		w.mu.Lock()
		batch, w.pending = w.pending, batch[:0] // the two buffers swap roles
		stalled := w.stalled
		w.stalled = nil
		w.lastConfirm = confirm{}
		heartbeatInterval := w.heartbeatInterval
		w.mu.Unlock()

		notify(w.emptied)
		for _, ch := range stalled {
			ch.Resume()
		}
		if _, err := conn.Write(batch); err != nil {
			return err
		}
		if heartbeatInterval > 0 {
			idle.Reset(heartbeatInterval)
		}
		if cap(batch) > 4*stallDeliveriesAt {
			batch = nil // do not keep a buffer that one burst made large
		}
	}
}

// close makes the writer drop all further frames, and returns the output that has not been written.
func (w *frameWriter) close() buffer {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.pending
}
