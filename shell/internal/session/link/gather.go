package link

import (
	"context"
	"slices"
	"time"

	"stompsh/frames"
	"stompsh/shell/internal/connect/guard"
)

// This file has a run of messages that have come back reach the disk before any of them is printed. A subscription that
// gives messages back is sent many at once, and those behind a print that blocks would be lost by a kill.

// gatherPause is the time between two looks for more of the run.
const gatherPause = 2 * time.Millisecond

// gathering holds the messages of a subscription that wait to be shown.
type gathering struct {
	shows []func()
	// ended is true once a first delivery has come. A quorum queue serves all the others before it.
	ended bool
}

// pump passes on what has arrived.
func (l *listener) pump(ctx context.Context) error {
	l.mayGather = true
	err := l.session.Pump(ctx)
	for lastArrival := time.Now(); err == nil && ctx.Err() == nil && time.Since(lastArrival) < lull; {
		before := l.gatheredCount
		if !slices.ContainsFunc(l.gatherers, (*Sub).awaitsMore) {
			break
		}
		time.Sleep(gatherPause)
		err = l.session.Pump(ctx)
		if l.gatheredCount > before {
			lastArrival = time.Now()
		}
	}
	l.mayGather = false
	gatherers := l.gatherers
	l.gatherers = nil
	for _, s := range gatherers {
		s.rescuer.spares.sync()
	}
	for _, s := range gatherers {
		shows := s.gathering.shows
		s.gathering = gathering{}
		for _, show := range shows {
			show()
		}
	}
	return err
}

// gathers reports whether a message that has just come is to wait for the rest of its run.
func (l *listener) gathers(s *Sub, wear guard.Wear) bool {
	return l.mayGather && s.holdsMessages() && (wear >= guard.Worn || s.gathering.shows != nil)
}

// gather puts off the showing of a message until pump ends.
func (l *listener) gather(s *Sub, f *frames.Frame, show func()) {
	if s.gathering.shows == nil {
		l.gatherers = append(l.gatherers, s)
	}
	f.Headers = slices.Clone(f.Headers) // The transport reuses the originals.
	s.gathering.shows = append(s.gathering.shows, show)
	s.gathering.ended = f.Headers.Get("redelivered") != "true"
	l.gatheredCount++
}

// awaitsMore reports whether the broker may be about to send more of the run.
func (s *Sub) awaitsMore() bool { return s.Active && !s.gathering.ended && !s.window.isFull() }
