package link

import (
	"slices"
	"strings"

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
		if s.Active && matchesPattern(s.Destination, h.Get("destination")) && (best == nil || s.lastTurn < best.lastTurn) {
			best = s
		}
	}
	if best != nil {
		best.lastTurn = c.hub.Inbox.last
	}
	return best
}

// matchesPattern takes * for one word, and # and > for any number.
func matchesPattern(pattern, destination string) bool {
	prefix := pattern[:strings.LastIndex(pattern, "/")+1]
	name, sameKind := strings.CutPrefix(destination, prefix)
	words := strings.Split(name, ".")
	// matched[n] is true if the pattern so far can take exactly the first n words.
	matched := make([]bool, len(words)+1)
	matched[0] = sameKind
	for wanted := range strings.SplitSeq(pattern[len(prefix):], ".") {
		first := slices.Index(matched, true)
		for n := len(words); n >= 0; n-- {
			if wanted == "#" || wanted == ">" {
				matched[n] = first >= 0 && n >= first
			} else {
				matched[n] = n > 0 && matched[n-1] && (wanted == "*" || wanted == words[n-1])
			}
		}
	}
	return matched[len(words)]
}
