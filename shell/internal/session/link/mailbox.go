package link

import (
	"context"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/event"
)

// post queues work for Pump. It may be called from any goroutine, and never blocks.
func (h *Hub) post(work func(context.Context)) {
	h.mu.Lock()
	h.mailbox = append(h.mailbox, work)
	h.mu.Unlock()
	h.wake()
}

// wake asks for a Pump. It may be called from any goroutine.
func (h *Hub) wake() {
	select {
	case h.woken <- struct{}{}:
	default:
	}
}

// Limits on the trace lines and notes that wait for the shell's goroutine.
const (
	maxUnprinted      = 100_000
	maxUnprintedBytes = 64 << 20
)

// unprinted counts the events that postEvent has queued and Pump has not yet printed, their bytes,
// and the events that it dropped.
type unprinted struct{ waiting, bytes, dropped atomic.Int64 }

// postEvent queues an event from any goroutine. Unlike a message, it is dropped if too much waits.
func (h *Hub) postEvent(e event.Event) {
	u := &h.unprinted
	if u.waiting.Load() >= maxUnprinted || u.bytes.Load() >= maxUnprintedBytes {
		u.dropped.Add(1)
		return
	}
	size := int64(sizeOf(e))
	u.waiting.Add(1)
	u.bytes.Add(size)
	h.post(func(context.Context) {
		h.out.Emit(e)
		u.bytes.Add(-size)
		stillWaiting := u.waiting.Add(-1)
		if stillWaiting == 0 && u.dropped.Load() > 0 {
			h.note("%d more lines came too fast to keep", u.dropped.Swap(0))
		}
	})
}

// sizeOf returns about how much text and body a note or a trace line keeps in memory.
func sizeOf(e event.Event) int {
	switch e := e.(type) {
	case event.Note:
		return len(e.Text)
	case event.Trace:
		size := len(e.Body)
		for _, f := range e.Fields {
			size += len(f.Name) + len(broker.Text(f.Value))
		}
		return size
	}
	return 0
}

// Woken receives when Pump has something to do.
func (h *Hub) Woken() <-chan struct{} { return h.woken }

// maxAnswerRounds ends a Pump in which answers provoke answers, so that the next step can stop them.
const maxAnswerRounds = 1000

// Pump tells the user what has arrived. It returns the hub's fault, if it has one.
func (h *Hub) Pump(ctx context.Context) error {
	// What is done here is for no step, though a step that waits may be the caller.
	ctx = guard.WithoutStep(ctx)
	for answered := 0; answered < maxAnswerRounds; {
		h.mu.Lock()
		batch := h.mailbox
		h.mailbox = nil
		h.mu.Unlock()
		for i, work := range batch {
			batch[i] = nil // The array would otherwise keep what has been printed alive.
			work(ctx)
		}
		reacted := !h.sending && len(h.reactions) > 0
		if reacted {
			answered++
		}
		for !h.sending && len(h.reactions) > 0 {
			react := h.reactions[0]
			h.reactions[0] = nil
			h.reactions = h.reactions[1:]
			react(ctx)
		}
		if len(h.owing) > 0 {
			h.fail(h.acknowledge())
		}
		// An engine answers an acknowledgement at once, with more; a live broker may never pause.
		if len(batch) == 0 && !reacted || !h.virtual() || ctx.Err() != nil {
			break
		}
	}
	h.fail(h.flush())
	return h.fault
}

func (h *Hub) fail(err error) {
	if h.fault == nil {
		h.fault = err
	}
}

// BeginStep returns a context that ends if the broker blocks the step's connection.
func (h *Hub) BeginStep(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.interrupt = cancel
	return ctx, func() { cancel(nil) }
}

func (h *Hub) interruptStep(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.interrupt != nil {
		h.interrupt(cause)
	}
}
