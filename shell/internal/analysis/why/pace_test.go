package why

import (
	"slices"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// worker is the one consumer of a queue that gets a message every so many seconds.
type worker struct {
	every, backlog, prefetch int
	// It takes job seconds over a message, and settles them batch at a time.
	job, batch int
	// From the second hangsAt it does nothing, and from rejectsAt it rejects. Zero is never.
	hangsAt, rejectsAt int
}

// watch returns the verdict of each second. As on RabbitMQ, the counts are fresh, and the samples up to 5 s old.
func (w worker) watch(seconds int) (all []event.Diagnosis) {
	v := shop()
	v.Consumers = []broker.ConsumerInfo{{Queue: "plain", Tag: "worker", Prefetch: w.prefetch, Active: true}}
	history := make(broker.History, broker.HistorySpan/broker.SampleInterval+1)
	now := broker.Sample{Published: w.backlog, Ready: w.backlog}
	worked, done := 0, 0
	for second := 1; second <= seconds; second++ {
		if now.Unacked > done && (w.hangsAt == 0 || second < w.hangsAt) {
			worked++
		}
		if worked == w.job {
			worked = 0
			done++
		}
		if done == w.batch {
			if w.rejectsAt == 0 || second < w.rejectsAt {
				now.Acked += done
			}
			now.Unacked -= done
			done = 0
		}
		if w.every > 0 && second%w.every == 0 {
			now.Published++
			now.Ready++
		}
		for now.Ready > 0 && (w.prefetch == 0 || now.Unacked < w.prefetch) {
			now.Ready--
			now.Delivered++
			now.Unacked++
		}
		if second%5 == 0 {
			history = slices.Insert(history[:len(history)-1], 0, now)
		}
		flow := ratesOf(history.Last(broker.SampleInterval).Change(), broker.SampleInterval)
		flow.Held = history[0].Unacked
		flow.Unfinished = history[0].Published - history[0].Acked
		q := v.Queue("plain")
		q.Ready = broker.Counted(now.Ready)
		q.Unacked = broker.Counted(now.Unacked)
		q.Consumers = broker.Counted(1)
		q.Flow = &flow
		q.History = history
		v.Consumers[0].Unacked = q.Unacked
		v.Index()
		all = append(all, Diagnose(v, *q))
	}
	return all
}

func TestAHealthyWorkerNeverNeedsAttention(t *testing.T) {
	for _, w := range []worker{
		{every: 1, prefetch: 20, job: 1, batch: 20},
		{every: 4, prefetch: 20, job: 1, batch: 20},
		{every: 1, job: 1, batch: 20},
		{every: 8, prefetch: 1, job: 8, batch: 1},
		{every: 50, prefetch: 1, job: 45, batch: 1},
		{every: 13, prefetch: 5, job: 1, batch: 1},
		{backlog: 200, prefetch: 1, job: 8, batch: 1},
		{backlog: 200, prefetch: 10, job: 8, batch: 1},
	} {
		for second, d := range w.watch(600) {
			if d.NeedsAttention || second > 200 && IsUndecided(d) && w.every != 13 {
				t.Errorf("%+v, after %d s, is %s: %s", w, second, d.State, d.Text)
				break
			}
		}
	}
}

func TestATroubleIsFoundAndStaysFound(t *testing.T) {
	for _, test := range []struct {
		worker
		cause  string
		within time.Duration
	}{
		{worker{backlog: 3, prefetch: 3, job: 1, batch: 1, hangsAt: 1}, causePrefetch, 15 * time.Second},
		{worker{every: 8, prefetch: 1, job: 8, batch: 1, hangsAt: 100}, causePrefetch, 170 * time.Second},
		{worker{every: 1, prefetch: 20, job: 1, batch: 20, hangsAt: 100}, causePrefetch, 190 * time.Second},
		{worker{every: 1, job: 1, batch: 1, hangsAt: 100}, causeHoarding, 170 * time.Second},
		{worker{every: 1, prefetch: 10, job: 1, batch: 1, rejectsAt: 100}, causeUnacknowledged, 120 * time.Second},
		{worker{every: 8, prefetch: 10, job: 1, batch: 1, rejectsAt: 1}, causeUnacknowledged, time.Minute},
		{worker{every: 2, prefetch: 1, job: 8, batch: 1}, causeSlow, time.Minute},
	} {
		from := int(test.within.Seconds())
		for i, d := range test.watch(600)[from:] {
			if d.Cause != test.cause {
				t.Errorf("%+v, after %d s, is %s: %s", test.worker, from+i, d.Cause, d.Text)
				break
			}
		}
	}
}
