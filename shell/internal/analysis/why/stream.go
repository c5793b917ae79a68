package why

import (
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/text/wording"
)

// streamVerdict judges each consumer by itself, since each reads the whole stream at its own pace.
func (q subject) streamVerdict() verdict {
	if v, starved := q.whyNoCredit(); starved {
		return v
	}
	var stalled []string
	undecided := false
	for _, c := range q.readers() {
		if !c.Active || !c.PrefetchFull() {
			continue
		}
		h := c.History
		if h == nil {
			h = q.History
		}
		h = withHeld(h)
		switch {
		case q.Flow == nil:
			return q.withoutRates()
		case h == nil && q.Flow.Acked > 0:
		case c.ByHand || overdue(h, stillFor, patienceWith(c)):
			stalled = append(stalled, nameOf(c))
		case h.Last(max(shortestStretch, usualWait(h))).Change().Acked == 0:
			undecided = true
		}
	}
	switch {
	case len(stalled) > 0:
		return conclude(stuck, causePrefetch, "%s holds its whole prefetch, and is acknowledging nothing", wording.Fold(stalled, 3))
	case undecided:
		return tooEarly()
	case q.mayHideAStall():
		return conclude(unknown, causeUnknown, "nothing is being acknowledged, and what each consumer holds cannot be seen")
	}
	return conclude(flowing, causeStream, "a stream keeps its %s after they have been read, so they are no backlog", q.messages())
}

// withHeld fills in what was held, which RabbitMQ does not sample for a stream or a channel.
func withHeld(h broker.History) broker.History {
	h = slices.Clone(h)
	for i, s := range h {
		h[i].Unacked = max(0, s.Delivered-s.Acked)
	}
	return h
}

// mayHideAStall reports whether deliveries are outstanding, and may be with a consumer whose count cannot be seen.
func (q subject) mayHideAStall() bool {
	uncounted := func(c broker.ConsumerInfo) bool { return !c.AutoAck && !c.Unacked.Known() }
	hidden := q.Consumers.Exceeds(len(q.readers())) || slices.ContainsFunc(q.readers(), uncounted)
	return hidden && q.Flow != nil && q.Flow.Acked == 0 && (q.History == nil || q.History[0].Delivered > q.History[0].Acked)
}
