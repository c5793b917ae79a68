package link

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
)

// Sub is a subscription of this shell. It outlives its end, so that its messages can still be
// expected and its queue named.
type Sub struct {
	adapter.Subscription
	Conn    *Conn
	Waiting inbox.Waitlist
	Active  bool
	// Cancelled is why it ended, if not by the user's wish.
	Cancelled string
	// Tap is true if it only watches what others are sent.
	Tap bool
	// moreBindings are those of a tap, beyond its destination's.
	moreBindings []broker.Binding
	Intake       Intake
	// Received counts its messages.
	Received int

	source guard.Source
	// arrived counts the messages that have come, shown or not.
	arrived int
	// custody is nil unless the shell keeps account of what it acknowledges for the user.
	custody *custody
	spares  spares
	// gathering is empty except within its listener's pump.
	gathering gathering
	returning returning
	narrowing narrowing
	// sparesChecked is true once checkSpares has asked the broker.
	sparesChecked bool
	// owing is true while it is among the hub's owing.
	owing bool
	// renewing is true while its consumer is being replaced, and leaving once it is about to end.
	renewing, leaving bool

	serial int
	// lastTurn is the last message that it was given by destination.
	lastTurn int
	// request is the SUBSCRIBE, for making it again after a lost connection.
	request adapter.Request
	// unsettled maps the number of each unsettled message to its ack id. order lists those numbers in
	// ascending order, and may still hold some that have been settled.
	unsettled map[int]string
	order     []int
	// settledUpTo is a number up to which every message is settled, or has an ACK or NACK in a transaction.
	settledUpTo int
}

// Private reports whether no other connection can use the subscription's queue.
func (s *Sub) Private() bool { return s.Queue.Exclusive }

// Headers returns those of its SUBSCRIBE. The caller must not change them.
func (s *Sub) Headers() frames.Headers { return s.request.Headers }

// Unacked counts the messages that await a verdict, an expectation or an answer.
func (s *Sub) Unacked() int {
	if s.custody != nil {
		return len(s.custody.waiting)
	}
	return len(s.unsettled)
}

// unacknowledged counts the messages that would go back if it ended now.
func (s *Sub) unacknowledged() int {
	if s.custody != nil {
		return s.custody.unacknowledged() + len(s.returning.unshown)
	}
	return len(s.unsettled) + len(s.returning.unshown)
}

// holdsMessages reports whether it leaves a message unacknowledged after showing it.
func (s *Sub) holdsMessages() bool { return s.custody == nil || s.custody.holds }

// Blocked reports whether the prefetch is full.
func (s *Sub) Blocked() bool { return s.Active && s.asConsumer().PrefetchFull() }

// Full reports whether it holds as many messages as it can that nothing has expected or answered, and so gets no more.
func (s *Sub) Full() bool {
	return s.Active && s.custody != nil && len(s.custody.waiting) >= s.custody.window
}

// asConsumer describes the subscription as a broker would.
func (s *Sub) asConsumer() broker.ConsumerInfo {
	return broker.ConsumerInfo{
		Queue:      s.Queue.Name,
		Tag:        adapter.ConsumerTag(s.ID),
		Connection: s.Conn.Name,
		Prefetch:   s.Prefetch,
		Unacked:    broker.Counted(s.Unacked()),
		Active:     true,
		ByHand:     true,
	}
}

// BindAlso gives the subscription's queue more bindings, now and after a lost connection.
func (s *Sub) BindAlso(ctx context.Context, bindings []broker.Binding) error {
	s.moreBindings = bindings
	for _, b := range bindings {
		topology, err := s.Conn.Topology(ctx)
		if err != nil {
			return err
		}
		b.Destination, b.To = s.Queue.Name, broker.KindQueue
		if err := topology.Bind(ctx, b); err != nil {
			return err
		}
		s.Conn.hub.out.Emit(event.Change{Action: "bound", Kind: b.To, Name: b.Destination, Binding: &b})
	}
	return nil
}

// Sub returns the subscription with that id, active or not, or nil.
func (c *Conn) Sub(id string) *Sub { return c.subs[id] }

// Subs returns the connection's active and cancelled subscriptions, oldest first.
func (c *Conn) Subs() []*Sub {
	all := slices.SortedFunc(maps.Values(c.subs), func(a, b *Sub) int { return cmp.Compare(a.serial, b.serial) })
	return slices.DeleteFunc(all, func(s *Sub) bool { return !s.Active && s.Cancelled == "" })
}

// Unsettled is a message that awaits a verdict.
type Unsettled struct {
	Sub *Sub
	N   int
}

func (s *Sub) hold(n int, id string) {
	s.unsettled[n] = id
	s.order = append(s.order, n)
	s.Conn.byAckID[id] = Unsettled{s, n}
}

// covered returns the numbers of the messages that an ACK or NACK of message n is about. Some may be settled already.
func (s *Sub) covered(n int) []int {
	if s.Ack != adapter.AckClient {
		return []int{n}
	}
	end, _ := slices.BinarySearch(s.order, n+1)
	return s.order[:end]
}

// release forgets the messages that an ACK or NACK of message n settles.
func (s *Sub) release(n int, verdict string) event.Settled {
	settled := event.Settled{Connection: s.Conn.Name, Verdict: verdict, First: n, Last: n}
	for _, each := range s.covered(n) {
		if id, open := s.unsettled[each]; open {
			if verdict == "requeued" {
				s.spares.giveBack(id)
			} else {
				s.spares.forget(id)
			}
			delete(s.unsettled, each)
			delete(s.Conn.byAckID, id)
			settled.First = min(settled.First, each)
			settled.Count++
		}
	}
	for len(s.order) > 0 && s.unsettled[s.order[0]] == "" {
		s.order = s.order[1:]
	}
	return settled
}

func (s *Sub) end(cancelled string) {
	for _, id := range s.unsettled {
		delete(s.Conn.byAckID, id)
	}
	s.leaveSpares()
	if k := s.custody; k != nil {
		k.closed = true
		k.waiting = nil
		k.due = nil
	}
	s.Active = false
	s.Cancelled = cancelled
	s.unsettled = nil
	s.order = nil
}

// FindUnsettled returns message n if it awaits a verdict.
func (h *Hub) FindUnsettled(n int) (Unsettled, bool) {
	if m := h.inbox.Get(n); m != nil {
		sub := h.Find(m.Connection).Sub(m.Subscription)
		return Unsettled{sub, n}, sub != nil && sub.unsettled[n] != ""
	}
	for _, c := range h.conns {
		for _, s := range c.subs {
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
		for _, s := range c.subs {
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
		if s.unsettled[n] != "" && !s.Conn.inTransaction[n] {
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
func (u Unsettled) Promised() bool { return u.Sub.Conn.inTransaction[u.N] }
