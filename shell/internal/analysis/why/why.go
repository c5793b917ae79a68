// Package why says why a queue is down, stuck, growing or empty. It is the one verdict that status and why both give.
package why

import (
	"cmp"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// Parts are those of a snapshot that every verdict rests on.
const Parts = snapshot.Queues | snapshot.Counts | snapshot.Rates | snapshot.Consumers | snapshot.Links |
	snapshot.Health | snapshot.Unrouted

// The states of a queue.
const (
	down     = "down"
	stuck    = "stuck"
	full     = "full"
	growing  = "growing"
	waiting  = "waiting"
	draining = "draining"
	flowing  = "flowing"
	empty    = "empty"
	unknown  = "unknown"
)

// The causes that the rest of the package tells apart.
const (
	causeUnreachable    = "not-running"
	causeUnacknowledged = "not-acknowledged"
	causeRetryLoop      = "retry-loop"
	causeRequeueLoop    = "redelivery-loop"
	causePrefetch       = "prefetch-full"
	causeNoCredit       = "no-credit"
	causeHoarding       = "hoarding"
	causeNotDelivering  = "not-delivering"
	causeWithheld       = "withheld"
	causeShovel         = "shovel-down"
	causeSlow           = "slow-consumers"
	causeExpiring       = "expiring"
	causeNoConsumer     = "no-consumer"
	causeUnacked        = "unacked"
	causeDeadLetters    = "dead-letters"
	causeDelay          = "delay"
	causeStream         = "stream"
	causeUnknown        = "unknown"
)

// troubles are the causes that need attention, the worst first. What loses messages comes before what only holds them up.
var troubles = []string{
	causeUnreachable, causeUnacknowledged, causeExpiring, causeRetryLoop, causeRequeueLoop, causePrefetch, causeNoCredit, causeHoarding,
	causeNotDelivering, causeWithheld, causeShovel, causeSlow, causeNoConsumer, causeUnacked, causeDeadLetters,
}

// subject is a queue, in the snapshot that it is judged by.
type subject struct {
	broker.QueueInfo
	vhost *snapshot.Vhost
}

type verdict struct{ state, cause, text string }

func conclude(state, cause, format string, args ...any) verdict {
	return verdict{state, cause, fmt.Sprintf(format, args...)}
}

// asJudged returns a queue with the figures that its verdict rests on. A history that the verdict does not depend on is
// set aside, so that the verdict is the same whether or not it was loaded.
func asJudged(vhost *snapshot.Vhost, q broker.QueueInfo) subject {
	if q.History != nil && !DependsOnHistory(vhost, q) {
		q.History = nil
	}
	return subject{q, vhost}.averaged()
}

// DependsOnHistory reports whether a queue's present figures are too little for a verdict.
func DependsOnHistory(vhost *snapshot.Vhost, queue broker.QueueInfo) bool {
	queue.History = nil
	q := subject{queue, vhost}
	if q.Flow == nil || q.Halt() != "" {
		return false
	}
	if q.Type == broker.Stream {
		return !q.Consumers.Is(0)
	}
	switch v := q.verdict(); {
	case v.cause == causeNoConsumer:
		return q.Flow.In > 0 || q.Flow.Out > 0 || q.Flow.Unfinished > q.Ready.Or(0)
	case v.state == empty:
		// What comes seldom may be rejected, or expire, between two looks.
		return q.Flow.In > 0 || q.Flow.Unfinished > 0
	case v.state == flowing || v.state == draining:
		return q.Flow.In == 0 || q.Ready.Exceeds(int(q.Flow.Out))
	default:
		return v.cause != causeDelay
	}
}

// Diagnose gives the verdict on a queue of a snapshot, without its evidence.
func Diagnose(vhost *snapshot.Vhost, q broker.QueueInfo) event.Diagnosis {
	judged := asJudged(vhost, q)
	v := judged.verdict()
	return event.Diagnosis{
		Queue:          q.Name,
		State:          v.state,
		Cause:          v.cause,
		Text:           v.text,
		NeedsAttention: v.state == full || slices.Contains(troubles, v.cause),
		Ready:          q.Ready,
		Unacked:        q.Unacked,
		Rates:          event.RatesOf(judged.Flow),
	}
}

// DependsOnDeadLetters reports whether a verdict could change once the vhost's whole topology shows where dead letters go.
func DependsOnDeadLetters(d event.Diagnosis) bool {
	deliversUnpublished := d.In != nil && *d.In == 0 && *d.Out > 0
	return d.Cause == causeNoConsumer || d.Cause == causeUnacknowledged || d.Cause == causeExpiring || deliversUnpublished
}

// NeedingAttention returns the diagnoses that someone should act on, the worst first.
func NeedingAttention(all []event.Diagnosis) []event.Diagnosis {
	arriving := func(d event.Diagnosis) float64 { return *cmp.Or(d.In, new(0.0)) }
	rank := func(d event.Diagnosis) int {
		switch {
		case d.State == down:
			return -1
		case d.State == full && arriving(d) > 0:
			return slices.Index(troubles, causeUnacknowledged) // It is losing messages too, or refusing them.
		case d.State == full && !slices.Contains(troubles, d.Cause):
			return slices.Index(troubles, causeNoConsumer)
		}
		return slices.Index(troubles, d.Cause)
	}
	depth := func(d event.Diagnosis) int { return d.Ready.Or(0) + d.Unacked.Or(0) }
	troubled := slices.DeleteFunc(append([]event.Diagnosis{}, all...), func(d event.Diagnosis) bool { return !d.NeedsAttention })
	slices.SortStableFunc(troubled, func(a, b event.Diagnosis) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(arriving(b), arriving(a)), cmp.Compare(depth(b), depth(a)))
	})
	return troubled
}

// IsUndecided reports whether too little was seen for a verdict.
func IsUndecided(d event.Diagnosis) bool { return d.Cause == causeUnknown }

// Undecided says of which queues too little was seen for a verdict, with a line for each reason.
func Undecided(all []event.Diagnosis) (lines []string) {
	var reasons render.Reasons
	for _, d := range all {
		if IsUndecided(d) {
			reasons.Add(d.Text, d.Queue)
		}
	}
	for _, r := range reasons {
		lines = append(lines, fmt.Sprintf("how %s %s: %s", wording.Fold(r.Names, 3), verb(len(r.Names)), r.Why))
	}
	return lines
}

func verb(queues int) string {
	if queues == 1 {
		return "is doing"
	}
	return "are doing"
}

// TakenForDelayQueues names the queues whose lack of a consumer was excused. A work queue that has lost its workers can look the same.
func TakenForDelayQueues(all []event.Diagnosis) (names []string) {
	for _, d := range all {
		if d.Cause == causeDelay {
			names = append(names, d.Queue)
		}
	}
	return names
}
