package server

import (
	"context"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/internal/amqpwire"
	"stompsh/gateway/internal/engine"
)

// A client that stops reading first stalls its deliveries, and then the handling of its own frames.
const (
	stallDeliveries = 256 << 10
	stallReading    = 64 << 20
)

// outbox gathers an AMQP connection's output while its writer is busy, so that writes coalesce without timers.
type outbox struct {
	filled, emptied chan struct{}

	mu      sync.Mutex // guards the rest
	pending buffer
	// stalled are the channels to resume once pending has been taken.
	stalled []*engine.Channel
	beat    time.Duration
	closed  bool
}

func newOutbox() *outbox {
	return &outbox{filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add appends frames. It may be called with the engine locked.
func (o *outbox) add(frames func(buffer) buffer) { o.deliver(nil, frames) }

// deliver is add for a channel's delivery. It returns false if the channel is to stall.
func (o *outbox) deliver(ch *engine.Channel, frames func(buffer) buffer) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pending) == 0 {
		signal(o.filled)
	}
	if !o.closed {
		o.pending = frames(o.pending)
	}
	stall := o.closed || len(o.pending) >= stallDeliveries
	if stall && ch != nil && !slices.Contains(o.stalled, ch) {
		o.stalled = append(o.stalled, ch)
	}
	return !stall
}

func (o *outbox) method(channel uint16, m amqpwire.Method, fields func(buffer) buffer) {
	o.add(func(b buffer) buffer { return b.Method(channel, m, fields) })
}

func (o *outbox) beatEvery(interval time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.beat = interval
	signal(o.filled)
}

func (o *outbox) full() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.pending) >= stallReading
}

func (o *outbox) awaitRoom(ctx context.Context) {
	for o.full() {
		select {
		case <-o.emptied:
		case <-ctx.Done():
			return
		}
	}
}

// run writes until ctx ends, or a write fails.
func (o *outbox) run(ctx context.Context, w io.Writer) error {
	var batch buffer
	idle := time.NewTimer(math.MaxInt64)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-idle.C:
			o.add(func(b buffer) buffer {
				b, mark := b.Begin(amqpwire.HeartbeatFrame, 0)
				return b.End(mark)
			})
		case <-o.filled:
		}
		o.mu.Lock()
		stalled, beat := o.stalled, o.beat
		batch, o.pending, o.stalled = o.pending, batch[:0], nil
		o.mu.Unlock()
		signal(o.emptied)
		for _, ch := range stalled {
			ch.Resume()
		}
		if _, err := w.Write(batch); err != nil {
			return err
		}
		if beat > 0 {
			idle.Reset(beat)
		}
		if cap(batch) > 4*stallDeliveries {
			batch = nil
		}
	}
}

// shut takes no more, and returns what has not been written.
func (o *outbox) shut() buffer {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	return o.pending
}
