package link

import (
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/output/event"
)

// Unsettled is a message that awaits a verdict.
type Unsettled struct {
	Sub *Sub
	N   int
}

func (s *Sub) hold(n int, id string) {
	s.unsettled[n] = id
	s.order = append(s.order, n)
	s.Conn.Subs.byAckID[id] = Unsettled{s, n}
}

// isCumulative reports whether an ACK, or a NACK, also settles the messages before its own.
func (s *Sub) isCumulative(verb frames.Command) bool {
	return s.Ack == adapter.AckClient && (verb == frames.Ack || !s.Conn.Dialect().NacksOne)
}

// covered returns the numbers of the messages that an ACK or NACK of message n is about. Some may be settled already.
func (s *Sub) covered(verb frames.Command, n int) []int {
	if !s.isCumulative(verb) {
		return []int{n}
	}
	return s.upTo(n)
}

func (s *Sub) upTo(n int) []int {
	end, _ := slices.BinarySearch(s.order, n+1)
	return s.order[:end]
}

// Covers returns, in their order, the unsettled messages that an ACK or NACK of u settles. u is the last of them, unless it is settled already.
func (u Unsettled) Covers(verb frames.Command) (covered []Unsettled) {
	if u.Sub.coversOthers() {
		for _, s := range u.Sub.Conn.Subs.byID {
			covered = append(covered, s.unsettledAmong(s.upTo(u.N))...)
		}
		slices.SortFunc(covered, byNumber)
		return covered
	}
	return u.Sub.unsettledAmong(u.Sub.covered(verb, u.N))
}

func (s *Sub) unsettledAmong(numbers []int) (open []Unsettled) {
	for _, n := range numbers {
		if s.unsettled[n] != "" {
			open = append(open, Unsettled{s, n})
		}
	}
	return open
}

// AllUnsettled returns the messages of these connections that await a verdict, in their order of arrival.
func AllUnsettled(conns ...*Conn) (all []Unsettled) {
	for _, c := range conns {
		for _, s := range c.Subs.byID {
			all = append(all, s.unsettledAmong(s.order)...)
		}
	}
	slices.SortFunc(all, byNumber)
	return all
}

func byNumber(a, b Unsettled) int { return a.N - b.N }

// release forgets messages that have been settled.
func (s *Sub) release(messages batch, verdict string) event.Settled {
	settled := event.Settled{Connection: s.Conn.Name, Verdict: verdict, First: messages[0].N, Last: messages.last().N, Count: len(messages)}
	for _, u := range messages {
		id := s.unsettled[u.N]
		if verdict == "requeued" {
			s.rescuer.spares.giveBack(id)
		} else {
			s.rescuer.spares.forget(id)
		}
		delete(s.unsettled, u.N)
		delete(s.aside.shownLate, u.N)
		delete(s.Conn.Subs.byAckID, id)
	}
	for len(s.order) > 0 && s.unsettled[s.order[0]] == "" {
		s.order = s.order[1:]
	}
	return settled
}

// FindUnsettled returns message n if it awaits a verdict.
func (h *Hub) FindUnsettled(n int) (Unsettled, bool) {
	if m := h.inbox.Get(n); m != nil {
		sub := h.Find(m.Connection).Subs.Find(m.Subscription)
		return Unsettled{sub, n}, sub != nil && sub.unsettled[n] != ""
	}
	for _, c := range h.conns {
		for _, s := range c.Subs.byID {
			if s.unsettled[n] != "" {
				return Unsettled{s, n}, true
			}
		}
	}
	return Unsettled{}, false
}

// OldestUnsettled returns the oldest message of these connections that is unsettled, and has no ACK
// or NACK waiting in a transaction.
func OldestUnsettled(conns ...*Conn) (oldest Unsettled, found bool) {
	for _, c := range conns {
		for _, s := range c.Subs.byID {
			n, has := s.oldestUnsettled()
			if has && (!found || n < oldest.N) {
				oldest = Unsettled{s, n}
				found = true
			}
		}
	}
	return oldest, found
}

// oldestUnsettled remembers how far it has searched, so that settling many messages takes linear time.
func (s *Sub) oldestUnsettled() (n int, found bool) {
	start, _ := slices.BinarySearch(s.order, s.settledUpTo+1)
	for _, n := range s.order[start:] {
		if s.unsettled[n] != "" && !s.Conn.transactions.settling[n] {
			return n, true
		}
		s.settledUpTo = n
	}
	return 0, false
}

// Frame returns the ACK or NACK for the message, with the headers that its connection's version needs.
func (u Unsettled) Frame(command frames.Command) frames.Frame {
	return stompclient.AckFrame(command, u.Sub.Conn.version, u.Sub.ID, u.Sub.unsettled[u.N])
}

// Promised reports whether the message's verdict already waits in a transaction.
func (u Unsettled) Promised() bool { return u.Sub.Conn.transactions.settling[u.N] }
