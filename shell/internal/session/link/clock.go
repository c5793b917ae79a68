package link

import (
	"time"

	"stompsh/shell/internal/connect/target"
)

// Clock is the shell's time. While only engines are in use it is virtual: a wait moves their clocks on, and takes no time.
type Clock struct {
	hub *Hub
	// skipped is all the time that waits on an engine have jumped over.
	skipped time.Duration
}

// IsVirtual reports whether only this shell and its engines can make anything happen, so that
// waiting can be skipped.
func (k *Clock) IsVirtual() bool {
	h := k.hub
	for _, c := range h.conns {
		if c.Target.Can(target.Live) && (c.IsOpen() || c == h.Current) {
			return false
		}
	}
	return !h.outside.Any()
}

// advance moves every engine on by the same time: to the first one's next timer, or by limit.
func (k *Clock) advance(limit time.Duration) time.Duration {
	first := true
	for _, t := range k.hub.targets {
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
	k.skipped += limit
	return limit
}

// Now is the time, with the waits that took none added, so that what is recorded and paced on an engine keeps its timing.
func (k *Clock) Now() time.Time { return time.Now().Add(k.skipped) }

// Stopwatch returns a function that tells the time since this call. On engines alone, only waits count.
func (k *Clock) Stopwatch() func() time.Duration {
	started, skipped := time.Now(), k.skipped
	return func() time.Duration {
		if k.IsVirtual() {
			return k.skipped - skipped
		}
		return time.Since(started)
	}
}

// run lets the engines' clocks run by themselves, since something outside can now happen.
func (k *Clock) run() {
	for _, t := range k.hub.targets {
		if t.Engine != nil {
			t.Engine.RunClock()
		}
	}
}
