package journal

import (
	"time"

	"stompsh/gateway/broker"
)

// Position says how far a log has got.
type Position struct {
	// Last is the Seq of the newest movement.
	Last uint64
	// Dropped counts the oldest movements, which have made room for others.
	Dropped uint64
	// Unrecorded counts the movements that have never had a Seq, because there were too many.
	Unrecorded uint64
}

// Position first writes out the folded repeats that are due.
func (l *Log) Position() Position {
	l.showStorms(time.Now())
	return Position{l.last, l.dropped(), l.unrecorded}
}

// Between returns the movements that are kept of those after one Seq, up to and including another.
// What they refer to must not be changed.
func (l *Log) Between(after, last uint64) []broker.Movement {
	dropped := l.dropped()
	last = min(max(last, dropped), l.last)
	after = min(max(after, dropped), last)
	found := make([]broker.Movement, 0, last-after)
	messages := map[uint64]*broker.Message{}
	for seq := after + 1; seq <= last; seq++ {
		found = append(found, l.withMessage(l.movement(seq), messages))
	}
	return found
}

// Story returns all that is kept of what has happened to one message. Repeats that are still being folded come last,
// and have no Seq.
func (l *Log) Story(number uint64) (found []broker.Movement) {
	messages := map[uint64]*broker.Message{}
	for i, r := range l.kept {
		if r.number == number {
			found = append(found, l.withMessage(l.movement(l.dropped()+1+uint64(i)), messages))
		}
	}
	if s := l.storms[number]; s != nil {
		for _, m := range s.held {
			m.Counts = nil // They will still change.
			found = append(found, l.withMessage(m, messages))
		}
	}
	return found
}

// dropped counts the movements that have made room for others.
func (l *Log) dropped() uint64 { return l.last - uint64(len(l.kept)) }

func (l *Log) movement(seq uint64) broker.Movement {
	r := l.kept[seq-1-l.dropped()]
	m := decodeMovement(r.encoded)
	m.Seq, m.Number = seq, r.number
	return m
}

// withMessage decodes the message, unless it is among those that have been decoded.
func (l *Log) withMessage(m broker.Movement, decoded map[uint64]*broker.Message) broker.Movement {
	s := l.stories[m.Number]
	if decoded[m.Number] == nil {
		decoded[m.Number] = decodeMessage(s.message)
	}
	m.Message, m.Size = decoded[m.Number], s.size
	return m
}
