// Package mailbox is how other goroutines, such as brokers' and listeners', get work done on the shell's one goroutine.
package mailbox

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// Mailbox holds work for the shell's goroutine. Its methods may be called from any goroutine, and never block.
type Mailbox struct {
	out   event.Output
	woken chan struct{}
	// unprinted counts the events that PostEvent has queued and that are not yet printed, their bytes, and the events that it dropped.
	unprinted struct{ waiting, bytes, dropped atomic.Int64 }

	mu        sync.Mutex // guards work and interrupt
	work      []func(context.Context)
	interrupt context.CancelCauseFunc
}

// New returns an empty mailbox, whose events will go to out.
func New(out event.Output) *Mailbox { return &Mailbox{out: out, woken: make(chan struct{}, 1)} }

// Post queues some work.
func (m *Mailbox) Post(work func(context.Context)) {
	m.mu.Lock()
	m.work = append(m.work, work)
	m.mu.Unlock()
	m.Wake()
}

// Wake asks the shell's goroutine to look for something to do.
func (m *Mailbox) Wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

// Woken receives after a Wake.
func (m *Mailbox) Woken() <-chan struct{} { return m.woken }

// Work does all that has been posted so far, and reports whether there was any. Only the shell's goroutine may call it.
func (m *Mailbox) Work(ctx context.Context) bool {
	m.mu.Lock()
	batch := m.work
	m.work = nil
	m.mu.Unlock()
	for i, work := range batch {
		batch[i] = nil // The array would otherwise keep what has been printed alive.
		work(ctx)
	}
	return len(batch) > 0
}

// Limits on the trace lines and notes that wait for the shell's goroutine.
const (
	maxUnprinted      = 100_000
	maxUnprintedBytes = 64 << 20
)

// PostEvent queues an event. Unlike a message, it is dropped if too much waits.
func (m *Mailbox) PostEvent(e event.Event) {
	u := &m.unprinted
	if u.waiting.Load() >= maxUnprinted || u.bytes.Load() >= maxUnprintedBytes {
		u.dropped.Add(1)
		return
	}
	size := int64(sizeOf(e))
	u.waiting.Add(1)
	u.bytes.Add(size)
	m.Post(func(context.Context) {
		m.out.Emit(e)
		u.bytes.Add(-size)
		stillWaiting := u.waiting.Add(-1)
		if stillWaiting == 0 && u.dropped.Load() > 0 {
			m.out.Emit(event.Note{Text: fmt.Sprintf("%d more lines came too fast to keep", u.dropped.Swap(0))})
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

// BeginStep returns a context that InterruptStep ends.
func (m *Mailbox) BeginStep(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.interrupt = cancel
	return ctx, func() { cancel(nil) }
}

// InterruptStep ends the step that is running, which may be stuck in a write to a broker that has blocked its connection.
func (m *Mailbox) InterruptStep(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.interrupt != nil {
		m.interrupt(cause)
	}
}
