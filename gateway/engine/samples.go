package engine

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
)

// samples remember how a queue or a consumer stood before each spell of activity, the oldest first. An idle one adds none.
type samples []timedSample

type timedSample struct {
	// until is when the state ended.
	until instant
	broker.Sample
}

func (s samples) due(now instant) bool {
	return len(s) == 0 || now-s[len(s)-1].until >= instant(broker.SampleInterval)
}

func (s *samples) add(now instant, state broker.Sample) {
	*s = slices.DeleteFunc(*s, func(old timedSample) bool { return now-old.until > instant(broker.HistorySpan) })
	*s = append(*s, timedSample{now, state})
}

func (s samples) history(now instant, state broker.Sample) (history broker.History) {
	for age := instant(0); age <= instant(broker.HistorySpan); age += instant(broker.SampleInterval) {
		for len(s) > 0 && s[len(s)-1].until > now-age {
			state = s[len(s)-1].Sample
			s = s[:len(s)-1]
		}
		history = append(history, state)
	}
	return history
}

func (q *queue) sample() broker.Sample {
	ready, _ := q.depth()
	return broker.Sample{
		Published:   int(q.arrivals.total),
		Delivered:   int(q.deliveries.total),
		Redelivered: int(q.redeliveries.total),
		Acked:       int(q.acks.total + q.autoAcks.total),
		Ready:       ready,
		Unacked:     q.unacked,
	}
}

// takeSample is called before a message arrives, is delivered or is settled.
func (q *queue) takeSample(now instant) {
	if q.samples.due(now) {
		q.samples.add(now, q.sample())
	}
}

// sample counts all that the consumer has settled as acknowledged, since a stream treats them alike.
func (c *consumer) sample() broker.Sample {
	return broker.Sample{Delivered: c.delivered, Acked: c.delivered - c.unacked, Unacked: c.unacked}
}

// takeSample is for the consumers of a stream, each of which reads at its own pace.
func (c *consumer) takeSample(q *queue, now instant) {
	if q.isStream() && c.samples.due(now) {
		c.samples.add(now, c.sample())
	}
}

// History returns nil if there is no such queue.
func (w View) History(_ context.Context, queue string) (broker.History, error) {
	return withVhost(w, func(v *vhost) (broker.History, error) {
		q := v.queues[queue]
		if q == nil {
			return nil, nil
		}
		return q.samples.history(q.clock().now, q.sample()), nil
	})
}
