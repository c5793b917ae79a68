package engine

import (
	"container/heap"

	"stompsh/gateway/broker"
)

// entry is one queue's copy of a message.
type entry struct {
	message *broker.Message
	// position orders a queue's messages, and is where a requeued one returns to.
	position    uint64
	redelivered bool
}

// backlog holds a queue's ready messages in the order they will be delivered.
type backlog struct {
	// returned messages were delivered before any fresh one, so they all come first.
	returned entryHeap
	fresh    fifo[entry]
	length   int
	bytes    int
}

func (b *backlog) push(e entry) {
	b.count(e, 1)
	if e.redelivered {
		heap.Push(&b.returned, e)
	} else {
		b.fresh.push(e)
	}
}

// pop needs a backlog that is not empty.
func (b *backlog) pop() (e entry) {
	if len(b.returned) > 0 {
		e = heap.Pop(&b.returned).(entry)
	} else {
		e = b.fresh.pop()
	}
	b.count(e, -1)
	return e
}

func (b *backlog) count(e entry, sign int) {
	b.length += sign
	b.bytes += sign * len(e.message.Body)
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
