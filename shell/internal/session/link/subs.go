package link

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"stompsh/frames"
)

// Subs are a connection's subscriptions.
type Subs struct {
	conn *Conn
	byID map[string]*Sub
	// lastSerial orders them, and lastID holds the last number that each kind of id was given.
	lastSerial int
	lastID     map[string]int

	// The rest lasts as long as one session.
	byAckID map[string]Unsettled
	// hasSetWindow is true once the shell has set a prefetch of its own, and usersPrefetch is the last that the user has set.
	hasSetWindow  bool
	usersPrefetch string
}

// beginSession forgets what held only for the last one.
func (all *Subs) beginSession() {
	all.byAckID = map[string]Unsettled{}
	all.hasSetWindow = false
	all.usersPrefetch = ""
}

// Find returns the subscription with that id, active or not, or nil.
func (all *Subs) Find(id string) *Sub { return all.byID[id] }

// List returns the connection's active and cancelled subscriptions, oldest first.
func (all *Subs) List() []*Sub {
	sorted := slices.SortedFunc(maps.Values(all.byID), func(a, b *Sub) int { return cmp.Compare(a.serial, b.serial) })
	return slices.DeleteFunc(sorted, func(s *Sub) bool { return !s.Active && s.Cancelled == "" })
}

// FreeID returns a subscription id that the connection has not used: kind-1, kind-2 and so on.
func (all *Subs) FreeID(kind string) string {
	for {
		all.lastID[kind]++
		if id := fmt.Sprint(kind, "-", all.lastID[kind]); all.byID[id] == nil {
			return id
		}
	}
}

// owner returns the subscription that a MESSAGE belongs to, or nil. Only where a STOMP 1.0 broker
// leaves the subscription header out does it go by the destination.
func (all *Subs) owner(h frames.Headers) *Sub {
	c := all.conn
	if id, named := h.Lookup("subscription"); named {
		return all.byID[id]
	}
	// Overlapping subscriptions each get a copy, so it goes to the one that has waited longest.
	var best *Sub
	for _, s := range all.List() {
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
