package broker

import (
	"iter"
	"slices"
)

// Hops yields each exchange that the message visits, every one before those that it leads to.
func (r Route) Hops() iter.Seq[*Hop] {
	return func(yield func(*Hop) bool) { r.From.walk(yield) }
}

func (h *Hop) walk(yield func(*Hop) bool) bool {
	if h == nil {
		return true
	}
	if !yield(h) {
		return false
	}
	for _, next := range h.Onward() {
		if !next.walk(yield) {
			return false
		}
	}
	return true
}

// Onward returns the exchanges that the message goes on to from here.
func (h *Hop) Onward() (next []*Hop) {
	for _, edge := range h.Matched {
		if edge.Next != nil {
			next = append(next, edge.Next)
		}
	}
	if h.Alternate != nil && h.Alternate.Next != nil {
		next = append(next, h.Alternate.Next)
	}
	return next
}

// Bindings returns those that the message follows.
func (r Route) Bindings() (followed []Binding) {
	for hop := range r.Hops() {
		for _, edge := range hop.Matched {
			followed = append(followed, edge.Binding)
		}
	}
	return followed
}

// DependsOnHeaders reports whether a message with the same key and other headers could go another way.
func (r Route) DependsOnHeaders() bool {
	return slices.ContainsFunc(slices.Collect(r.Hops()), func(h *Hop) bool { return h.ReadsHeaders })
}

// DecidedByKey reports whether every message with the same exchange and key is known to reach just these queues.
func (r Route) DecidedByKey() bool { return len(r.Unknown) == 0 && !r.DependsOnHeaders() }

// LeadsNowhere reports whether the message is known to reach no queue.
func (r Route) LeadsNowhere() bool { return len(r.Queues) == 0 && len(r.Unknown) == 0 }
