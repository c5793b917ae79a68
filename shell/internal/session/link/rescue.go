package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/wording"
)

// This file keeps a message on its last delivery from being lost by going back. It is on disk from its arrival.
// If it is still unacknowledged when its subscription ends, it is published to its queue again.

// rescuer looks after one subscription's messages that have no delivery left.
type rescuer struct {
	sub    *Sub
	spares spares
	// hasChecked is true once checkSpares has asked the broker.
	hasChecked bool
}

// protect keeps a spare copy of a message that has just come, if it needs one.
func (r *rescuer) protect(id string, f frames.Frame, source *broker.Message) guard.Wear {
	s := r.sub
	wear, returns := s.source.WearOf(f.Headers)
	s.source.AllowsReturn = s.source.AllowsReturn || returns > 0
	if wear != guard.Fresh && wear != guard.Worn && s.Active {
		f.Headers = slices.Clone(f.Headers) // The transport reuses the originals.
		r.spares.keep(&spare{record: s.recordOf(f, source), headers: f.Headers, id: id, wear: wear, returns: returns}, s.holdsMessages())
		s.Conn.hub.custodian.owe(s)
	}
	return wear
}

// checkSpares finds out the type of a queue if that is not known, and drops the spare copies if it needs none.
// It does so once, when one of their messages is about to go back.
func (r *rescuer) checkSpares(ctx context.Context) {
	s := r.sub
	if !r.spares.any() || s.source.Type != "" || r.hasChecked {
		return
	}
	r.hasChecked = true
	s.source.Type, _ = s.Conn.Queues.TypeOf(ctx, s.source.Queue) // It then stays unknown.
	if s.source.Type == broker.Classic {
		r.spares.discard() // A dead letter brings its count along from the queue that it died in.
	}
}

// rescue publishes the messages that are on their last delivery again, and acknowledges each once its copy is confirmed.
// stopped says that the subscription gets no more messages, and that each can be acknowledged by itself.
func (r *rescuer) rescue(ctx context.Context, stopped bool) {
	s := r.sub
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	r.checkSpares(ctx)
	r.spares.sync()
	endangered := r.endangered()
	// If the deliveries go on, the copies come to this very subscription, and spend a delivery. Those with none to spend stay in the file.
	if len(endangered) == 0 || !stopped && s.source.AllowsNoReturn() {
		return
	}
	copied, err := r.publishAgain(ctx, endangered)
	if err != nil {
		s.Conn.hub.note("not every message of %s that is on its last delivery could be published again: %v", s.source.Queue, err)
	}
	if len(copied) == 0 {
		return
	}
	// Otherwise an ACK would cover earlier messages too. The queue then discards the originals itself.
	if coversEarlier := s.Ack == adapter.AckClient || s.custody != nil && s.custody.inOrder; stopped || !coversEarlier {
		s.Conn.session.Acknowledge(s.ID, copied)
	}
	r.spares.forget(copied...)
	r.strike(copied)
	r.sub.warn("%s had no delivery left, and would have been discarded on going back. Copies are now at the back of %s%s",
		wording.Count(len(copied), "message"), s.source.Queue,
		wording.If(s.Conn.stomp != nil, ". Since they went over STOMP, their headers are now text, and include a receipt"))
}

// endangered returns the messages that need a rescue.
// Those that might survive go back in their order, unless there is no file to fall back on.
func (r *rescuer) endangered() []*spare {
	return inOrder(slices.DeleteFunc(slices.Collect(maps.Values(r.spares.held)), func(p *spare) bool {
		return p.wear != guard.Last && r.spares.failure == nil
	}))
}

// strike takes messages that have been rescued off the subscription's books.
func (r *rescuer) strike(ids []string) {
	s := r.sub
	gone := map[string]bool{}
	for _, id := range ids {
		gone[id] = true
		delete(s.Conn.Subs.byAckID, id)
		delete(s.window.unshown, id)
	}
	s.aside.strike(gone)
	isGone := func(_ int, id string) bool { return gone[id] }
	maps.DeleteFunc(s.unsettled, isGone)
	if k := s.custody; k != nil {
		maps.DeleteFunc(k.waiting, isGone)
		k.due = slices.DeleteFunc(k.due, func(id string) bool { return gone[id] })
	}
}

