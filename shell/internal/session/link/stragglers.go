package link

import (
	"context"
	"slices"
	"time"

	"stompsh/frames"
)

// virtualPatience is how long stragglers are waited for where that takes no time.
const virtualPatience = time.Minute

// AwaitStragglers waits until so many messages after number n have come for expectations, and then until they pause.
// Each of the two waits has the limit. It reports no fault, since the next step meets that again.
func (h *Hub) AwaitStragglers(ctx context.Context, n, count int, limit, pause time.Duration) {
	if !h.hasSubscription() {
		return
	}
	patience := limit
	if h.clock.IsVirtual() {
		patience = virtualPatience
	}
	haveCome := func() (bool, error) { return h.inbox.OfferedAfter(n) >= count, nil }
	_, err := h.Wait(ctx, Waiting{For: patience, Until: haveCome})
	for waited := time.Duration(0); err == nil && waited < limit; waited += pause {
		last := h.inbox.Last()
		_, err = h.Wait(ctx, Waiting{For: pause})
		if h.inbox.Last() == last {
			return
		}
	}
}

func (h *Hub) hasSubscription() bool {
	for _, c := range h.conns {
		if len(c.Subs.List()) > 0 {
			return true
		}
	}
	return false
}

// DisownUnacknowledged is for a subscription that is about to end. When the messages that it gives back come again,
// no expectation sees them.
func (s *Sub) DisownUnacknowledged() {
	in := &s.Conn.hub.inbox
	for n := range s.unsettled {
		in.Disown(n)
	}
	if s.custody != nil {
		for n := range s.custody.waiting {
			in.Disown(n)
		}
	}
}

// IsOwn reports whether an ACK of the message would settle only what nobody else could miss:
// copies, and what this shell has sent to a queue of its own making.
func (u Unsettled) IsOwn() bool {
	hub := u.Sub.Conn.hub
	if hub.clock.IsVirtual() {
		return true // There is no other client.
	}
	return !slices.ContainsFunc(u.Covers(frames.Ack), func(covered Unsettled) bool {
		m := hub.inbox.Get(covered.N)
		return m == nil || covered.Sub.shared && (!covered.Sub.source.Made || !hub.authorship.HasSent(m.Frame.Body))
	})
}
