package journal

import "time"

// rate allows a burst, and after that a steady number each second.
type rate struct{ burst, perSecond float64 }

var (
	// messageRate limits the messages that are followed from one source, so that a flood leaves room for other sources.
	messageRate = rate{burst: 1000, perSecond: 250}
	// movementRate limits a log as a whole.
	movementRate = rate{burst: MaxMovements, perSecond: 2000}
)

// Budget is a token bucket, which starts full. Its time is the real time since any fixed moment.
type Budget struct {
	spent float64
	at    time.Duration
}

func (b *Budget) left(r rate, now time.Duration) float64 {
	if now > b.at {
		b.spent = max(0, b.spent-float64(now-b.at)*r.perSecond/float64(time.Second))
		b.at = now
	}
	return r.burst - b.spent
}

// spendOnCredit may overdraw the budget by a whole burst, so that the stories which have begun can end.
func (b *Budget) spendOnCredit(r rate, now time.Duration) bool {
	if b.left(r, now) <= -r.burst {
		return false
	}
	b.spent++
	return true
}

// Admits reports whether one more message from a source can be followed, and if so charges the source for it.
func (l *Log) Admits(source *Budget, now time.Duration) bool {
	if source.left(messageRate, now) < 1 || l.work.left(movementRate, now) < 1 {
		return false
	}
	source.spent++
	return true
}
