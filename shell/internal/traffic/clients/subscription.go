package clients

import (
	"hash/maphash"
	"iter"
	"slices"
	"time"

	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

const (
	// stuckAfter is the least time that a full prefetch must go without an acknowledgement.
	// For a consumer that has been slow before, it is stuckFactor times its longest wait.
	stuckAfter  = 5 * time.Second
	stuckFactor = 4
	// loopAfter is how often a redelivered message must be given back.
	loopAfter = 5
	// maxRequeues limits the messages whose returns are counted.
	maxRequeues = 10_000
)

// subscription is a STOMP subscription, an AMQP consumer or link, or the messages that a channel gets one by one.
type subscription struct {
	id string
	// destination is a queue's name over AMQP.
	destination string
	// queue is its queue's name, or one that stands for it where the broker does not tell.
	queue   string
	autoAck bool
	// cumulative is true of STOMP's ack:client.
	cumulative bool
	prefetch   int
	// credit takes the place of prefetch in AMQP 1.0, and is otherwise nil.
	credit *credit
	since  time.Time
	// ended is true once it has been cancelled. It is kept while it has unacknowledged messages.
	ended bool
	// window holds its unacknowledged messages. Over AMQP, those of a channel share one.
	window *window

	received, unacked, settled int
	// lastKey is where its latest message had been published.
	lastKey routeKey
	// fullSince is when it was first seen with a full prefetch and settledThen messages settled.
	fullSince     time.Time
	settledThen   int
	longestWait   time.Duration
	reportedStuck bool
}

// delivery is a message that has yet to be settled.
type delivery struct {
	to  *subscription
	tag uint64
	// ackID is what a STOMP client settles it by.
	ackID string
	// fingerprint is 0 unless it is a redelivery.
	fingerprint uint64
}

// window holds deliveries by their tags, which count up.
type window struct {
	held map[uint64]delivery
	// last is the highest tag given, and nothing at or below floor is held.
	last, floor uint64
}

func newWindow() *window { return &window{held: map[uint64]delivery{}} }

// take removes and returns the delivery with a tag and, if multiple, all before it.
func (w *window) take(tag uint64, multiple bool) iter.Seq[delivery] {
	return func(yield func(delivery) bool) {
		remove := func(tag uint64) bool {
			d, held := w.held[tag]
			delete(w.held, tag)
			return !held || yield(d)
		}
		if !multiple {
			remove(tag)
			return
		}
		floor := w.floor
		w.floor = max(floor, tag)
		// Loop over whichever are fewer: the deliveries that are held, or the tags above the floor.
		if tag-min(floor, tag) > uint64(len(w.held)) {
			for held := range w.held {
				if held <= tag && !remove(held) {
					return
				}
			}
			return
		}
		for next := floor + 1; next <= tag; next++ {
			if !remove(next) {
				return
			}
		}
	}
}

func (c *client) subscribe(s *subscription) {
	s.since = time.Now()
	c.subscriptions = append(c.subscriptions, s)
	c.remember(s.id, s.destination)
}

// unsubscribe ends a subscription, and drops it unless it still holds messages.
func (c *client) unsubscribe(s *subscription) {
	s.ended = true
	if at := slices.Index(c.subscriptions, s); at >= 0 && s.unacked == 0 {
		c.subscriptions = slices.Delete(c.subscriptions, at, at+1)
		c.forget(s.id, s.destination)
	}
}

var fingerprintSeed = maphash.MakeSeed()

// receive counts a message for a subscription, and holds it if it must be settled.
func (c *client) receive(d delivery, key routeKey, redelivered bool, body []byte) {
	s := d.to
	c.messages++
	s.received++
	if key != s.lastKey {
		s.lastKey = key
		c.monitor.keys.delivered(c.vhost, c.destinationOf(key))
	}
	if s.autoAck {
		return
	}
	if redelivered {
		d.fingerprint = maphash.Bytes(fingerprintSeed, body) ^ maphash.String(fingerprintSeed, s.destination)
	}
	s.window.held[d.tag] = d
	s.unacked++
	c.remember(d.ackID)
}

// settle counts a delivery as settled, or as given back.
func (c *client) settle(d delivery, requeued bool) {
	s := d.to
	s.unacked--
	s.settled++
	c.forget(d.ackID)
	if s.ended && s.unacked == 0 {
		c.unsubscribe(s)
	}
	if requeued {
		c.countRequeue(d)
	} else if d.fingerprint != 0 {
		delete(c.monitor.requeues, d.fingerprint)
	}
}

func (c *client) countRequeue(d delivery) {
	if d.fingerprint == 0 {
		return
	}
	requeues := c.monitor.requeues
	if len(requeues) >= maxRequeues {
		clear(requeues)
	}
	requeues[d.fingerprint]++
	if requeues[d.fingerprint] >= loopAfter {
		c.find(finding.RedeliveryLoop, d.to.destination, "it gives the same message back to %s again and again; "+
			"reject a message that cannot be handled without requeueing it, and give the queue a dead-letter exchange", d.to.destination)
	}
}

// reportUnacked reports the subscriptions that still held messages when they were closed.
func (c *client) reportUnacked(subscriptions []*subscription, when string) {
	windows := map[*window]bool{}
	for _, s := range subscriptions {
		if s.unacked == 0 {
			continue
		}
		windows[s.window] = true
		c.find(finding.UnackedAtClose, s.destination, "%s from %s had no acknowledgement when %s, and a queue that is still there "+
			"delivers those again; acknowledge each once it is handled, and cancel before closing",
			wording.Count(s.unacked, "message"), s.destination, when)
	}
	for w := range windows {
		for _, d := range w.held {
			c.countRequeue(d) // A message that crashes its consumer goes round in this way.
		}
	}
}

func (c *client) checkPrefetch(now time.Time) {
	if c.untracked {
		return
	}
	// An acknowledgement may be waiting in a stalled proxy.
	heard := c.sides[wiretap.ToBroker].listeningSince.Load() != 0
	for _, s := range c.subscriptions {
		if s.credit != nil {
			c.checkCredit(s, now, heard)
			continue
		}
		if s.settled != s.settledThen && !s.fullSince.IsZero() {
			s.longestWait = max(s.longestWait, now.Sub(s.fullSince))
		}
		full := heard && !s.ended && s.asConsumer("").PrefetchFull()
		if !full || s.settled != s.settledThen || s.fullSince.IsZero() {
			s.settledThen = s.settled
			s.reportedStuck = false
			s.fullSince = time.Time{}
			if full {
				s.fullSince = now
			}
			continue
		}
		if waited := now.Sub(s.fullSince); !s.reportedStuck && waited >= max(stuckAfter, stuckFactor*s.longestWait) {
			s.reportedStuck = true
			c.find(finding.PrefetchFull, s.destination, "it has held its whole prefetch of %d from %s for %v without acknowledging any, "+
				"and gets no more until it does; acknowledge or reject every message, on errors too",
				s.prefetch, s.destination, waited.Round(time.Second))
		}
	}
}
