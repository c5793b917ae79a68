package link

import (
	"context"
	"time"
)

// Waiting says how long to wait, and for what.
type Waiting struct {
	For time.Duration
	// Until is asked whenever something may have changed. If it is nil, the wait runs its full time.
	Until func() (bool, error)
	// Poll makes a real wait ask Until from time to time, for changes that a broker does not announce.
	Poll bool
	// Real takes the time even on an engine.
	Real bool
}

// IsWaiting reports whether a step is waiting on purpose, as sleep and the expectations do. Any goroutine may call it.
func (h *Hub) IsWaiting() bool { return h.waits.Load() > 0 }

// Wait pumps until the condition holds, and reports whether it did in time. On engines alone it
// takes no time: their clocks jump, timer by timer.
func (h *Hub) Wait(ctx context.Context, w Waiting) (bool, error) {
	h.waits.Add(1)
	defer h.waits.Add(-1)
	check := func() (bool, error) {
		if err := h.Pump(ctx); err != nil {
			return false, err
		}
		if ctx.Err() != nil || w.Until == nil {
			return false, context.Cause(ctx)
		}
		return w.Until()
	}
	if w.Real || !h.clock.IsVirtual() {
		return h.waitInRealTime(ctx, w, check)
	}
	left := w.For
	for {
		if done, err := check(); done || err != nil || left <= 0 {
			return done, err
		}
		left -= h.clock.advance(left)
	}
}

// The interval of a polling wait doubles from firstPoll to lastPoll.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 250 * time.Millisecond
)

func (h *Hub) waitInRealTime(ctx context.Context, w Waiting, check func() (bool, error)) (bool, error) {
	h.clock.run()
	deadline := time.NewTimer(w.For)
	defer deadline.Stop()
	var poll <-chan time.Time
	for interval := firstPoll; ; {
		if done, err := check(); done || err != nil {
			return done, err
		}
		if w.Poll && poll == nil {
			poll = time.After(interval)
			interval = min(2*interval, lastPoll)
		}
		select {
		case <-h.mailbox.Woken():
		case <-poll:
			poll = nil
		case <-ctx.Done():
		case <-deadline.C:
			return check()
		}
	}
}
