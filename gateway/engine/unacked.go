package engine

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
)

// unackedDelivery is a delivery that the client has not yet acked, requeued or rejected.
type unackedDelivery struct {
	entry
	tag      uint64
	since    instant
	queue    *queue // nil once settled
	consumer *consumer
	// takenBack is true once it has timed out. The entry is gone, but the client may still settle the tag, to no effect.
	takenBack bool
}

// unackedList holds a channel's unacked deliveries in order of tag. A settled one leaves a gap that
// keeps its tag, so that binary search still works. The gaps are removed once they outnumber the rest.
type unackedList struct {
	items []unackedDelivery
	// first is the index before which there are only gaps.
	first int
	// count is the number of items that are not gaps.
	count int
	// batch is the buffer that take returns.
	batch []unackedDelivery
}

func (l *unackedList) add(d unackedDelivery) {
	l.items = append(l.items, d)
	l.count++
}

// takeAll is take for every delivery.
func (l *unackedList) takeAll() []unackedDelivery {
	all, _ := l.take(0, true) // Only an unknown tag can fail, and this names none.
	return all
}

// take removes the deliveries that tag and multiple select, as in basic.ack. It returns them in a
// slice that is valid until the next call.
func (l *unackedList) take(tag uint64, multiple bool) ([]unackedDelivery, error) {
	from, to := l.first, len(l.items)
	if tag != 0 || !multiple {
		at, found := l.search(tag)
		if !found || l.items[at].queue == nil {
			return nil, broker.Refuse(broker.PreconditionFailed, "unknown delivery tag %d", tag)
		}
		to = at + 1
		if !multiple {
			from = at
		}
	}
	return l.takeItems(from, to, nil), nil
}

func (l *unackedList) search(tag uint64) (at int, found bool) {
	return slices.BinarySearchFunc(l.items, tag, func(d unackedDelivery, tag uint64) int { return cmp.Compare(d.tag, tag) })
}

// takeRange is take for the tags from first to last that are unacked. If selects is not nil, it must agree too.
func (l *unackedList) takeRange(first, last uint64, selects func(*unackedDelivery) bool) []unackedDelivery {
	from, _ := l.search(first)
	to, _ := l.search(last + 1)
	return l.takeItems(from, to, selects)
}

func (l *unackedList) takeItems(from, to int, selects func(*unackedDelivery) bool) []unackedDelivery {
	l.batch = l.batch[:0]
	for i := from; i < to; i++ {
		if d := l.items[i]; d.queue != nil && (selects == nil || selects(&l.items[i])) {
			l.batch = append(l.batch, d)
			l.items[i] = unackedDelivery{tag: d.tag}
		}
	}
	l.count -= len(l.batch)
	for l.first < len(l.items) && l.items[l.first].queue == nil {
		l.first++
	}
	if l.count*2 < len(l.items) {
		l.items = slices.DeleteFunc(l.items, func(d unackedDelivery) bool { return d.queue == nil })
		l.first = 0
	}
	return l.batch
}
