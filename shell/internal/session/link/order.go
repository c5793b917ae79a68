package link

import (
	"context"
	"math"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/text/wording"
)

// This file keeps the order of what a subscription gives back to a quorum queue. Such a queue serves returned messages
// first, in the order of their return. So all that are to return must do so together, as those of one consumer.

func (s *Sub) servesReturnsFirst() bool { return servesReturnsFirst(s.Conn.Target, s.source) }

// hasOrderToKeep reports whether messages are about to go back to such a queue.
func (s *Sub) hasOrderToKeep() bool {
	if !s.Active || !s.servesReturnsFirst() {
		return false
	}
	goingBack := s.unacknowledged()
	if s.custody != nil && s.Conn.hub.flush() == nil {
		goingBack -= len(s.custody.due)
	}
	return goingBack > len(s.rescuer.endangered())
}

// longWait is how many earlier returns take about a second, after which the user is told what the wait is for.
const longWait = 100

// takeEarlierReturns takes the returned messages that are still in the queue, and would otherwise stay ahead of those held.
// The window changes only while it is full, when nothing can be on its way.
func (w *window) takeEarlierReturns(ctx context.Context) {
	s := w.sub
	for w.moreMayFollow && w.isFull() && s.hasOrderToKeep() {
		if !w.takeMore(ctx) {
			break
		}
		if len(w.unshown) == longWait && s.source.CountsDeliveries() {
			s.Conn.hub.note("%s holds many messages that have come back; ending %s takes them one at a time, to keep their order", s.source.Queue, s.ID)
		}
	}
	if len(w.unshown) > 0 && s.source.CountsDeliveries() {
		s.Conn.hub.note("to keep the order of %s, %s behind those of %s had to be taken too, and will spend a delivery",
			s.source.Queue, wording.Count(len(w.unshown), "message"), s.ID)
	}
}

// takeMore widens a full window by one batch, waits for that, and reports whether it could.
func (w *window) takeMore(ctx context.Context) bool {
	s := w.sub
	c := s.Conn
	settled := s.settled()
	if !s.stop(ctx) || !s.Active {
		return false
	}
	awaitSettlements(s.settled() - settled) // The queue counts those that it has not applied against the new window.
	batch := 1                              // A kill can then lose no more than one that is on its last delivery.
	if !s.source.CountsDeliveries() {
		const growth = 8 // The last batch reaches fresh messages, which it marks as redelivered. So batches grow slowly.
		batch = max(1, len(w.unshown)/growth)
	}
	size := s.unacknowledged() + batch
	if size > math.MaxUint16 { // No prefetch is larger.
		return false
	}
	w.showNoMore()
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	if !c.session.Resume(ctx, s.ID, size) {
		return false
	}
	w.size = size
	w.awaitBatch(ctx)
	return true
}

// mustNotCancel reports whether a cancel could cross a delivery. RabbitMQ would turn that back at once, ahead of those held.
// Nor may the next single active consumer start before they are back.
// A rescue needs the cancel all the same, or its copies would be delivered to this very consumer.
func (s *Sub) mustNotCancel() bool {
	return s.hasOrderToKeep() && (!s.window.isFull() || s.source.SingleActive) && len(s.rescuer.endangered()) == 0
}

// abandon acknowledges what is due, and has the consumer end with its channel. What is on its way then goes back behind the rest.
func (s *Sub) abandon(ctx context.Context) {
	c := s.Conn
	s.window.showNoMore()
	if s.custody != nil && c.hub.flush() == nil {
		s.acknowledge(len(s.custody.due))
	}
	awaitSettlements(s.settled())
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	c.session.Abandon(ctx, s.ID)
	_ = c.hub.Pump(ctx) // The hub keeps its fault.
}

// settled counts the messages that the subscription has had, and no longer holds.
func (s *Sub) settled() int { return s.arrived - s.unacknowledged() }

// awaitSettlements gives a quorum queue the time to catch up with a long run of ACKs.
func awaitSettlements(count int) {
	if count > stompclient.ShortRun {
		time.Sleep(stompclient.CatchUp)
	}
}

// servesReturnsFirst reports whether a source is a real quorum queue, with others' messages.
func servesReturnsFirst(t *target.Target, source guard.Source) bool {
	return source.Type == broker.Quorum && !source.Copies && !source.Made && t.Can(target.Live)
}
