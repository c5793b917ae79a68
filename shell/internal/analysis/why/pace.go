package why

import (
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// The rates of a few seconds cannot tell a stuck worker from one that is slow, or that acknowledges in batches.
// This file reads a history for that.

const (
	// shortestStretch is the least time that rates are averaged over.
	shortestStretch = 15 * time.Second
	// shortWait is how long consumers may sit on a full prefetch of several messages, and longWait on anything else.
	shortWait = 10 * time.Second
	longWait  = time.Minute
	// Consumers that have been slow before may take pauseFactor times their longest pause, up to longestWait.
	pauseFactor = 3
	longestWait = 4 * time.Minute
)

// usualWait is the time within which the consumers' own pace promises an acknowledgement. It is 0 if none has been seen.
func usualWait(h broker.History) time.Duration {
	var longest, pause time.Duration
	for i := len(h) - 2; i >= 0; i-- {
		pause += broker.SampleInterval
		if h[i].Acked > h[i+1].Acked {
			longest = max(longest, pause)
			pause = 0
		}
		if h[i].Unacked == 0 {
			pause = 0 // They had nothing to acknowledge.
		}
	}
	return min(pauseFactor*longest, longestWait)
}

// unacknowledgedFor is how long messages have been held without any acknowledgement.
func unacknowledgedFor(h broker.History) time.Duration {
	return heldWhile(h, func(s broker.Sample) bool { return s.Acked == h[0].Acked })
}

// stillFor is how long messages have been held without any acknowledgement or delivery.
func stillFor(h broker.History) time.Duration {
	return heldWhile(h, func(s broker.Sample) bool { return s.Acked == h[0].Acked && s.Delivered == h[0].Delivered })
}

func heldWhile(h broker.History, same func(broker.Sample) bool) time.Duration {
	end := slices.IndexFunc(h, func(s broker.Sample) bool { return s.Unacked == 0 || !same(s) })
	if end < 0 {
		return h.Span()
	}
	return max(0, h[:end].Span())
}

// overdue reports whether a silence has outlasted both some least time and the consumers' own pace.
// Where the broker keeps no history, the present rates are all the evidence that there can be.
func overdue(h broker.History, silence func(broker.History) time.Duration, least time.Duration) bool {
	return h == nil || silence(h) >= max(least, usualWait(h))
}

// patienceWith is the least time that a consumer may sit on its full prefetch. One message may well be one long job.
func patienceWith(c broker.ConsumerInfo) time.Duration {
	if c.Prefetch == 1 {
		return longWait
	}
	return shortWait
}

// averaged returns the queue with its rates taken over enough of its history to span its consumers' pauses.
func (q subject) averaged() subject {
	if q.History == nil || q.Flow == nil {
		return q
	}
	lately := q.History.Last(max(shortestStretch, usualWait(q.History)))
	moved := lately.Change()
	if moved.Published == 0 && len(q.vhost.DeadLetterSources(q.Name)) > 0 {
		// RabbitMQ does not count dead letters as published, so they show only in what the queue holds and hands on.
		moved.Published = max(0, moved.Ready+moved.Delivered-moved.Redelivered)
	}
	flow := ratesOf(moved, lately.Span())
	flow.Held = q.Flow.Held
	q.Flow = &flow
	return q
}

func ratesOf(moved broker.Sample, over time.Duration) broker.Flow {
	return broker.Flow{
		In:          float64(moved.Published) / over.Seconds(),
		Out:         float64(moved.Delivered) / over.Seconds(),
		Redelivered: float64(moved.Redelivered) / over.Seconds(),
		Acked:       float64(moved.Acked) / over.Seconds(),
		Over:        over,
	}
}

// unaccounted counts the deliveries of a stretch that were neither acknowledged nor held. It leaves out those of the
// newest interval, since the figure of what is held may be older than they are.
func (q subject) unaccounted(stretch broker.History) int {
	held := max(q.Flow.Held, q.Unacked.Or(0))
	for _, s := range stretch {
		held = max(held, s.Unacked)
	}
	return stretch.Before(broker.SampleInterval).Change().Delivered - stretch.Change().Acked - held
}

// readyRange returns the fewest and the most messages that were ready in a stretch.
func readyRange(h broker.History) (fewest, most int) {
	fewest = h[0].Ready
	for _, s := range h {
		fewest = min(fewest, s.Ready)
		most = max(most, s.Ready)
	}
	return fewest, most
}

// backlogIsNew reports whether the queue has lately had nothing ready.
func (q subject) backlogIsNew() bool {
	if q.History == nil {
		return false
	}
	fewest, _ := readyRange(q.History.Last(q.Flow.Over))
	return fewest == 0
}

// backlogRises reports whether the backlog has stayed above all that it was a while ago, and so does not just swing.
func (q subject) backlogRises() bool {
	if q.History == nil {
		return true
	}
	fewest, _ := readyRange(q.History.Last(q.Flow.Over))
	_, earlier := readyRange(q.History.Before(2 * q.Flow.Over).Last(q.Flow.Over))
	return fewest > earlier
}

// vanishes reports whether most of what arrives has gone without a delivery, in two stretches running. A purge explains only one.
func (q subject) vanishes() bool {
	gone := func(h broker.History) bool {
		moved := h.Last(shortestStretch).Change()
		return moved.Published >= fewestUnaccounted && moved.Delivered == 0 && 2*moved.Ready < moved.Published
	}
	return q.History != nil && gone(q.History) && gone(q.History.Before(shortestStretch))
}
