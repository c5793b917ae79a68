package engine

import (
	"cmp"
	"container/heap"

	"stompsh/gateway/broker"
)

// envelope is a message together with the engine's own data about it, which no client sees.
type envelope struct {
	message *broker.Message
	// meta is nil unless the message had a BCC header, has been dead-lettered or annotated, or is followed.
	meta *messageMeta
}

type messageMeta struct {
	// bccKeys are the routing keys that BCC gave, which dead-lettering uses again.
	bccKeys []string
	// past is nil until the message is dead-lettered or annotated. It is shared, and never changed.
	past *past
	// copiedIn is the stormGuard.round in which dead-lettering gave it to several queues, or 0.
	copiedIn uint64
	// number is not zero if its movements are recorded.
	number uint64
}

// copyOfMeta returns a copy that may be changed. The original is shared between queues.
func (env envelope) copyOfMeta() messageMeta {
	if env.meta == nil {
		return messageMeta{}
	}
	return *env.meta
}

// past is broker.Past, with what only routing needs.
type past struct {
	broker.Past
	// rekeyed is true once a dead-letter routing key has replaced its keys. The header CC stays, but no longer routes.
	rekeyed bool
}

// past may return nil.
func (env envelope) past() *broker.Past {
	if env.meta == nil || env.meta.past == nil {
		return nil
	}
	return &env.meta.past.Past
}

// copyOfPast returns a copy that may be changed.
func (env envelope) copyOfPast() *past {
	if env.past() == nil {
		return &past{}
	}
	return new(*env.meta.past)
}

// entry is one queue's copy of a message.
type entry struct {
	envelope
	// position orders a queue's messages, and is where a requeued one returns to.
	position uint64
	expires  instant
	// returned is nil for most entries, which keeps a deep queue small. Copies of an entry share it, so it is replaced and never changed.
	returned *returns
}

// returns is what has become of an entry's earlier deliveries.
type returns struct {
	// requeues counts the returns that count towards a delivery limit, and nacks the others.
	requeues, nacks uint32
	// failures counts the deliveries that have failed, as AMQP 1.0 tells its consumers.
	failures uint32
	// maybeDelivered is true if it may have been delivered before a crash.
	maybeDelivered bool
}

func (e *entry) returns() returns {
	if e.returned == nil {
		return returns{}
	}
	return *e.returned
}

func (e *entry) setReturns(r returns) {
	if r != e.returns() {
		e.returned = new(r)
	}
}

// deliveryCount is what AMQP 1.0 calls so. In a classic queue, a dead letter shows its earlier failures until it has one there.
func (e *entry) deliveryCount() uint32 { return cmp.Or(e.returns().failures, e.earlierFailures()) }

// pastWithFailures is the past that a consumer is told. The stored one has only the failures in earlier queues.
func (e *entry) pastWithFailures() *broker.Past {
	if e.returns().failures == 0 || e.returns().failures == e.earlierFailures() {
		return e.past()
	}
	p := e.copyOfPast()
	p.Failures = e.returns().failures
	return &p.Past
}

// earlierFailures is the delivery-count with which a dead letter left its last queue.
func (env envelope) earlierFailures() uint32 {
	if p := env.past(); p != nil {
		return p.Failures
	}
	return 0
}

// readyList holds a queue's ready messages in the order they will be delivered.
type readyList struct {
	// levels has one element for each priority, the lowest first.
	levels []priorityLevel
	// weighted selects a quorum queue's order. There are two levels, normal and high. High is served
	// twice for each time that normal is, and requeued messages go before both.
	weighted bool
	// strict changes that order to RabbitMQ 4.3's, which has a level for each priority and always serves the highest.
	strict bool
	// served counts first deliveries modulo 3. When it is 2, the normal level may go next.
	served int
	length int
	// bytes is the sum of the sizes that limits gives the messages.
	bytes  int
	limits *broker.Limits
}

type priorityLevel struct {
	// requeued messages are older than every fresh message of their level, so they are delivered first.
	requeued entryHeap
	fresh    fifo[entry]
}

// highPriority is the lowest priority that a quorum queue treats as high.
const highPriority = 5

// In the strict order, priorities go up to maxStrictPriority, and a message without one has usualPriority.
const (
	maxStrictPriority = 31
	usualPriority     = 4
)

// rank returns a message's priority in a classic queue, capped at x-max-priority. In a quorum queue it is 0.
func (r *readyList) rank(e entry) int {
	if r.weighted {
		return 0
	}
	return min(int(e.message.Priority), len(r.levels)-1)
}

func (r *readyList) levelOf(e entry) *priorityLevel {
	if r.strict && !e.message.HasPriority {
		return &r.levels[usualPriority]
	}
	if r.strict {
		return &r.levels[min(e.message.Priority, maxStrictPriority)]
	}
	if r.weighted && e.message.Priority >= highPriority {
		return &r.levels[1]
	}
	return &r.levels[r.rank(e)]
}

func (r *readyList) push(e entry) {
	r.count(e, 1)
	r.levelOf(e).fresh.push(e)
}

func (r *readyList) pushRequeued(e entry) {
	r.count(e, 1)
	to := r.levelOf(e)
	if r.weighted {
		to = &r.levels[len(r.levels)-1]
	}
	heap.Push(&to.requeued, e)
}

// front returns the level that holds the next message. Like first and pop, it panics if the list is empty.
func (r *readyList) front() *priorityLevel {
	if r.weighted && !r.strict && r.served == 2 {
		// The normal level uses its turn only if no high-priority message is older than its first.
		normal, high := &r.levels[0], &r.levels[1]
		if len(high.requeued) == 0 && normal.fresh.length > 0 &&
			(high.fresh.length == 0 || normal.fresh.first().position < high.fresh.first().position) {
			return normal
		}
	}
	for i := len(r.levels) - 1; ; i-- {
		if l := &r.levels[i]; len(l.requeued) > 0 || l.fresh.length > 0 {
			return l
		}
	}
}

func (r *readyList) first() *entry {
	l := r.front()
	if len(l.requeued) > 0 {
		return &l.requeued[0]
	}
	return l.fresh.first()
}

func (r *readyList) pop() (e entry) {
	if l := r.front(); len(l.requeued) > 0 {
		e = heap.Pop(&l.requeued).(entry)
	} else {
		e = l.fresh.pop()
		r.countServed()
	}
	r.count(e, -1)
	return e
}

func (r *readyList) countServed() { r.served = (r.served + 1) % 3 }

// count adds an entry to the totals if sign is 1, and subtracts it if sign is -1.
func (r *readyList) count(e entry, sign int) {
	r.length += sign
	r.bytes += sign * r.limits.SizeOf(e.message)
}

type entryHeap []entry

func (h entryHeap) Len() int           { return len(h) }
func (h entryHeap) Less(i, j int) bool { return h[i].position < h[j].position }
func (h entryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *entryHeap) Push(x any)        { *h = append(*h, x.(entry)) }

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = entry{}
	*h = (*h)[:last]
	return e
}
