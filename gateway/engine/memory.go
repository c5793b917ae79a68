package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"stompsh/gateway/broker"
)

// size is how many bytes one queue's copy of a message counts against MaxMemory. Copies share one body,
// but each of them counts it. The keys of BCC and its past are kept beside the message.
func (env envelope) size() int {
	const perKey = 16
	bytes := env.message.Size() + env.past().Size()
	if env.meta != nil {
		for _, key := range env.meta.bccKeys {
			bytes += perKey + len(key)
		}
	}
	return bytes
}

// MaxMemory returns the limit on the bytes of all messages.
func (e *Engine) MaxMemory() int { return e.options.MaxMemory }

// returnMemory gives memory back to the system soon after a large backlog has gone.
// An idle process would otherwise keep it for many minutes.
func (e *Engine) returnMemory() {
	const largeBacklog = 64 << 20
	e.peakMemory = max(e.peakMemory, e.memory)
	if e.peakMemory < largeBacklog || e.memory > e.peakMemory/4 {
		return
	}
	e.peakMemory = e.memory
	if e.returnTimer != nil {
		e.returnTimer.Stop()
	}
	e.returnTimer = time.AfterFunc(2*time.Second, debug.FreeOSMemory)
}

// track counts an entry that has joined the queue against the memory limit, and saves it if it must
// survive a restart. at is the time that saveMessage stores with it.
func (q *queue) track(e entry, at instant) { q.trackAs(e, progress{at: at}) }

// trackAs is track for a message that may be kept back. It takes p's counts from the entry.
func (q *queue) trackAs(e entry, p progress) {
	engine := q.vhost.engine
	r := e.returns()
	if r.maybeDelivered {
		engine.maybeDelivered++
	}
	engine.memory += e.size()
	if engine.store != nil && q.stores(e.message) {
		p.requeues, p.nacks, p.failures = r.requeues, r.nacks, r.failures
		engine.saveMessage(messageRecord, q.serial, e.position, e.envelope, p)
	}
}

// untrack undoes track, and returns the entry's envelope.
func (q *queue) untrack(e entry) envelope {
	engine := q.vhost.engine
	if e.returns().maybeDelivered {
		engine.maybeDelivered--
	}
	engine.memory -= e.size()
	if engine.store != nil && (q.stores(e.message) || q.loadedTransient) {
		engine.write(messageRecord, q.serial, e.position, nil)
	}
	return e.envelope
}

func (e *Engine) memoryFull() bool { return e.memory >= e.options.MaxMemory || e.alarmRaised }

// SetAlarm blocks publishers as a lack of memory does, or frees them.
func (e *Engine) SetAlarm(raised bool) {
	e.lock()
	defer e.unlock()
	e.alarmRaised = raised
}

// blockedState returns blocked for a connection whose publish is waiting, and otherwise "".
func (c *Conn) blockedState() string {
	if c.blockedOn != nil && c.blockedOn == c.vhost.engine.memoryFreed {
		return "blocked"
	}
	return ""
}

// wakePublishers unblocks publishers, but only once a tenth of the memory is free, so that they are
// not blocked again at once.
func (e *Engine) wakePublishers() {
	if e.memoryFreed != nil && !e.alarmRaised && e.memory <= e.options.MaxMemory/10*9 {
		close(e.memoryFreed)
		e.memoryFreed = nil
	}
}

// lockForPublish takes the engine's lock once memory is below its limit. If it returns an error, the
// lock is not held. A network client waits for memory, as it would with RabbitMQ. A client in this
// process is refused instead, since it may be the only one that could free any.
func (c *Conn) lockForPublish(ctx context.Context) error {
	e := c.vhost.engine
	e.lock()
	for e.memoryFull() && !c.closed {
		if c.info.Peer == "" {
			refusal := e.memoryRefusal()
			e.unlock()
			return refusal
		}
		if e.memoryFreed == nil {
			e.memoryFreed = make(chan struct{})
		}
		freed := e.memoryFreed
		c.blockedOn = freed
		e.unlock()
		c.watcher.Blocked("low on memory")
		select {
		case <-freed:
			c.watcher.Blocked("")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		e.lock()
	}
	if c.closed {
		e.unlock()
		return broker.ErrClosed
	}
	return nil
}

func (e *Engine) memoryRefusal() error {
	if e.alarmRaised {
		return broker.Refuse(broker.ResourceError,
			"the alarm is on, which blocks every publisher; end it with: alarm off")
	}
	return broker.Refuse(broker.ResourceError,
		"the engine's messages have reached its memory limit of %s; consume or purge some, or raise --max-memory",
		mebibytes(e.options.MaxMemory))
}

func mebibytes(n int) string { return fmt.Sprintf("%.4g MiB", float64(n)/(1<<20)) }
