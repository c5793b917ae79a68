package engine

import (
	"sync/atomic"
	"time"
)

// A filter's cost grows with its own size and with the message's, and a message that it leaves out uses no credit.
// So only a little filtering is done with the engine locked, and a scan does the rest without the lock.
const (
	// maxFilterWork limits the sum, over one turn at the lock, of each filter's size times its message's.
	// That is some thousands of ordinary messages, and some milliseconds of the slowest filter.
	maxFilterWork = 1 << 30
	// scanLength is how many messages one scan reads.
	scanLength = 1024
)

// scan is a filter's reading of consecutive messages of a stream.
type scan struct {
	// from is the offset of the first.
	from uint64
	// passes is nil until the scan has ended. The engine's lock guards it.
	passes []bool
	// stopped is set when the consumer is cancelled.
	stopped atomic.Bool
}

func (c *consumer) isScanning() bool { return c.scan != nil && c.scan.passes == nil }

// applyFilter judges the message at the consumer's offset. If the answer is not known yet, a scan will dispatch the stream when it is.
func (c *consumer) applyFilter(r streamEntry) (passes, isKnown bool) {
	if c.Filter == nil {
		return true, true
	}
	if c.isScanning() {
		return false, false
	}
	if s := c.scan; s != nil && c.offset-s.from < uint64(len(s.passes)) {
		return s.passes[c.offset-s.from], true
	}
	e := c.queue.vhost.engine
	now := time.Unix(0, int64(e.clock.now))
	work := int64(c.Filter.Size()) * int64(r.size())
	// A stopped clock would jump to a script's time-out while the scan ran.
	if e.clock.running && e.filterWork+work > maxFilterWork {
		c.startScan(now)
		return false, false
	}
	e.filterWork += work
	return c.Filter.Passes(r.message, now), true
}

// startScan starts a goroutine that ends after its last message, or after the one at which the consumer is cancelled.
func (c *consumer) startScan(now time.Time) {
	log := c.queue.log
	unread := log.entries[c.offset-log.first:]
	messages := make([]envelope, min(len(unread), scanLength))
	for i := range messages {
		messages[i] = unread[i].envelope
	}
	s, filter, conn := &scan{from: c.offset}, c.Filter, c.channel.conn
	c.scan = s
	go func() {
		passes := make([]bool, len(messages))
		conn.scanTurn.Lock()
		for i := 0; i < len(messages) && !s.stopped.Load(); i++ {
			passes[i] = filter.Passes(messages[i].message, now)
		}
		conn.scanTurn.Unlock()
		c.finishScan(s, passes)
	}()
}

func (c *consumer) finishScan(s *scan, passes []bool) {
	e := c.channel.conn.vhost.engine
	e.lock()
	defer e.unlock()
	if c.cancelled || e.closed {
		return
	}
	s.passes = passes
	c.dispatchQueue()
	c.finishDrain()
}
