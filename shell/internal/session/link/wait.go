package link

import (
	"context"
	"time"

	"stompsh/shell/internal/connect/target"
)

// virtual reports whether only this shell and its engines can make anything happen, so that
// waiting can be skipped.
func (h *Hub) virtual() bool {
	for _, c := range h.conns {
		if c.Target.Can(target.Live) && (c.IsOpen() || c == h.Current) {
			return false
		}
	}
	return len(h.servers) == 0 && len(h.proxies) == 0
}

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

// Wait pumps until the condition holds, and reports whether it did in time. On engines alone it
// takes no time: their clocks jump, timer by timer.
func (h *Hub) Wait(ctx context.Context, w Waiting) (bool, error) {
	check := func() (bool, error) {
		if err := h.Pump(ctx); err != nil {
			return false, err
		}
		if ctx.Err() != nil || w.Until == nil {
			return false, context.Cause(ctx)
		}
		return w.Until()
	}
	if w.Real || !h.virtual() {
		return h.waitInRealTime(ctx, w, check)
	}
	left := w.For
	for {
		if done, err := check(); done || err != nil || left <= 0 {
			return done, err
		}
		left -= h.advance(left)
	}
}

// advance moves every engine on by the same time: to the first one's next timer, or by limit.
func (h *Hub) advance(limit time.Duration) time.Duration {
	first := true
	for _, t := range h.targets {
		switch {
		case t.Engine == nil:
		case first:
			limit = t.Engine.Advance(limit)
			first = false
		default:
			for left := limit; left > 0; {
				left -= t.Engine.Advance(left)
			}
		}
	}
	h.skipped += limit
	return limit
}

// Now is the time, with the waits that took none added, so that what is recorded and paced on an engine keeps its timing.
func (h *Hub) Now() time.Time { return time.Now().Add(h.skipped) }

// Stopwatch returns a function that tells the time since this call. On engines alone, only waits count.
func (h *Hub) Stopwatch() func() time.Duration {
	started, skipped := time.Now(), h.skipped
	return func() time.Duration {
		if h.virtual() {
			return h.skipped - skipped
		}
		return time.Since(started)
	}
}

// The interval of a polling wait doubles from firstPoll to lastPoll.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 250 * time.Millisecond
)

func (h *Hub) waitInRealTime(ctx context.Context, w Waiting, check func() (bool, error)) (bool, error) {
	h.runClocks()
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
		case <-h.woken:
		case <-poll:
			poll = nil
		case <-ctx.Done():
		case <-deadline.C:
			return check()
		}
	}
}

func (h *Hub) runClocks() {
	for _, t := range h.targets {
		if t.Engine != nil {
			t.Engine.RunClock()
		}
	}
}
