package journal

import (
	"slices"
	"time"

	"stompsh/gateway/broker"
)

const (
	// A message is in a storm once it has been given back to one queue more than calmReturns times, each within
	// stormPause of the last.
	calmReturns = 3
	stormPause  = 250 * time.Millisecond
	// While a log is being read, the stormsShown that have waited longest are written out once in each showEvery.
	stormsShown = 5
	showEvery   = 500 * time.Millisecond
	// maxHeld limits the different movements that one storm holds back.
	maxHeld = 64
)

// storm folds the movements of a message that goes round and round, which would otherwise push out all others.
type storm struct {
	// returns counts, for each queue, how often the message has lately been requeued or rejected.
	returns    map[string]int
	lastReturn time.Time
	isRaging   bool
	// held has each different movement once, in the order in which they last happened.
	held []broker.Movement
}

func (s *storm) isQuiet(now time.Time) bool { return now.Sub(s.lastReturn) > stormPause }

func isReturn(m *broker.Movement) bool {
	return m.Kind == broker.MoveRequeued || m.Kind == broker.MoveRejected
}

func (s *storm) note(m *broker.Movement) {
	if s.returns != nil && s.isQuiet(m.At) {
		s.returns, s.isRaging = nil, false
	}
	if !isReturn(m) {
		return
	}
	s.lastReturn = m.At
	if s.isRaging {
		return
	}
	if s.returns == nil {
		s.returns = map[string]int{}
	}
	s.returns[m.Queue]++
	s.isRaging = s.returns[m.Queue] > calmReturns
}

// fold holds a movement back if it is part of a storm. If it is not, it writes out what came before it, and returns false.
func (l *Log) fold(m *broker.Movement) bool {
	s := l.storms[m.Number]
	if s == nil {
		if _, hasStory := l.stories[m.Number]; !hasStory || !isReturn(m) {
			return false
		}
		s = &storm{}
		l.storms[m.Number] = s
		l.grow(stormOverhead)
	}
	s.note(m)
	ends := m.Kind == broker.MoveAcked || m.Kind == broker.MoveDropped || m.Kind == broker.MovePurged
	if !s.isRaging || ends || len(s.held) == maxHeld {
		if len(s.held) > 0 {
			l.holding = slices.DeleteFunc(l.holding, func(other *storm) bool { return other == s })
			l.writeHeld(s)
		}
		return false
	}
	if len(s.held) == 0 {
		l.holding = append(l.holding, s)
	}
	l.joinStory(m)
	held := *m
	held.Message = nil
	if at := slices.IndexFunc(s.held, func(earlier broker.Movement) bool { return repeats(m, &earlier) }); at >= 0 {
		held.Times += s.held[at].Times
		l.grow(-sizeOf(&s.held[at]))
		l.leaveStory(m.Number)
		s.held = slices.Delete(s.held, at, at+1)
	}
	l.grow(sizeOf(&held))
	s.held = append(s.held, held)
	return true
}

func repeats(a, b *broker.Movement) bool {
	return a.Kind == b.Kind && a.Queue == b.Queue && a.Client == b.Client && a.Consumer == b.Consumer && a.Reason == b.Reason
}

// sizeOf estimates the memory that a movement takes while it is held back.
func sizeOf(m *broker.Movement) int {
	const perMovement, perCount, perLeg = 400, 48, 112
	size := perMovement + perCount*len(m.Counts)
	if m.Path != nil {
		size += perLeg * len(m.Path.Legs)
	}
	return size
}

func (l *Log) writeHeld(s *storm) {
	for i := range s.held {
		l.grow(-sizeOf(&s.held[i]))
		l.write(&s.held[i])
	}
	s.held = nil
}

// writeStorms writes out the chosen storms. Other messages may have moved since, so their counts are taken anew.
func (l *Log) writeStorms(isChosen func(*storm) bool) {
	l.holding = slices.DeleteFunc(l.holding, func(s *storm) bool {
		if !isChosen(s) {
			return false
		}
		for _, m := range s.held {
			for i := 0; i < len(m.Counts) && l.recount != nil; i++ {
				l.recount(&m.Counts[i])
			}
		}
		l.writeHeld(s)
		return true
	})
}

func (l *Log) endQuietStorms(now time.Time) {
	if len(l.holding) > 0 && now.Sub(l.swept) > stormPause {
		l.swept = now
		l.writeStorms(func(s *storm) bool { return s.isQuiet(now) })
	}
}

// showStorms lets a reader see the storms that go on, at a pace that does not depend on how many there are.
func (l *Log) showStorms(now time.Time) {
	l.endQuietStorms(now)
	if len(l.holding) > 0 && now.Sub(l.shown) >= showEvery {
		l.shown = now
		room := stormsShown
		l.writeStorms(func(*storm) bool { room--; return room >= 0 })
	}
	l.makeRoom()
}
