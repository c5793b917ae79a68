package engine

import (
	"slices"
	"sort"
	"time"

	"stompsh/gateway/broker"
)

// entryOverhead is about what a message takes on RabbitMQ's disk beyond its body. Retention counts it.
const entryOverhead = 100

// streamLog is a stream's messages. As in RabbitMQ, retention removes whole segments, and is
// applied only when a new segment starts.
type streamLog struct {
	entries []streamEntry
	// first is the offset of entries[0].
	first uint64
	// segments holds each segment's size, oldest first.
	segments      []segment
	length, bytes int
}

type streamEntry struct {
	envelope
	at instant
}

// streamPlaceholder stands for the message in a stream's unacked delivery, which is never sent again.
// The message itself would stay in memory, uncounted, after retention had removed it.
var streamPlaceholder = envelope{message: &broker.Message{}}

// placeholder is streamPlaceholder, with what it takes to record the acknowledgement if the message is followed.
func (env envelope) placeholder() envelope {
	if !env.isFollowed() {
		return streamPlaceholder
	}
	return envelope{&broker.Message{Exchange: env.message.Exchange, RoutingKey: env.message.RoutingKey}, env.meta}
}

type segment struct{ entries, size int }

func (s *streamLog) end() uint64 { return s.first + uint64(len(s.entries)) }

func (s *streamLog) append(q *queue, env envelope) {
	if s.segmentFull(q) {
		s.applyRetention(q)
	}
	q.track(entry{envelope: env, position: s.end()}, q.clock().now)
	s.add(q, streamEntry{env, q.clock().now})
}

func (s *streamLog) segmentFull(q *queue) bool {
	return len(s.segments) == 0 || s.segments[len(s.segments)-1].size >= q.segmentSize
}

func (s *streamLog) add(q *queue, r streamEntry) {
	if s.segmentFull(q) {
		s.segments = append(s.segments, segment{})
	}
	last := &s.segments[len(s.segments)-1]
	last.entries++
	last.size += r.message.PayloadSize() + entryOverhead
	s.entries = append(s.entries, r)
	s.length++
	s.bytes += r.message.PayloadSize()
}

func (s *streamLog) applyRetention(q *queue) {
	for len(s.segments) > 0 {
		// The oldest segment is as old as its last message.
		writtenAt := s.entries[s.segments[0].entries-1].at
		switch {
		case s.bytes+s.length*entryOverhead > q.MaxBytes:
			s.dropSegment(q, "the stream is over its x-max-length-bytes")
		case s.length > q.MaxLength:
			s.dropSegment(q, "the stream is over its x-max-length")
		case writtenAt.add(q.maxAge) < q.clock().now:
			s.dropSegment(q, "it is older than the stream's x-max-age")
		default:
			return
		}
	}
}

func (s *streamLog) dropSegment(q *queue, reason string) {
	gone := s.entries[:s.segments[0].entries]
	for i, r := range gone {
		s.bytes -= r.message.PayloadSize()
		s.length--
		q.drop(q.untrack(entry{envelope: r.envelope, position: s.first + uint64(i)}), reason)
	}
	s.entries = s.entries[len(gone):]
	s.segments = s.segments[1:]
	s.first += uint64(len(gone))
	clear(gone)
}

// dispatch lets every consumer read on, as far as its credit goes.
func (s *streamLog) dispatch(q *queue) {
	for e := q.consumers.rotation.Front(); e != nil && q.state == broker.Running; e = e.Next() {
		c := e.Value.(*consumer)
		c.offset = max(c.offset, s.first) // Retention may have removed messages that it had yet to read.
		for ; c.offset < s.end() && c.hasCredit(); c.offset++ {
			r := s.entries[c.offset-s.first]
			if !c.wantsFilterValue(r.message) {
				continue
			}
			passes, isKnown := c.applyFilter(r)
			if !isKnown {
				break
			}
			if passes {
				c.deliver(entry{envelope: r.envelope, position: c.offset})
			}
		}
	}
}

// wantsFilterValue applies the consumer's x-stream-filter. It is exact, whereas RabbitMQ uses a Bloom
// filter, which also lets some other messages through.
func (c *consumer) wantsFilterValue(m *broker.Message) bool {
	filter := c.Arguments.Get("x-stream-filter")
	value, tagged := m.Headers.Get("x-stream-filter-value").(broker.String)
	values, several := filter.(broker.Array)
	switch {
	case filter == nil:
		return true
	case !tagged:
		return c.Arguments.Get("x-stream-match-unfiltered") == broker.Bool(true)
	case several:
		return slices.ContainsFunc(values, func(v broker.Value) bool { return broker.Equivalent(v, value) })
	}
	return broker.Equivalent(filter, value)
}

// startOffset returns the offset at which a consumer begins.
func (s *streamLog) startOffset(q *queue, c *consumer) (uint64, error) {
	since := func(t instant) uint64 {
		return s.first + uint64(sort.Search(len(s.entries), func(i int) bool { return s.entries[i].at >= t }))
	}
	wanted := c.Arguments.Get("x-stream-offset")
	if n, ok := broker.Integer(wanted); ok && n >= 0 {
		return uint64(n), nil // If it is beyond the end, the consumer waits for that message, as in RabbitMQ.
	}
	if seconds, ok := wanted.(broker.Timestamp); ok {
		capped := min(int64(seconds), int64(never)/1e9) // A later time would overflow as nanoseconds.
		return since(instant(capped) * instant(time.Second)), nil
	}
	if ago, ok := parseAge(wanted); ok {
		return since(q.clock().now.add(-ago)), nil
	}
	word, _ := wanted.(broker.String)
	switch {
	case wanted == nil || word == "next":
		return s.end(), nil
	case word == "first":
		return s.first, nil
	case word == "last":
		return max(s.end(), 1) - 1, nil
	}
	return 0, invalidArgument("x-stream-offset", q.describe(),
		"expected first, last, next, an offset, a timestamp or an interval such as 1h")
}
