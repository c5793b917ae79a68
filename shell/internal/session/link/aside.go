package link

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/text/wording"
)

// This file has the messages that a subscription holds without having shown them. None of them is acknowledged.

// delivery is a message that has come, and has no number yet.
type delivery struct {
	*inbox.Message
	id   string
	wear guard.Wear
	place
}

// place says when a message came.
type place struct {
	// serial counts the subscription's messages, and after is the number of the shell's latest at that time.
	serial, after int
}

// aside holds a subscription's unshown messages.
type aside struct {
	// passed holds, by their ack ids, those that will never be shown. They go back when the subscription ends.
	passed map[string]place
	// postponed are to be shown later, in this order.
	postponed []delivery
	// overflowed is true once more have come than can be postponed. All that follow are passed over, so that none overtakes them.
	overflowed bool
	// shownLate holds the places of those that were postponed and may still be unsettled, by their numbers.
	shownLate map[int]place
	toldFull  bool
	// returnsByNack is true while a subscription ends whose server would keep them until the connection closes.
	returnsByNack bool
}

func (a *aside) count() int { return len(a.passed) + len(a.postponed) }

// places returns where each of the messages stands, by its ack id.
func (a *aside) places() map[string]place {
	all := map[string]place{}
	maps.Copy(all, a.passed)
	for _, d := range a.postponed {
		all[d.id] = d.place
	}
	return all
}

// strike forgets messages that have left the subscription.
func (a *aside) strike(gone map[string]bool) {
	maps.DeleteFunc(a.passed, func(id string, _ place) bool { return gone[id] })
	a.postponed = slices.DeleteFunc(a.postponed, func(d delivery) bool { return gone[d.id] })
}

// passOver leaves a message unshown for good. Only the shell's own copy is dropped.
func (s *Sub) passOver(d delivery) {
	k, a := s.custody, &s.aside
	switch {
	case k != nil && k.own:
		s.take(d)
		return
	case k == nil && s.Ack == adapter.AckAuto, !s.Active:
		return
	case k == nil && !s.shared && s.source.Copies && !s.hasHadEnough() && !a.overflowed:
		s.dropCopy(d.id)
		return
	}
	if a.passed == nil {
		a.passed = map[string]place{}
	}
	a.passed[d.id] = d.place
	if size := s.window.asked(); size > 0 && len(a.passed) >= size && !a.toldFull && !s.hasHadEnough() {
		a.toldFull = true
		s.warn("%s has passed over %s, which is all that it can hold, so it gets no more; they go back when it ends",
			s.ID, wording.Count(len(a.passed), "message"))
	}
}

// dropCopy acknowledges a copy that the user will never see, so that it does not fill the prefetch.
func (s *Sub) dropCopy(id string) {
	c, serial := s.Conn, s.serial
	c.listener.post(func(context.Context) { // The transport is in the middle of a delivery.
		if s.Active && s.serial == serial {
			c.session.Acknowledge(s.ID, []string{id})
		}
	})
}

// mustPostpone reports whether a message cannot be shown now.
func (s *Sub) mustPostpone() bool {
	k := s.custody
	// A filter has a wide window, so the broker does not hold a flood back for it.
	isFlood := k != nil && k.pace != nil && k.filters && len(k.due) >= pacedWindow
	return isFlood || s.Muted && s.dependsOnShowing()
}

// postpone keeps a message until it can be shown.
func (s *Sub) postpone(d delivery) {
	a := &s.aside
	if len(a.postponed) >= holdingWindow && !a.overflowed {
		a.overflowed = true
		s.warn("%s holds %d messages for unmute, and will show none beyond those; the others go back when it ends", s.ID, len(a.postponed))
	}
	if a.overflowed || !s.Active {
		s.passOver(d)
		return
	}
	d.Frame.Headers = slices.Clone(d.Frame.Headers) // The transport reuses the originals.
	a.postponed = append(a.postponed, d)
}

// showPostponed shows as many of the postponed messages as it now can.
func (s *Sub) showPostponed() {
	a := &s.aside
	for len(a.postponed) > 0 && s.Active && !s.leaving && !s.mustPostpone() {
		d := a.postponed[0]
		a.postponed[0] = delivery{}
		a.postponed = a.postponed[1:]
		s.present(d)
		if d.N > 0 && s.Ack != adapter.AckAuto {
			if a.shownLate == nil {
				a.shownLate = map[int]place{}
			}
			a.shownLate[d.N] = d.place
		}
	}
}

// canReturnByNack reports whether NACK frames can give the unshown messages back. RabbitMQ's plugin would otherwise
// keep them from everyone until the connection closes. A quorum queue's may not go ahead of others that are held.
func (s *Sub) canReturnByNack() bool {
	setsAside := s.Intake.Wanted != nil || s.Intake.Count > 0 || s.Muted || s.aside.count() > 0
	holdsOthers := s.Unacked() > s.aside.count()
	stomp := s.Conn.stomp
	return s.shared && setsAside && stomp != nil && stomp.CanStop() && (!holdsOthers || !s.servesReturnsFirst())
}

// returnByNack gives the unshown messages of a stopped subscription back, in their order.
func (s *Sub) returnByNack(ctx context.Context) (count int) {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	c := s.Conn
	places := s.aside.places()
	maps.Copy(places, s.window.unshown)
	ids := slices.SortedFunc(maps.Keys(places), func(a, b string) int { return cmp.Compare(places[a].serial, places[b].serial) })
	if !c.stomp.GiveBack(ctx, s.ID, ids) {
		return 0
	}
	s.aside = aside{}
	clear(s.window.unshown)
	return len(ids)
}
