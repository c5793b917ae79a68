package journal

import (
	"time"

	"stompsh/gateway/broker"
)

// Position says how far a log has got.
type Position struct {
	// Last is the Seq of the newest movement.
	Last uint64
	// Unrecorded counts the movements that have never had a Seq, because there were too many.
	Unrecorded uint64
}

// Position first writes out the folded repeats that are due.
func (l *Log) Position() Position {
	l.showStorms(time.Now())
	return Position{l.last, l.unrecorded}
}

// Between returns the movements that are kept of those after one Seq, up to and including another.
// What they refer to must not be changed.
func (l *Log) Between(after, last uint64) []broker.Movement {
	dropped := l.last - uint64(len(l.kept))
	last = min(max(last, dropped), l.last)
	after = min(max(after, dropped), last)
	found := make([]broker.Movement, 0, last-after)
	for _, m := range l.kept[after-dropped : last-dropped] {
		found = append(found, l.withMessage(m))
	}
	return found
}

// Story returns all that is kept of what has happened to one message. Repeats that are still being folded come last,
// and have no Seq.
func (l *Log) Story(number uint64) (found []broker.Movement) {
	s := l.stories[number]
	if s == nil {
		return nil
	}
	for _, m := range l.kept {
		if m.Number == number {
			found = append(found, l.withMessage(m))
		}
	}
	for _, m := range s.held {
		repeat := l.withMessage(m)
		repeat.Counts = nil // They will still change.
		found = append(found, repeat)
	}
	return found
}

func (l *Log) withMessage(m *broker.Movement) broker.Movement {
	whole := *m
	s := l.stories[m.Number]
	whole.Message, whole.Size = s.message, s.size
	return whole
}
