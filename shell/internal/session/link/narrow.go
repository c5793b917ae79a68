package link

import (
	"cmp"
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

// narrowing is the state of a subscription whose window is still smaller than the one that it asked for.
type narrowing struct {
	on bool
	// widening is true from when a wider window is due until the queue has been given it.
	widening bool
}

// mustStartNarrow reports whether a subscription is to start with a window of one message.
// A single active consumer could not widen it, since the cancel would give its turn to the next.
func (all *Subs) mustStartNarrow(ctx context.Context, r adapter.Request, source guard.Source, k *custody) bool {
	c := all.conn
	holds := isByHand(r) || k != nil && k.holds
	if !holds || !source.CountsDeliveries() || !servesReturnsFirst(c.Target, source) || source.SingleActive {
		return false
	}
	if c.stomp != nil {
		return c.stomp.CanResume()
	}
	status, err := c.amqp.CheckQueue(ctx, source.Queue)
	return err != nil || status.Ready > 1
}

// askedWindow returns the window that the subscription would have without care, or 0 if that has no limit.
func (s *Sub) askedWindow() int {
	if s.custody != nil {
		return s.custody.window
	}
	limit := s.request.Limit
	if limit == 0 || limit > math.MaxUint16 {
		return s.Prefetch
	}
	return min(limit, cmp.Or(s.Prefetch, limit))
}

// widenSoon has a narrow window widened once the message that has just come has been dealt with.
func (s *Sub) widenSoon() {
	if s.narrowing.on && !s.narrowing.widening {
		s.narrowing.widening = true
		s.widenInNextPump()
	}
}

// widenInNextPump has the widening come after the answers that are due.
func (s *Sub) widenInNextPump() {
	hub := s.Conn.hub
	hub.mailbox.Post(func(context.Context) { hub.reactions = append(hub.reactions, s.widenByDegrees) })
}

// promptPatience is how long the widening may keep the prompt from reading a line.
const promptPatience = 100 * time.Millisecond

// widenByDegrees makes room for one more message for as long as returned ones come, and for all the rest after that.
// It changes only a full window, since a cancel must not cross a delivery.
func (s *Sub) widenByDegrees(ctx context.Context) {
	hub, started := s.Conn.hub, time.Now()
	for s.narrowing.on && s.Active && !s.leaving && s.isWindowFull() {
		if ctx.Err() != nil || hub.options.Interactive && time.Since(started) > promptPatience {
			s.widenInNextPump() // No further message will come to prompt it.
			return
		}
		asked, window := s.askedWindow(), s.returning.window+1
		isWide := s.returning.latestWear < guard.Worn || asked > 0 && window >= asked || window > math.MaxUint16
		if isWide {
			window = asked
		} else if s.custody != nil && s.custody.payable() == 1 {
			break // That acknowledgement makes the room.
		}
		s.narrowing.on = !isWide
		if window != s.returning.window && !s.setWindow(ctx, window) {
			s.dropConsumer(ctx)
			s.giveUp("the broker would not go on with it")
			break
		}
		if !isWide {
			s.awaitBatch(ctx)
		}
	}
	s.narrowing.widening = false
	hub.custodian.owe(s) // Its acknowledgements have waited, since each would have let in one more message.
}

// electionPatience is how long a change of window waits for a queue that is without a leader.
const electionPatience = 30 * time.Second

// setWindow gives a quorum queue's consumer another window, and reports whether it has. The queue keeps a cancelled consumer
// for as long as it holds messages, so the same one is resumed.
func (s *Sub) setWindow(ctx context.Context, window int) bool {
	c := s.Conn
	ctx, stop := grace.Extend(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	if c.stomp == nil && !c.session.Stop(ctx, s.ID) || !c.session.Resume(ctx, s.ID, window) {
		return false
	}
	s.returning.window = window
	return true
}

// awaitBatch waits for the few messages that a wider window has made room for.
func (s *Sub) awaitBatch(ctx context.Context) {
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	_ = s.Conn.Ping(ctx)     // By its answer a small batch has come, which saves the wait for a lull.
	_ = s.Conn.hub.Pump(ctx) // The hub keeps its fault.
	s.awaitLull(ctx)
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
	s.returning.showNoMore()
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
