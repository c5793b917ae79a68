package engine

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
)

// pendingSettlement is an ack, nack or reject that takes effect when its transaction is committed.
type pendingSettlement struct {
	batch   []unackedDelivery
	verdict broker.Verdict
}

// Postpone is Settle within a transaction. The tag is checked at once, and the verdict is applied by Commit.
func (ch *Channel) Postpone(tag uint64, multiple bool, verdict broker.Verdict) error {
	return ch.do(func() error {
		batch, err := ch.unacked.take(tag, multiple)
		if len(batch) > 0 {
			ch.postponed = append(ch.postponed, pendingSettlement{slices.Clone(batch), verdict})
			clear(batch) // The slice is reused, and must not keep the messages alive.
		}
		return err
	})
}

// Commit applies the postponed verdicts.
func (ch *Channel) Commit() error {
	return ch.do(func() error {
		for _, p := range ch.postponed {
			ch.apply(p.batch, p.verdict)
		}
		ch.postponed = nil
		return nil
	})
}

// Rollback discards the postponed verdicts, so their deliveries are unacked again.
func (ch *Channel) Rollback() error {
	return ch.do(func() error {
		ch.rollback()
		return nil
	})
}

func (ch *Channel) rollback() {
	if len(ch.postponed) == 0 {
		return
	}
	all := slices.Clone(ch.unacked.takeAll())
	for _, p := range ch.postponed {
		all = append(all, p.batch...)
	}
	slices.SortFunc(all, func(a, b unackedDelivery) int { return cmp.Compare(a.tag, b.tag) })
	ch.unacked = unackedList{items: all, count: len(all)}
	ch.postponed = nil
}
