package engine

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
)

// Waiting is a message that is ready in a queue.
type Waiting struct {
	// Number is that of its movements.
	Number  uint64
	Message *broker.Message
}

// Waiting returns the first few ready messages of each queue that has any, in the order of their delivery.
// Of a stream it returns the oldest. They are followed from then on, so that their numbers hold.
func (w View) Waiting(most int) map[string][]Waiting {
	lines := map[string][]Waiting{}
	_ = w.change(func(v *vhost) error { // In a vhost that does not exist, nothing waits.
		for name, q := range v.queues {
			for _, env := range q.firstReady(most) {
				if !env.isFollowed() {
					v.engine.follow(env)
				}
				lines[name] = append(lines[name], Waiting{env.meta.number, env.message})
			}
		}
		return nil
	})
	return lines
}

func (q *queue) firstReady(most int) (first []*envelope) {
	if !q.isStream() {
		return q.ready.peek(most)
	}
	for i := range min(most, len(q.log.entries)) {
		first = append(first, &q.log.entries[i].envelope)
	}
	return first
}

// peek returns the messages that pop would. It pops them from a list of copies, so that the order is stated only once.
func (r *readyList) peek(most int) (first []*envelope) {
	if r.length == 0 {
		return nil
	}
	originals := map[uint64]*envelope{}
	copies := *r
	copies.levels = make([]priorityLevel, len(r.levels))
	for i := range r.levels {
		from, to := &r.levels[i], &copies.levels[i]
		// The least n items of a heap are in its first n rows.
		for at := range min(len(from.requeued), 1<<most-1) {
			e := &from.requeued[at]
			originals[e.position] = &e.envelope
			to.requeued = append(to.requeued, *e)
		}
		slices.SortFunc(to.requeued, func(a, b entry) int { return cmp.Compare(a.position, b.position) })
		for _, e := range from.fresh.peek(most) {
			originals[e.position] = &e.envelope
			to.fresh.push(*e)
		}
	}
	for range min(most, r.length) {
		first = append(first, originals[copies.pop().position])
	}
	return first
}
