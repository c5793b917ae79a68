package graph

import (
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

// deadLettersOf says where a queue sends its dead letters, or returns nil. It gives their route if their key decides
// that, unless it takes every binding, since the link to the exchange already says as much.
func deadLettersOf(v *snapshot.Vhost, q broker.QueueInfo) *event.DeadLetters {
	if q.Limits == nil || q.Limits.DeadLetterExchange == nil {
		return nil
	}
	d := &event.DeadLetters{Exchange: *q.Limits.DeadLetterExchange, Key: q.Limits.DeadLetterKey}
	if to, direct := d.Queue(); direct {
		// In a partial snapshot, a queue that is not seen is not known to be missing.
		d.NoQueue = v.Queue(to) == nil && !v.Partial
		return d
	}
	if route, known := v.DeadLetterRoute(q); known && leavesAWayOut(route) {
		d.Route = &event.DeadLetterRoute{
			Queues:   append([]string{}, route.Queues...),
			Bindings: append([]broker.Binding{}, route.Bindings()...),
			Partial:  v.Partial,
		}
	}
	return d
}

// leavesAWayOut reports whether some binding or alternate exchange on a route is not taken.
func leavesAWayOut(route broker.Route) bool {
	for hop := range route.Hops() {
		if hop.MoreMissed > 0 || hop.Alternate != nil && len(hop.Matched) > 0 {
			return true
		}
	}
	return false
}
