package engine

import (
	"container/heap"
	"time"
)

// instant is a time on the engine's clock, in nanoseconds since 1970.
type instant int64

// add returns t+d, or never if the sum would overflow.
func (t instant) add(d time.Duration) instant {
	if sum := t + instant(d); d <= 0 || sum > t {
		return sum
	}
	return never
}

// never is the greatest instant. The clock does not reach it, so a timer set for it does not fire.
const never = instant(1<<63 - 1)

// epoch is where a stopped clock starts.
var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// clock holds the engine's time and its timers.
type clock struct {
	now     instant
	running bool
	// While it runs, the time is base plus the real time since started.
	base    instant
	started time.Time
	// born is the real time of its making, and stoodFor how long after that it began to run.
	born     time.Time
	stoodFor time.Duration

	timers timerHeap
	serial uint64
	// alarm is the engine's one OS timer. It rings at alarmAt, or not at all if that is 0.
	alarm   *time.Timer
	alarmAt instant
}

func (c *clock) start(options Options) {
	c.born = time.Now()
	c.now = instant(epoch.UnixNano())
	if !options.StopClock || options.StartToday {
		c.now = instant(time.Now().UnixNano())
	}
	if !options.StopClock {
		c.run()
	}
}

func (c *clock) run() {
	c.running = true
	c.base = c.now
	c.started = time.Now()
	c.stoodFor = c.started.Sub(c.born)
}

func (c *clock) stop() {
	c.running = false
	if c.alarm != nil {
		c.alarm.Stop()
	}
}

func (c *clock) wall() instant { return c.base.add(time.Since(c.started)) }

// age is the real time since the clock was made. While the clock runs, it costs no further reading of the time.
func (c *clock) age() time.Duration {
	if c.running {
		return c.stoodFor + time.Duration(c.now-c.base)
	}
	return time.Since(c.born)
}

// timer calls fire, under the engine's lock, when its time comes.
type timer struct {
	fire   func()
	at     instant
	serial uint64 // timers due at one instant fire in the order they were set
	slot   int    // position in the heap plus one; 0 when not set
}

func (t *timer) isSet() bool { return t.slot != 0 }

func (c *clock) set(t *timer, at instant) {
	c.serial++
	t.at = at
	t.serial = c.serial
	if !t.isSet() {
		heap.Push(&c.timers, t)
	} else {
		heap.Fix(&c.timers, t.slot-1)
	}
}

func (c *clock) clear(t *timer) {
	if t.isSet() {
		heap.Remove(&c.timers, t.slot-1)
	}
}

// runUntil moves the clock to end, and fires the timers that fall due. The clock stops at each
// timer's own time, so that any TTL or timer that it starts is counted from then.
func (e *Engine) runUntil(end instant) {
	c := &e.clock
	for len(c.timers) > 0 && c.timers[0].at <= end && c.timers[0].at != never {
		t := c.timers[0]
		c.clear(t)
		c.now = max(c.now, t.at)
		t.fire()
		e.routeDeadLetters()
	}
	c.now = max(c.now, min(end, never-1)) // At never, messages without a TTL would expire.
}

// armAlarm makes a running clock wake for its next timer. An early alarm does no harm.
func (e *Engine) armAlarm() {
	c := &e.clock
	if !c.running || len(c.timers) == 0 {
		return
	}
	if c.alarmAt != 0 && c.alarmAt <= c.timers[0].at {
		return
	}
	c.alarmAt = c.timers[0].at
	wait := time.Duration(c.alarmAt - c.now)
	if c.alarm != nil {
		c.alarm.Reset(wait)
		return
	}
	c.alarm = time.AfterFunc(wait, func() {
		// lock fires the timers that are due, and unlock arms the alarm for the next one.
		e.lock()
		defer e.unlock()
		c.alarmAt = 0
	})
}

// Advance jumps the clock to its next timer, but by no more than limit, and returns how far it
// went. Between calls the caller can react to what the timer did.
func (e *Engine) Advance(limit time.Duration) time.Duration {
	e.lock()
	defer e.unlock()
	c := &e.clock
	step := limit
	if len(c.timers) > 0 && c.timers[0].at != never {
		step = min(limit, max(0, time.Duration(c.timers[0].at-c.now)))
	}
	e.runUntil(c.now.add(step))
	c.base = c.base.add(step)
	c.alarmAt = 0
	return step
}

// RunClock lets a stopped clock run by itself from where it stands.
func (e *Engine) RunClock() {
	e.lock()
	defer e.unlock()
	if !e.clock.running {
		e.clock.run()
	}
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].serial < h[j].serial
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot = i + 1
	h[j].slot = j + 1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.slot = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	t.slot = 0
	(*h)[last] = nil
	*h = (*h)[:last]
	return t
}

// Now returns the time on the engine's clock.
func (e *Engine) Now() time.Time {
	e.lock()
	defer e.unlock()
	return time.Unix(0, int64(e.clock.now))
}
