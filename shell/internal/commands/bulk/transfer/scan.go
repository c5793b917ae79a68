package transfer

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// Scan goes through a queue's messages without publishing any. It is what peek, tally and dump are made of.
type Scan struct {
	From *Source
	// Wanted chooses the messages to visit. Nil visits all of them.
	Wanted func(*broker.Delivery) (bool, error)
	// Limit is the most messages to visit.
	Limit int
	Visit func(*broker.Delivery) error
	// Commit, if it is set, makes the scan remove the messages that it has visited. It is called first,
	// and must return nil only once they are safe elsewhere.
	Commit func() error
	// Keeps says that Visit makes a copy of each message, which must be whole.
	Keeps bool
	// Complete says that the scan is to account for every message of the queue, those that others hold too.
	Complete bool
	// Progress hears how many messages have been taken so far. An error from it stops the scan.
	Progress func(taken int) error
}

// Scanned counts what a scan did. It is true even if the scan failed.
type Scanned struct{ Visited, Removed int }

// Effect returns what the scan would do. does completes "this would …", given words such as "3 messages from jobs".
func (s Scan) Effect(does func(messages string) string) guard.Effect {
	e := s.From.site.Guard.Taking(s.From.info, does(s.From.describe(s.Limit, s.Wanted != nil)), s.Commit != nil)
	switch {
	case s.Wanted != nil:
		e.Risks = s.From.risksOfPuttingBack(s.From.Ready)
	case s.Commit == nil:
		e.Risks = s.From.risksOfPuttingBack(s.Limit)
	}
	e.Risks = append(e.Risks, s.From.risksOfOneView()...)
	return e
}

// Run visits the messages. The caller closes the source afterwards, which puts back those that remain.
func (s Scan) Run(ctx context.Context) (Scanned, error) {
	var done Scanned
	switch {
	case s.Wanted != nil:
		s.From.expectToHold(s.From.Ready)
	case s.Commit == nil:
		s.From.expectToHold(s.Limit)
	default:
		s.From.expectToRemove(s.Limit)
	}
	for size := 1; ; size = min(2*size, maxBatch) {
		visited, more, visitErr := s.visitBatch(ctx, size, &done)
		if err := s.remove(ctx, visited, &done); err != nil {
			return done, err
		}
		if visitErr != nil || !more {
			return done, visitErr
		}
		if err := s.Progress(s.From.Taken); err != nil {
			return done, err
		}
	}
}

// visitBatch looks at up to size messages or maxBatchBytes, and returns the tags of those that are to be removed.
func (s Scan) visitBatch(ctx context.Context, size int, done *Scanned) (tags []uint64, more bool, _ error) {
	bytes := 0
	for looked := 0; s.From.mustFinish() || looked < size && bytes < maxBatchBytes && !s.From.mustSettle(); looked++ {
		if done.Visited >= s.Limit {
			return tags, false, nil
		}
		d, err := s.From.Next(ctx, min(s.Limit-done.Visited, maxBatch-looked))
		if d == nil {
			return tags, false, err
		}
		bytes += len(d.Body)
		wanted, err := isWanted(s.Wanted, d)
		if err == nil && wanted {
			err = s.From.checkWhole(ctx, d)
		}
		if err == nil && wanted {
			err = s.Visit(d)
		}
		if err != nil {
			return tags, false, err
		}
		if wanted {
			done.Visited++
		}
		if wanted && s.Commit != nil {
			tags = append(tags, d.Tag)
		} else if err := s.From.pass(ctx, d); err != nil {
			return tags, false, err
		}
	}
	return tags, true, nil
}

func isWanted(wanted func(*broker.Delivery) (bool, error), d *broker.Delivery) (bool, error) {
	if wanted == nil {
		return true, nil
	}
	return wanted(d)
}

// remove commits visited messages and acknowledges them. Ctrl-C lets it finish.
func (s Scan) remove(ctx context.Context, tags []uint64, done *Scanned) error {
	if len(tags) == 0 {
		return nil
	}
	if err := s.Commit(); err != nil {
		return err
	}
	if err := s.From.ack(tags...); err != nil {
		return err
	}
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	if err := s.From.Sync(ctx); err != nil {
		return err
	}
	done.Removed += len(tags)
	return nil
}
