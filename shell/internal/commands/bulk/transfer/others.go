package transfer

import (
	"context"
	"time"

	"stompsh/shell/internal/connect/grace"

	"stompsh/gateway/broker"
)

// HeldByOthers is how many of the queue's messages were unacknowledged when it was opened. The source cannot give those out.
func (s *Source) HeldByOthers() broker.Count { return s.info.Unacked }

// Withheld is how many the queue itself held back.
func (s *Source) Withheld() broker.Count { return s.info.Withheld }

// MayBeHeld reports whether some of the queue's messages are held, or could be by consumers that it is known to have.
func (s *Source) MayBeHeld() bool {
	held := s.HeldByOthers()
	return held.Exceeds(0) || s.Withheld().Exceeds(0) || !held.Known() && !s.info.Consumers.Is(0)
}

// AwaitHeldCount makes HeldByOthers exact, for a step whose job is to be complete. It must be called before any message
// is taken. A quorum queue's count is that of its last tick, so where that could be wrong, this waits for the next one.
func (s *Source) AwaitHeldCount(ctx context.Context) error {
	const tick, pause = 5500 * time.Millisecond, 250 * time.Millisecond
	for began := time.Now(); time.Since(began) < tick; {
		if !s.info.Unacked.Lagging() || s.info.Unacked.Is(0) && s.info.Consumers.Is(0) {
			return nil
		}
		if err := grace.Sleep(ctx, pause); err != nil {
			return err
		}
		info, err := s.site.Look.Queue(ctx, s.Name)
		if err != nil {
			return err
		}
		s.info.Unacked = info.Unacked
		s.info.Consumers = info.Consumers
		if !info.Ready.Lagging() {
			s.Ready = info.Ready.Or(s.Ready)
		}
	}
	return nil
}
