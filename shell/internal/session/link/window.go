package link

import (
	"cmp"
	"context"
	"math"
	"time"

	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
)

// window is how many messages a quorum queue may send to a subscription, where the shell changes that for the messages' sake.
type window struct {
	sub *Sub
	// size is the one in force, if that is not the one that the subscription asked for.
	size int
	// isNarrow is true while it has not yet grown to that, and widening from when it is due to grow until it has.
	isNarrow, widening bool
	// moreMayFollow is true if the latest message had been returned before, and latestWear is that message's wear.
	moreMayFollow bool
	latestWear    guard.Wear
	// unshown is nil until messages are taken only to be given back. It then holds them by their ack ids.
	unshown map[string]place
}

// enter notes a message that has come, and reports whether it is only to be given back.
func (w *window) enter(d delivery) bool {
	w.moreMayFollow = d.Frame.Headers.Get("redelivered") == "true"
	w.latestWear = d.wear
	if w.unshown == nil {
		return false
	}
	w.unshown[d.id] = d.place
	return true
}

// showNoMore has all later messages held without being shown.
func (w *window) showNoMore() {
	if w.unshown == nil {
		w.unshown = map[string]place{}
	}
}

// asked returns the window that the subscription would have without care, or 0 if that has no limit.
func (w *window) asked() int {
	s := w.sub
	if s.custody != nil {
		return s.custody.window
	}
	limit := s.request.Limit
	if limit == 0 || limit > math.MaxUint16 {
		return s.Prefetch
	}
	return min(limit, cmp.Or(s.Prefetch, limit))
}

// isFull reports whether the broker has sent all that it may.
func (w *window) isFull() bool {
	s := w.sub
	held := s.unacknowledged() + len(s.gathering.shows)
	if size := w.size; size > 0 {
		return held >= size
	}
	if k := s.custody; k != nil {
		return held >= k.window
	}
	limit := s.request.Limit
	return s.Prefetch > 0 && held >= s.Prefetch || s.Conn.stomp == nil && limit > 0 && s.arrived >= limit
}

// resize gives a quorum queue's consumer another window, and reports whether it has. The queue keeps a cancelled consumer
// for as long as it holds messages, so the same one is resumed.
func (w *window) resize(ctx context.Context, size int) bool {
	s := w.sub
	c := s.Conn
	ctx, stop := grace.Extend(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	if c.stomp == nil && !c.session.Stop(ctx, s.ID) || !c.session.Resume(ctx, s.ID, size) {
		return false
	}
	w.size = size
	return true
}

// awaitBatch waits for the few messages that a wider window has made room for.
func (w *window) awaitBatch(ctx context.Context) {
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	_ = w.sub.Conn.Ping(ctx)     // By its answer a small batch has come, which saves the wait for a lull.
	_ = w.sub.Conn.hub.Pump(ctx) // The hub keeps its fault.
	w.awaitLull(ctx)
}

// electionPatience is how long a change of window waits for a queue that is without a leader.
const electionPatience = 30 * time.Second

// A lull is this long without a message. The shell waits for one for no more than some rounds.
const (
	lull       = 50 * time.Millisecond
	lullRounds = 20
)

// awaitLull lets a quorum queue's deliveries come in. RabbitMQ turns back those that are on their way when a consumer
// is cancelled. They would spend a delivery unseen, and get ahead of those that the shell gives back.
func (w *window) awaitLull(ctx context.Context) {
	s := w.sub
	c := s.Conn
	if !s.source.CountsDeliveries() && !s.servesReturnsFirst() || !c.Target.Can(target.Live) {
		return
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	for range lullRounds {
		before := s.arrived
		if w.isFull() {
			return
		}
		time.Sleep(lull)
		err := c.Ping(ctx)
		_ = c.hub.Pump(ctx) // The hub keeps its fault.
		if err != nil || !s.Active || s.arrived == before {
			return
		}
	}
}
