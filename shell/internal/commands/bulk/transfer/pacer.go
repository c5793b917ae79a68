package transfer

import (
	"context"
	"time"
)

// catchUp is how far a pacer may fall behind and still make up for it. It lets a high rate be
// kept although each sleep overruns, and allows no burst after a stall.
const catchUp = 50 * time.Millisecond

// Pacer spaces messages out in time. The zero Pacer lets them go at once.
type Pacer struct {
	// Interval is the least time between two messages.
	Interval time.Duration
	// Speed, unless it is zero, follows the recorded times, so many times as fast.
	Speed float64
	// Now and Sleep are the shell's clock, which on an engine jumps instead of waiting.
	Now   func() time.Time
	Sleep func(context.Context, time.Duration) error

	// next is when the interval allows another message.
	next time.Time
	// began is when the first message that has a recorded time was due, and first is that time.
	began, first time.Time
}

// Wait sleeps until the interval allows another message, and notes that it is going out.
func (p *Pacer) Wait(ctx context.Context) error {
	if delay := p.delay(time.Time{}); delay > 0 {
		if err := p.Sleep(ctx, delay); err != nil {
			return err
		}
	}
	p.count()
	return nil
}

// delay returns how long a message must still wait. recorded is zero if it has no recorded time.
func (p *Pacer) delay(recorded time.Time) time.Duration {
	if p.Interval == 0 && p.Speed == 0 {
		return 0
	}
	now := p.Now()
	wait := p.next.Sub(now)
	if p.Speed > 0 && !recorded.IsZero() {
		if p.first.IsZero() {
			p.began = now
			p.first = recorded
		}
		const longest = float64(100 * 365 * 24 * time.Hour)
		offset := time.Duration(min(longest, max(0, float64(recorded.Sub(p.first))/p.Speed)))
		wait = max(wait, p.began.Add(offset).Sub(now))
	}
	return max(0, wait)
}

// count notes that a message is going out.
func (p *Pacer) count() {
	if p.Interval == 0 {
		return
	}
	now := p.Now()
	if now.Sub(p.next) > catchUp {
		p.next = now
	}
	p.next = p.next.Add(p.Interval)
}
