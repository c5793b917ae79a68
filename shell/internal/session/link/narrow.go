package link

import (
	"context"
	"math"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file has a subscription that holds its messages take a quorum queue's returned ones singly, each once the one
// before is on disk. Any of them may be on its last delivery, and a kill would lose all such that were on their way.

// mustStartNarrow reports whether a subscription is to start with a window of one message.
// A single active consumer could not widen it, since the cancel would give its turn to the next.
func (all *Subs) mustStartNarrow(ctx context.Context, r adapter.Request, source guard.Source, k *custody) bool {
	c := all.conn
	holds := isByHand(r) || k != nil && k.givesBack()
	if !holds || !source.CountsDeliveries() || !servesReturnsFirst(c.Target, source) || source.SingleActive {
		return false
	}
	if c.stomp != nil {
		return c.stomp.CanResume()
	}
	if source.AllowsNoReturn() {
		return true // Whatever comes later is on its last delivery too, and the cancel needs a full window.
	}
	status, err := c.amqp.CheckQueue(ctx, source.Queue)
	return err != nil || status.Ready > 1
}

// widenSoon has a narrow window widened once the message that has just come has been dealt with.
func (w *window) widenSoon() {
	if w.isNarrow && !w.widening {
		w.widening = true
		w.widenInNextPump()
	}
}

// widenInNextPump has the widening come after the answers that are due.
func (w *window) widenInNextPump() {
	hub := w.sub.Conn.hub
	hub.mailbox.Post(func(context.Context) { hub.reactions = append(hub.reactions, w.widenByDegrees) })
}

// widenPatience is how long the widening may hold up the next step.
const widenPatience = 100 * time.Millisecond

// widenByDegrees makes room for one more message for as long as returned ones come, and for all the rest after that.
// It changes only a full window, since a cancel must not cross a delivery.
func (w *window) widenByDegrees(ctx context.Context) {
	s := w.sub
	hub, started := s.Conn.hub, time.Now()
	for w.isNarrow && s.Active && !s.leaving && w.isFull() {
		// A script waits for the messages that have come back, so that its expectations see them in time. First deliveries may never end.
		mustYield := hub.options.Interactive || !w.moreMayFollow
		if ctx.Err() != nil || mustYield && time.Since(started) > widenPatience {
			w.widenInNextPump() // No further message will come to prompt it.
			return
		}
		asked, size := w.asked(), w.size+1
		isWide := w.latestWear < guard.Worn || asked > 0 && size >= asked || size > math.MaxUint16
		if isWide {
			size = asked
		} else if s.custody != nil && s.custody.payable() == 1 {
			break // That acknowledgement makes the room.
		}
		w.isNarrow = !isWide
		if size != w.size && !w.resize(ctx, size) {
			s.dropConsumer(ctx)
			s.giveUp("the broker would not go on with it")
			break
		}
		if !isWide {
			w.awaitBatch(ctx)
		}
	}
	w.widening = false
	hub.custodian.owe(s) // Its acknowledgements have waited, since each would have let in one more message.
}

// dropConsumer ends a consumer that a failed change of window has left in an unknown state.
// It would otherwise keep its messages from everyone, and might be sent more.
func (s *Sub) dropConsumer(ctx context.Context) {
	c := s.Conn
	if !s.Active || !c.IsOpen() {
		return
	}
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	s.window.showNoMore()
	if c.stomp == nil {
		c.session.Abandon(ctx, s.ID)
	}
	s.renewing = true                                 // The caller reports its end.
	_ = c.session.Handle(ctx, s.unsubscribeRequest()) // Failing that, it ends with the connection.
	s.renewing = false
}

func (s *Sub) unsubscribeRequest() adapter.Request {
	return adapter.Request{Frame: frames.Frame{Command: frames.Unsubscribe, Headers: frames.Headers{{Name: "id", Value: s.ID}}}}
}

// giveUp ends a subscription whose consumer could not be started again, unless its end has been reported already.
func (s *Sub) giveUp(why string) {
	if s.Active && s.Conn.IsOpen() {
		s.Conn.listener.Ended(s.Subscription, adapter.Ending{Cancelled: why})
	}
}
