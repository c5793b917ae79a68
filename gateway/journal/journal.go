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
	"stompsh/gateway/formats/amqpwire"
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
	// scratch is where things are encoded, before they are copied to a slice of just their size.
	scratch amqpwire.Buffer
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

	// kept is in order of Seq. last is the Seq of the newest, and lastAt its time.
	kept   []record
	last   uint64
	lastAt time.Time
	bytes  int
	// stories has each message that has a movement here, and storms those that have been given back, by their numbers.
	stories map[uint64]story
	storms  map[uint64]*storm
	// holding are the storms that hold movements back, in the order in which they began to.
	holding []*storm
	// swept is when those were last searched for any that have ended, and shown when the others were last written out.
	swept, shown time.Time
	work         Budget
	unrecorded   uint64
}

// record is a movement of the message with that number.
type record struct {
	number  uint64
	encoded []byte
}

// story is what the movements of one message share.
type story struct {
	message []byte
	// size is that of the whole body.
	size int
	// movements counts those that are kept or held back.
	movements int
}

// These are about what a record, a story and a storm take beside their encoded parts.
const (
	recordOverhead = 48
	storyOverhead  = 96
	stormOverhead  = 400
)

// NewLog adds a log. recount may be nil.
func (j *Journal) NewLog(recount func(*broker.QueueCounts)) *Log {
	l := &Log{journal: j, recount: recount, stories: map[uint64]story{}, storms: map[uint64]*storm{}}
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
	if !l.fold(&m) {
		if !l.work.spendOnCredit(movementRate, now) {
			l.Skip()
			return
		}
		l.joinStory(&m)
		l.write(&m)
	}
	l.makeRoom()
}

// joinStory counts a movement in its message's story, which keeps the message.
func (l *Log) joinStory(m *broker.Movement) {
	s, exists := l.stories[m.Number]
	if !exists {
		s.size = max(m.Size, len(m.Message.Body))
		l.grow(storyOverhead)
	}
	if !exists || m.Kind == broker.MoveDeadLettered {
		l.grow(-cap(s.message))
		l.journal.scratch = appendMessage(l.journal.scratch[:0], m.Message)
		s.message = bytes.Clone(l.journal.scratch)
		l.grow(cap(s.message))
	}
	s.movements++
	l.stories[m.Number] = s
}

// leaveStory undoes joinStory.
func (l *Log) leaveStory(number uint64) {
	s := l.stories[number]
	if s.movements--; s.movements > 0 {
		l.stories[number] = s
		return
	}
	l.grow(-storyOverhead - cap(s.message))
	delete(l.stories, number)
	if l.storms[number] != nil {
		l.grow(-stormOverhead)
		delete(l.storms, number)
	}
}

func (l *Log) grow(bytes int) {
	l.bytes += bytes
	l.journal.bytes += bytes
}

// write appends a movement that has joined its story.
func (l *Log) write(m *broker.Movement) {
	if m.At.Before(l.lastAt) {
		m.At = l.lastAt
	}
	l.last, l.lastAt = l.last+1, m.At
	l.journal.scratch = appendMovement(l.journal.scratch[:0], m)
	r := record{m.Number, bytes.Clone(l.journal.scratch)}
	l.kept = append(l.kept, r)
	l.grow(recordOverhead + cap(r.encoded))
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
	l.storms = maps.Collect(maps.All(l.storms))
}

func (l *Log) dropOldest() {
	if len(l.kept) == 0 {
		l.writeStorms(func(*storm) bool { return true })
	}
	oldest := l.kept[0]
	l.grow(-recordOverhead - cap(oldest.encoded))
	l.leaveStory(oldest.number)
	l.kept[0] = record{}
	l.kept = l.kept[1:]
}
