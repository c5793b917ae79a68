// Package journal keeps the latest movements of a broker's messages, within bounds of memory and of work.
// Reading takes nothing away, so there may be any number of readers. Nothing here is safe for concurrent use.
//
// It serves the shell, and may change from release to release.
package journal

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// Limits on what is kept. The oldest movements make room for the newest.
const (
	// MaxBytes limits all the logs of a journal together. The largest log is the one that gives way.
	MaxBytes = 32 << 20
	// MaxMovements and MaxLogBytes limit one log.
	MaxMovements = 16_000
	MaxLogBytes  = 8 << 20
	// MaxBody and MaxHeaders limit the bytes that are kept of one message.
	MaxBody    = 10 << 10
	MaxHeaders = 32 << 10
	// MaxRoute limits the queues of one route, and its legs.
	MaxRoute = 200
)

// HeadersLeftOut names the one header that stands for those of a message which has too many to keep.
const HeadersLeftOut = "(headers)"

// Journal holds a log for each vhost of a broker. The zero Journal is empty.
type Journal struct {
	logs     []*Log
	bytes    int
	numbered uint64
}

// NextNumber returns a number for a message that is to be followed.
func (j *Journal) NextNumber() uint64 {
	j.numbered++
	return j.numbered
}

// Log holds the movements of one vhost.
type Log struct {
	journal *Journal
	// recount, which may be nil, brings a queue's figures up to date.
	recount func(*broker.QueueCounts)

	// kept is in order of Seq, and last is the Seq of the newest.
	kept  []*broker.Movement
	last  uint64
	bytes int
	// stories has each message that has a movement here, by its number.
	stories map[uint64]*story
	// storms are the stories that hold movements back, in the order in which they began to.
	storms []*story
	// swept is when storms was last searched for those that have ended, and shown when the others were last written out.
	swept, shown time.Time
	work         Budget
	unrecorded   uint64
}

// story is what the movements of one message share.
type story struct {
	message *broker.Message
	// size is that of the whole body.
	size int
	// movements counts those that are kept or held back.
	movements int
	storm
}

// NewLog adds a log. recount may be nil.
func (j *Journal) NewLog(recount func(*broker.QueueCounts)) *Log {
	l := &Log{journal: j, recount: recount}
	j.logs = append(j.logs, l)
	return l
}

// Close takes a log from its journal.
func (l *Log) Close() {
	l.journal.logs = slices.DeleteFunc(l.journal.logs, func(other *Log) bool { return other == l })
	l.journal.bytes -= l.bytes
	l.journal = &Journal{logs: []*Log{l}, bytes: l.bytes} // Dead letters may still be on their way.
}

// Skip counts a movement of a message that is not followed.
func (l *Log) Skip() { l.unrecorded++ }

// Add records a movement, and sets all of it that follows from its Message. It keeps no more of that than a copy of
// its start. now is as for Budget.
func (l *Log) Add(m broker.Movement, now time.Duration) {
	m.At = time.Now()
	m.Times = 1
	m.Exchange, m.Key = m.Message.Exchange, m.Message.RoutingKey
	l.endQuietStorms(m.At)
	s := l.stories[m.Number]
	if s == nil || !l.fold(s, &m) {
		if !l.work.spendOnCredit(movementRate, now) {
			l.Skip()
			return
		}
		l.hold(&m)
		l.write(&m)
	}
	l.makeRoom()
}

// hold counts a movement against the limits, and has its story keep the message.
func (l *Log) hold(m *broker.Movement) {
	s := l.stories[m.Number]
	if s == nil {
		if l.stories == nil {
			l.stories = map[uint64]*story{}
		}
		s = &story{size: max(m.Size, len(m.Message.Body))}
		l.stories[m.Number] = s
	}
	if s.message == nil || m.Kind == broker.MoveDeadLettered {
		l.keepMessage(s, m.Message)
	}
	m.Message = nil
	s.movements++
	l.grow(sizeOf(m))
}

func (l *Log) keepMessage(s *story, m *broker.Message) {
	if s.message != nil {
		l.grow(-storyOverhead - s.message.Size())
	}
	s.message = StartOf(m)
	l.grow(storyOverhead + s.message.Size())
}

// release undoes hold.
func (l *Log) release(m *broker.Movement) {
	l.grow(-sizeOf(m))
	s := l.stories[m.Number]
	s.movements--
	if s.movements == 0 {
		l.grow(-storyOverhead - s.message.Size())
		delete(l.stories, m.Number)
	}
}

func (l *Log) grow(bytes int) {
	l.bytes += bytes
	l.journal.bytes += bytes
}

// write appends a movement that is held.
func (l *Log) write(m *broker.Movement) {
	if len(l.kept) > 0 && m.At.Before(l.kept[len(l.kept)-1].At) {
		m.At = l.kept[len(l.kept)-1].At
	}
	l.last++
	m.Seq = l.last
	l.kept = append(l.kept, m)
}

func (l *Log) makeRoom() {
	for len(l.kept) > MaxMovements || l.bytes > MaxLogBytes {
		l.dropOldest()
	}
	for j := l.journal; j.bytes > MaxBytes; {
		largest := slices.MaxFunc(j.logs, func(a, b *Log) int { return a.bytes - b.bytes })
		// Dropping a sixteenth at a time saves searching the logs for each movement.
		for goal := largest.bytes / 16 * 15; largest.bytes > goal; {
			largest.dropOldest()
		}
		largest.shrink()
	}
}

// shrink gives back the room that a log has needed before. Neither a slice nor a map does that by itself.
func (l *Log) shrink() {
	l.kept = slices.Clone(l.kept)
	l.stories = maps.Collect(maps.All(l.stories))
}

func (l *Log) dropOldest() {
	if len(l.kept) == 0 {
		l.writeStorms(func(*story) bool { return true })
	}
	l.release(l.kept[0])
	l.kept[0] = nil
	l.kept = l.kept[1:]
}

// StartOf returns as much of a message as a log keeps. It does not share the body.
func StartOf(m *broker.Message) *broker.Message {
	start := *m
	start.Body = bytes.Clone(m.Body[:min(len(m.Body), MaxBody)])
	if m.Headers.Size() > MaxHeaders {
		start.Headers = broker.Table{{Name: HeadersLeftOut, Value: broker.String("too large to keep")}}
	}
	return &start
}

// storyOverhead is about what a story takes beside its message.
const storyOverhead = 200

// sizeOf estimates the memory that a movement keeps alive. Names count in full, since what they name may be gone.
func sizeOf(m *broker.Movement) int {
	const perMovement, perLeg, perName = 240, 112, 32
	size := perMovement + len(m.Exchange) + len(m.Key) + len(m.Client) + len(m.Consumer) + len(m.Queue) + len(m.Reason)
	size += perName * len(m.Counts)
	if m.Path != nil {
		for _, leg := range m.Path.Legs {
			size += perLeg + len(leg.Source) + len(leg.Destination) + len(leg.Key) + leg.Arguments.Size()
		}
		for _, name := range m.Path.Queues {
			size += perName + len(name)
		}
	}
	return size
}
