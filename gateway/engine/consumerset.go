package engine

import (
	"cmp"
	"container/list"
	"slices"
)

// consumerSet chooses among a queue's consumers as RabbitMQ does: the highest priority first, and
// round-robin within a priority. A consumer that is found to have no credit leaves the rotation,
// and later rejoins it behind the others of its priority.
type consumerSet struct {
	all       map[uint64]*consumer
	rotation  list.List
	exclusive bool
	// singleActive is x-single-active-consumer: only active may be in the rotation.
	singleActive bool
	// preemptive lets a consumer of higher priority replace active, once active has no unacked messages.
	preemptive bool
	active     *consumer
	// succession holds all consumers if singleActive, in the order that they would become active.
	succession []*consumer
	// handingOver is true while active is about to be replaced. It gets no more messages.
	handingOver bool
}

func (s *consumerSet) isActive(c *consumer) bool {
	return !s.singleActive || c == s.active && !s.handingOver
}

func (s *consumerSet) add(c *consumer) {
	if s.all == nil {
		s.all = map[uint64]*consumer{}
	}
	s.all[c.serial] = c
	s.exclusive = c.Exclusive
	if s.singleActive {
		at, _ := slices.BinarySearchFunc(s.succession, c, bySuccession)
		s.succession = slices.Insert(s.succession, at, c)
	}
	switch {
	case !s.singleActive:
		s.join(c)
	case s.active == nil:
		s.activate(c)
	case s.preemptive && c.priority > s.active.priority:
		s.handingOver = true
		s.leave(s.active)
		if s.active.unacked == 0 {
			s.finishHandover()
		}
	}
}

func (s *consumerSet) remove(c *consumer) {
	delete(s.all, c.serial)
	at, found := slices.BinarySearchFunc(s.succession, c, bySuccession)
	switch {
	case found && at == 0: // The usual case needs no copying.
		s.succession[0] = nil
		s.succession = s.succession[1:]
	case found:
		s.succession = slices.Delete(s.succession, at, at+1)
	}
	s.leave(c)
	s.exclusive = false
	if c == s.active {
		s.handingOver = true
		s.finishHandover()
	}
}

// finishHandover activates the successor, if a handover is under way.
func (s *consumerSet) finishHandover() {
	if !s.handingOver {
		return
	}
	s.activate(s.successor())
}

// successor returns the oldest consumer of the highest priority, or nil. Among a quorum queue's links, more credit goes before age.
func (s *consumerSet) successor() *consumer {
	if len(s.succession) == 0 {
		return nil
	}
	best := s.succession[0]
	for _, c := range s.succession[1:] {
		if !s.preemptive || best.link == nil || c.priority < best.priority {
			break
		}
		if c.link != nil && c.link.Left > best.link.Left {
			best = c
		}
	}
	return best
}

func bySuccession(a, b *consumer) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.serial, b.serial))
}

func (s *consumerSet) activate(c *consumer) {
	s.active = c
	s.handingOver = false
	if c != nil {
		s.join(c)
	}
}

// lastAtLeast returns the last element of the rotation whose priority is not below c's, or nil.
func (s *consumerSet) lastAtLeast(c *consumer) *list.Element {
	noneOrLower := func(e *list.Element) bool { return e == nil || e.Value.(*consumer).priority < c.priority }
	// The two usual cases with many priorities need no search: c is the highest, or the last of its own.
	if noneOrLower(s.rotation.Front()) {
		return nil
	}
	if c.element != nil && noneOrLower(c.element.Next()) {
		return c.element
	}
	element := s.rotation.Back()
	for noneOrLower(element) { // The front is not lower, so this stops there at the latest.
		element = element.Prev()
	}
	return element
}

func (s *consumerSet) join(c *consumer) {
	if after := s.lastAtLeast(c); after != nil {
		c.element = s.rotation.InsertAfter(c, after)
	} else {
		c.element = s.rotation.PushFront(c)
	}
}

func (s *consumerSet) leave(c *consumer) {
	if c.element != nil {
		s.rotation.Remove(c.element)
		c.element = nil
	}
}

// next returns the consumer whose turn it is, or nil if none has credit.
func (s *consumerSet) next() *consumer {
	for s.rotation.Len() > 0 {
		c := s.rotation.Front().Value.(*consumer)
		if c.hasCredit() {
			s.rotation.MoveAfter(c.element, s.lastAtLeast(c))
			return c
		}
		s.leave(c)
	}
	return nil
}
