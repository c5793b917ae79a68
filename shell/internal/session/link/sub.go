package link

import (
	"context"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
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
	// Muted is true while its messages are not printed.
	Muted     bool
	unprinted Unprinted

	source guard.Source
	// shared is true if someone else could miss its messages.
	shared bool
	// shown counts the messages that its intake has let through since its SUBSCRIBE.
	shown int
	aside aside
	// arrived counts the messages that have come, shown or not.
	arrived int
	// custody is nil unless the shell keeps account of what it acknowledges for the user.
	custody *custody
	rescuer rescuer
	window  window
	// gathering is empty except within its listener's pump.
	gathering gathering
	// owing is true while it is among the custodian's owing.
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

// Unacked counts the messages that await a verdict, an expectation or an answer, and those that it has set aside.
func (s *Sub) Unacked() int {
	if s.custody != nil {
		return len(s.custody.waiting) + s.aside.count()
	}
	return len(s.unsettled) + s.aside.count()
}

// unacknowledged counts the messages that would go back if it ended now.
func (s *Sub) unacknowledged() int {
	unshown := s.aside.count() + len(s.window.unshown)
	if s.custody != nil {
		return s.custody.unacknowledged() + unshown
	}
	return len(s.unsettled) + unshown
}

// holdsMessages reports whether it may leave a message unacknowledged though the output works.
func (s *Sub) holdsMessages() bool {
	return s.custody == nil || s.custody.givesBack() || s.Muted && s.dependsOnShowing()
}

// HasUnshown reports whether messages have come that it has yet to show, and that no expectation can see until then.
func (s *Sub) HasUnshown() bool { return len(s.aside.postponed) > 0 }

// Blocked reports whether the prefetch is full.
func (s *Sub) Blocked() bool { return s.Active && s.asConsumer().PrefetchFull() }

// Full reports whether it holds as many messages as it can that nothing has expected or answered, and so gets no more.
func (s *Sub) Full() bool {
	return s.Active && s.custody != nil && len(s.custody.waiting)+len(s.aside.passed) >= s.custody.window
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

func (s *Sub) end(cancelled string) {
	for _, id := range s.unsettled {
		delete(s.Conn.Subs.byAckID, id)
	}
	s.rescuer.leaveSpares()
	if k := s.custody; k != nil {
		k.closed = true
		k.waiting = nil
		k.due = nil
	}
	s.Active = false
	s.Cancelled = cancelled
	s.aside = aside{}
	s.unsettled = nil
	s.order = nil
}
