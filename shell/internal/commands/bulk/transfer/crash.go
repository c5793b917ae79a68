package transfer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file goes on with a survey whose connection RabbitMQ has closed, at a message that it cannot convert to AMQP 1.0.

// recoverFrom goes on after a failure to read size messages, which may be RabbitMQ's to convert one of them.
// All that the scout held has gone back with its connection.
func (l *lap) recoverFrom(ctx context.Context, failure error, size int) error {
	if err := l.republishLast(ctx, false); err != nil {
		l.sighted = nil
		return errors.Join(failure, err)
	}
	if ctx.Err() != nil || l.scoutKeepsSome() || broker.IsMissing(failure) || l.scout == nil {
		l.sighted = nil
		return fmt.Errorf("%s could not be read over AMQP 1.0: %w", l.source.Name, failure)
	}
	l.unsynced = slices.DeleteFunc(l.unsynced, func(f broker.Fetcher) bool { return f == broker.Fetcher(l.scout) })
	l.dropScout(ctx)
	l.loose = nil
	l.isCountSpoilt = true
	if err := l.connectScout(ctx); err != nil {
		l.sighted = nil
		return errors.Join(failure, err)
	}
	l.source.await(ctx, func(now broker.QueueStatus) bool { return now.Ready >= l.left })
	if size > 1 {
		l.singly = len(l.sighted) + size
		if l.isQuorum() {
			l.length = l.singly
			l.singly = math.MaxInt // Each crash of a batch costs all of it a delivery.
		}
		l.sighted = nil
		return nil
	}
	isSecondInARow := l.hasCrashed && l.length == 0 && l.firstRead() < 0
	if isSecondInARow && l.source.mayLimitDeliveries() {
		return l.restoreOrder(ctx)
	}
	if !isSecondInARow {
		l.sighted = append(l.sighted, sighting{way: onlyOver091, wasDelivered: !l.metFresh || !l.isQuorum()})
	}
	l.singly = max(0, l.singly-1)
	l.hasCrashed = true
	// After two in a row it is likely the same message, which has no other to go behind.
	if l.length == 0 && (!l.isQuorum() || l.metFresh || isSecondInARow) {
		l.length = len(l.sighted)
	}
	return nil
}

// republishLast publishes again the sighted messages that are on their last delivery, where a crash has discarded them or may do so.
// isHeld is true if the scout still has them.
func (l *lap) republishLast(ctx context.Context, isHeld bool) error {
	for i := 0; i < len(l.sighted); {
		d := l.sighted[i].delivery
		if d == nil {
			i++
			continue
		}
		m, isPartial := singleView(d)
		if err := l.republish(ctx, m, isPartial); err != nil {
			return err
		}
		l.sighted = slices.Delete(l.sighted, i, i+1)
		l.republished++
		if l.length > 0 {
			l.length--
			l.isOver = l.length == 0
		}
		if isHeld {
			if err := errors.Join(l.scout.Settle(d.Tag, false, broker.Ack), l.scout.Sync(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lap) republish(ctx context.Context, m *broker.Message, isPartial bool) error {
	if isPartial {
		l.source.partials++
	}
	if err := l.source.publishAgain(ctx, l.source.copyOf(&broker.Delivery{Message: m, Redelivered: true})); err != nil {
		return fmt.Errorf("a message of %s on its last delivery could not be published again, and the broker may discard it: %w", l.source.Name, err)
	}
	return nil
}

// restoreOrder follows two crashes in a row, which may have been one message's or two's. Each has put its message behind the other
// returned ones. It takes all those over 0-9-1, and puts them back as they were. The lap then starts anew, and knows its length.
func (l *lap) restoreOrder(ctx context.Context) error {
	const crashes = 2
	var returned, fresh []*broker.Delivery
	for len(fresh) == 0 && len(returned) < l.left {
		taking, cancel := grace.CleanupContext(guard.Cleared(ctx))
		batch, err := l.plain.ConsumeInOrder(taking, 1)
		cancel()
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			break
		}
		if batch[0].Redelivered {
			returned = append(returned, batch[0])
		} else {
			fresh = batch
		}
	}
	first := max(0, len(returned)-crashes)
	l.sighted = nil
	for _, d := range slices.Concat(returned[first:], returned[:first], fresh) {
		verdict, returns := broker.Requeue, returnsOf(d)
		isConvertible := convert.Crashes(d.Message) == ""
		if !isConvertible {
			returns++ // It will crash once more.
		}
		if l.source.info.Limits.DiscardsOnReturn(returns) {
			if err := l.republish(ctx, d.Message, isConvertible); err != nil {
				return err
			}
			verdict = broker.Ack
			l.republished++
		} else {
			l.length++
		}
		if err := l.plain.Settle(d.Tag, false, verdict); err != nil {
			return err
		}
	}
	l.hasCrashed = false
	err := l.plain.Sync(ctx)
	l.source.await(ctx, func(now broker.QueueStatus) bool { return now.Ready >= l.left })
	return err
}
