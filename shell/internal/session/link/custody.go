package link

import (
	"cmp"
	"context"
	"math"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file is the one way out of the shell for other clients' messages under ack:auto, on every transport.
// Such a message is acknowledged once it has been shown, recorded, answered or expected. All others stay
// unacknowledged until their subscription ends, and the broker then puts them back in their order.

// A window is how many messages the broker may have sent, and not had acknowledged.
const (
	amqpWindow  = 1000
	stompWindow = 100
	// pacedWindow is what the prompt prints of a flood before it slows down.
	pacedWindow = 100
	// holdingWindow lets an expectation or a filter reach past a backlog that it does not take.
	holdingWindow = 10_000
)

// custody is a subscription's account of the messages that the shell acknowledges for the user.
type custody struct {
	// window is the one in force. It is less than wide while the subscription is being careful.
	window, wide int
	inOrder      bool
	// limit is the most messages to take.
	limit int
	// own is true if nobody else could miss its messages.
	own bool
	// holds is true if printing a message is not enough.
	holds bool
	// filters is true if some of others' messages may be passed over.
	filters bool
	// pace is nil unless messages must come no faster than a person can read them.
	pace *pace

	// waiting holds the ack ids of the messages that nothing has dealt with, by their numbers.
	waiting map[int]string
	// due holds those to acknowledge once the output has been flushed.
	due []string
	// passedOver counts the messages that came beyond the limit, or too late.
	taken, acknowledged, passedOver int
	// mayWiden is true until a careful subscription that has consent to take batches is about to.
	mayWiden bool
	closed   bool
}

// givesBack says which of a subscription's messages will return to their queue.
func (all *Subs) givesBack(r adapter.Request, intake Intake) guard.Share {
	byHand := isByHand(r)
	switch {
	case byHand && intake.OneCommand:
		return guard.Some // Nothing on the command line acknowledges.
	case byHand && intake.Wanted == nil:
		return guard.Chosen
	case intake.Wanted != nil || all.needsMoreThanPrinting(intake):
		return guard.Some
	}
	return guard.None
}

func (all *Subs) needsMoreThanPrinting(intake Intake) bool {
	return intake.Answer != nil || all.conn.hub.options.Unseen && intake.Record == nil
}

// givesBack reports whether some messages may stay unacknowledged while later ones are acknowledged.
func (k *custody) givesBack() bool { return k.holds || k.filters }

// isShared reports whether anyone else could miss a subscription's messages.
func (all *Subs) isShared(r adapter.Request, source guard.Source) bool {
	d := all.conn.Dialect()
	if d.Browses && r.Headers.Get("browser") == "true" || d.Nack == dialect.Ignores {
		return false
	}
	return !source.Copies || source.Unjudged && namesSharedQueue(r)
}

func isByHand(subscribe adapter.Request) bool {
	return adapter.AckMode(cmp.Or(subscribe.Headers.Get("ack"), "auto")) != adapter.AckAuto
}

// newCustody returns nil for a subscription whose messages the user acknowledges, or that needs no account.
func (all *Subs) newCustody(ctx context.Context, r adapter.Request, intake Intake, source guard.Source) *custody {
	c := all.conn
	// An engine that the run has to itself needs no account, unless some messages are to stay in their queue.
	own := !all.isShared(r, source) || source.Unjudged && intake.Wanted == nil && intake.Count == 0
	// The gateway keeps a window and a limit by itself. A STOMP server sends all that it has.
	needsWindow := c.stomp != nil && (r.Limit > 0 || !source.Copies || source.Type == broker.Stream)
	if isByHand(r) || own && !needsWindow {
		return nil
	}
	k := &custody{own: own, limit: cmp.Or(r.Limit, math.MaxInt), waiting: map[int]string{}}
	k.holds = !own && !source.Unjudged && all.needsMoreThanPrinting(intake)
	k.filters = !own && intake.Wanted != nil
	if !own && !source.Unjudged && !k.holds && c.hub.options.Paced && intake.Record == nil {
		k.pace = &pace{}
	}
	switch {
	case k.givesBack():
		k.wide = holdingWindow
	case k.pace != nil:
		k.wide = pacedWindow
	case c.stomp != nil:
		k.wide = stompWindow
	default:
		k.wide = amqpWindow
	}
	// With RabbitMQ's plugin an ACK for many covers other subscriptions too. A command line has no others.
	k.inOrder = !k.givesBack() && (c.Dialect().Name != dialect.RabbitMQ.Name || intake.OneCommand)
	k.window = min(k.wide, k.limit)
	// Any message of such a queue may be on its last delivery. They are taken one at a time, so that no more than one is not yet safe.
	if source.CountsDeliveries() && !k.givesBack() && (c.stomp == nil || c.stomp.CanStop()) {
		k.window = 1
		// A single active consumer keeps its window, since a new consumer would wait behind the others.
		k.mayWiden = guard.Allows(ctx, guard.Redelivery) && !source.SingleActive
	}
	return k
}

// terms returns the SUBSCRIBE for the transport.
func (k *custody) terms(r adapter.Request) adapter.Request {
	if k != nil {
		r.Limit = 0
		r.Window = k.window
		r.InOrder = k.inOrder
	}
	return r
}

// unacknowledged counts the messages that would go back if the subscription ended now.
func (k *custody) unacknowledged() int { return len(k.waiting) + len(k.due) + k.passedOver }

// payable counts the acknowledgements that may go now. The last window before the limit stays full until the end,
// so that the broker sends nothing beyond it.
func (k *custody) payable() int { return min(len(k.due), max(0, k.limit-k.window-k.acknowledged)) }

// hasRoomForMessage reports whether a message that has come is to be taken.
func (s *Sub) hasRoomForMessage() bool {
	k := s.custody
	if k == nil || !k.closed && k.taken < k.limit {
		return true
	}
	if k.passedOver == 0 && !k.own {
		s.Conn.hub.note("more messages were on their way when %s ended; they are not acknowledged, and return to their queue", s.ID)
	}
	k.passedOver++
	return false
}

// take enters a message that has been handed to the output, or a copy that a filter has dropped.
func (s *Sub) take(d delivery) {
	k, hub := s.custody, s.Conn.hub
	k.taken++
	// What a test has sent to a queue of its own making is nobody else's.
	if k.holds && (s.Intake.Answer != nil || !s.source.Made || !hub.authorship.HasSent(d.Frame.Body)) {
		k.waiting[d.N] = d.id
		return
	}
	k.due = append(k.due, d.id)
	hub.custodian.owe(s)
	// Messages that have come back are at the head of their queue, so a first delivery shows that none is left.
	if k.mayWiden && d.wear <= guard.Untried && k.window < min(k.wide, k.limit-k.taken) {
		k.mayWiden = false
		hub.reactions = append(hub.reactions, func(ctx context.Context) { s.widen(ctx, k) })
	}
}

// acknowledge acknowledges the first of the messages that are due.
func (s *Sub) acknowledge(count int) {
	k, c := s.custody, s.Conn
	isLast := s.leaving && s.hasHadEnough()
	if !isLast || c.stomp == nil || !c.stomp.AcknowledgeLast(s.ID, k.due[:count]) {
		c.session.Acknowledge(s.ID, k.due[:count])
	}
	s.rescuer.spares.forget(k.due[:count]...)
	k.due = k.due[count:]
	k.acknowledged += count
	s.trackSettled("acknowledged", count)
}

// widen gives a careful subscription its whole window. A broker changes that only for a new consumer.
func (s *Sub) widen(ctx context.Context, k *custody) {
	c := s.Conn
	if !s.Active || s.custody != k || s.leaving || s.Muted || c.hub.flush() != nil {
		return
	}
	s.stop(ctx)
	if !s.Active {
		return
	}
	k.window = min(k.wide, k.limit-k.taken)
	if k.window == 0 || len(k.due) > 0 {
		return // It is about to end.
	}
	again := k.terms(s.request)
	again.Headers = slices.DeleteFunc(slices.Clone(again.Headers), func(h frames.Header) bool { return h.Name == "receipt" })
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	s.renewing = true
	err := c.session.Handle(ctx, s.unsubscribeRequest())
	if err == nil {
		err = c.session.Handle(ctx, again)
	}
	s.renewing = false
	if err != nil {
		s.giveUp(err.Error())
	}
}
