package link

import (
	"stompsh/frames"
)

// owner returns the subscription that a MESSAGE belongs to, or nil. Only where a STOMP 1.0 broker
// leaves the subscription header out does it go by the destination.
func (c *Conn) owner(h frames.Headers) *Sub {
	if id, named := h.Lookup("subscription"); named {
		return c.subs[id]
	}
	// Overlapping subscriptions each get a copy, so it goes to the one that has waited longest.
	var best *Sub
	for _, s := range c.Subs() {
		matches := s.Active && c.Dialect().Matches(s.Destination, h.Get("destination"))
		if matches && (best == nil || s.lastTurn < best.lastTurn) {
			best = s
		}
	}
	if best != nil {
		best.lastTurn = c.hub.inbox.Last() + 1
	}
	return best
}