// publishAgain returns the ack ids of the messages whose copies the queue has confirmed.
func (r *rescuer) publishAgain(ctx context.Context, spares []*spare) (copied []string, failure error) {
	s := r.sub
	if !r.hasRoomInQueue(ctx, len(spares)) {
		return nil, errors.New("that could push others out of the queue")
	}
	if s.Conn.stomp != nil {
		return r.sendAgain(ctx, spares)
	}
	outcomes := make([]chan broker.Outcome, len(spares))
	for i, p := range spares {
		m := guard.RescueCopy(*p.record.Message, s.source.Queue)
		outcomes[i] = make(chan broker.Outcome, 1)
		s.Conn.amqp.Publish(ctx, m, func(o broker.Outcome) { outcomes[i] <- o })
	}
	for i, p := range spares {
		select {
		case <-ctx.Done():
			return copied, context.Cause(ctx)
		case o := <-outcomes[i]:
			switch {
			case o.Err != nil:
				failure = o.Err
			case !o.Routed:
				failure = errors.New("the queue is gone")
			default:
				copied = append(copied, p.id)
			}
		}
	}
	return copied, failure
}

// hasRoomInQueue is false if the queue is seen to drop its oldest messages, and may be too full for more.
func (r *rescuer) hasRoomInQueue(ctx context.Context, more int) bool {
	s := r.sub
	limits := s.source.Limits
	if limits == nil || limits.Overflow != broker.DropHead || limits.MaxLength == broker.NoLimit && limits.MaxBytes == broker.NoLimit {
		return true
	}
	if limits.MaxBytes != broker.NoLimit || s.Conn.amqp == nil {
		return false
	}
	status, err := s.Conn.amqp.CheckQueue(ctx, s.source.Queue)
	return err == nil && status.Ready+more+s.unacknowledged()-len(r.spares.held) <= limits.MaxLength
}

// ofDelivery are the headers of a MESSAGE that are no part of its message.
// A SEND is given a content-length again if its body needs one.
var ofDelivery = []string{
	"subscription", "destination", "message-id", "ack", "redelivered", "receipt", "content-length", "CC", guard.DeliveryCount,
}

// sendAgain is publishAgain over STOMP.
func (r *rescuer) sendAgain(ctx context.Context, spares []*spare) (copied []string, _ error) {
	s := r.sub
	destination := frames.Header{Name: "destination", Value: "/amq/queue/" + adapter.EscapeSlashes(s.source.Queue)}
	var failure error
	for _, p := range spares {
		own := slices.DeleteFunc(slices.Clone(p.headers), func(h frames.Header) bool { return slices.Contains(ofDelivery, h.Name) })
		if own.Has("reply-to") {
			own.Set("reply-to", p.record.ReplyTo)
		}
		send := frames.Frame{Command: frames.Send, Headers: append(own, destination), Body: p.record.Body}
		if failure = s.Conn.session.Handle(ctx, adapter.Request{Frame: send}); failure != nil {
			break
		}
	}
	tally, err := s.Conn.session.Confirms(ctx)
	for _, p := range spares[:min(len(spares), tally.Confirmed)] {
		copied = append(copied, p.id)
	}
	return copied, errors.Join(failure, err)
}

// leaveSpares is for a subscription that has ended. It says where the copies are of messages that may not have got back.
func (r *rescuer) leaveSpares() {
	if !r.spares.any() {
		return
	}
	queue := r.sub.source.Queue
	path, count, err := r.spares.leave()
	fate := fmt.Sprintf("%s went back to %s, which may have discarded them at its delivery limit", wording.Count(count, "message"), queue)
	if err != nil {
		r.sub.warn("%s, and their copies could not be saved: %v", fate, err)
		return
	}
	r.sub.warn("%s. If they are missing, restore them with: replay %s %s", fate, syntax.Quote(path), syntax.Quote(queue))
}

// mentionSpares tells of the files that were left by a run that was killed, or could not see the queue's limit.
func (r *rescuer) mentionSpares() {
	s := r.sub
	if !s.source.CountsDeliveries() {
		return
	}
	if files := r.spares.leftBehind(); len(files) > 0 {
		s.Conn.hub.note("%s in %s may hold messages that %s has discarded at its delivery limit; replay what is missing, and delete them",
			wording.Count(len(files), "file"), r.spares.folder, s.source.Queue)
	}
}
