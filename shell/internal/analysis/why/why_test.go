package why

import (
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

func deadLettering(exchange, key string) broker.Table {
	return broker.Table{}.With("x-dead-letter-exchange", broker.String(exchange)).With("x-dead-letter-routing-key", broker.String(key))
}

// shop has idle queues. What "retried" rejects expires back into it, and what "work" rejects ends in "dead".
func shop() *snapshot.Vhost {
	v := snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{Queues: []broker.Queue{
		{Name: "plain"},
		{Name: "work", Arguments: deadLettering("", "dead")},
		{Name: "dead"},
		{Name: "retried", Arguments: deadLettering("", "wait")},
		{Name: "wait", Arguments: deadLettering("", "retried").With("x-message-ttl", broker.Int(1000))},
	}}).Vhosts[0]
	for _, name := range v.Names(broker.KindQueue) {
		figures{}.applyTo(v, name)
	}
	return v
}

type figures struct {
	ready, unacked, withheld int
	// prefetches has one for each consumer.
	prefetches []int
	flow       broker.Flow
}

func (f figures) applyTo(v *snapshot.Vhost, name string) {
	q := v.Queue(name)
	q.Ready = broker.Counted(f.ready)
	q.Unacked = broker.Counted(f.unacked)
	q.Withheld = broker.Counted(f.withheld)
	q.Consumers = broker.Counted(len(f.prefetches))
	f.flow.Over = 5 * time.Second
	q.Flow = &f.flow
	for _, prefetch := range f.prefetches {
		v.Consumers = append(v.Consumers, broker.ConsumerInfo{Queue: name, Tag: "worker", Prefetch: prefetch, Active: true})
	}
	v.Index()
}

func TestEachTroubleIsNamedAndRanked(t *testing.T) {
	one, unlimited := []int{10}, []int{0}
	var all []event.Diagnosis
	var troubled []string
	for _, test := range []struct {
		queue string
		figures
		cause, says string
	}{
		{"plain", figures{prefetches: one, flow: broker.Flow{In: 10, Out: 10}}, causeUnacknowledged, "is lost"},
		{"work", figures{prefetches: one, flow: broker.Flow{In: 10, Out: 10, Acked: 1}}, causeUnacknowledged, "dead-lettered"},
		{"retried", figures{prefetches: one, flow: broker.Flow{In: 10, Out: 10}}, causeRetryLoop, "through wait"},
		{"plain", figures{unacked: 1, prefetches: one, flow: broker.Flow{Out: 900, Redelivered: 900}}, causeRequeueLoop, "900 a second"},
		{"plain", figures{unacked: 10, prefetches: one}, causePrefetch, "its whole prefetch"},
		{"plain", figures{unacked: 9000, prefetches: unlimited, flow: broker.Flow{In: 50, Out: 50, Acked: 2}}, causeHoarding, "only 2"},
		{"plain", figures{unacked: 500, prefetches: unlimited}, causeHoarding, "has no prefetch"},
		{"work", figures{withheld: 3}, causeWithheld, "keeps 3 dead letters"},
		{"retried", figures{ready: 7}, causeNoConsumer, "has no consumer"},
		{"plain", figures{unacked: 1, prefetches: one}, causeUnacked, "have not acknowledged"},
		{"dead", figures{ready: 9000}, causeDeadLetters, "dead letters of work"},
		{"wait", figures{ready: 7}, causeDelay, "delay queue"},
		{"plain", figures{unacked: 10, prefetches: one, flow: broker.Flow{In: 10, Out: 10, Acked: 10}}, "keeping-up", "take all"},
	} {
		v := shop()
		test.applyTo(v, test.queue)
		d := Diagnose(v, *v.Queue(test.queue))
		if d.Cause != test.cause || !strings.Contains(d.Text, test.says) {
			t.Errorf("%+v: got %s: %s", test, d.Cause, d.Text)
		}
		all = append(all, d)
		if slices.Contains(troubles, test.cause) {
			troubled = append(troubled, d.Cause)
		}
	}
	slices.Reverse(all)
	var ranked []string
	for _, d := range NeedingAttention(all) {
		ranked = append(ranked, d.Cause)
	}
	if !slices.Equal(ranked, troubled) {
		t.Errorf("ranked as %q, want %q", ranked, troubled)
	}
}

// Every mix of small figures is tried, with each of them unknown in turn.
func TestAQueueIsCalledWellOnlyOnEvidence(t *testing.T) {
	hide := []func(*broker.QueueInfo){
		func(*broker.QueueInfo) {},
		func(q *broker.QueueInfo) { q.Ready = broker.Count{} },
		func(q *broker.QueueInfo) { q.Unacked = broker.Count{} },
		func(q *broker.QueueInfo) { q.Flow = nil },
		func(q *broker.QueueInfo) { q.State = broker.Minority },
	}
	for bits := range 1 << 6 {
		on := func(bit int) int { return 20 * (bits >> bit & 1) }
		f := figures{ready: on(0), unacked: on(1), flow: broker.Flow{In: float64(on(2)), Out: float64(on(3)), Acked: float64(on(4))}}
		if on(5) > 0 {
			f.prefetches = []int{50}
		}
		for _, blind := range hide {
			v := shop()
			f.applyTo(v, "plain")
			q := *v.Queue("plain")
			blind(&q)
			d := Diagnose(v, q)
			if d.NeedsAttention || d.Cause == causeUnknown {
				continue
			}
			idle := q.Ready.Is(0) && q.Unacked.Is(0) && d.State == empty
			if q.Flow == nil || q.Outage() != "" || !q.Ready.Known() || !idle && q.Flow.Acked == 0 {
				t.Errorf("%+v, seen as %s+%s in %v, is %s: %s", f, q.Ready, q.Unacked, q.Flow, d.State, d.Text)
			}
		}
	}
}
