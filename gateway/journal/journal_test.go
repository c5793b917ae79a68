package journal

import (
	"fmt"
	"reflect"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
)

func step(number uint64, kind broker.MovementKind, body []byte) broker.Movement {
	return broker.Movement{Number: number, Kind: kind, Queue: "q", Message: &broker.Message{Body: body}}
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALogKeepsItsNewestMovements(t *testing.T) {
	var j Journal
	l := j.NewLog(nil)
	const all = 3 * MaxMovements
	for n := range uint64(all) {
		l.Add(step(1+n/10, broker.MoveDelivered, nil), time.Duration(n)*time.Second)
	}
	kept := l.Between(0, all)
	if len(kept) != MaxMovements || kept[0].Seq != all-MaxMovements+1 || kept[len(kept)-1].Seq != all {
		t.Errorf("%d are kept, from %d to %d", len(kept), kept[0].Seq, kept[len(kept)-1].Seq)
	}
	if again := l.Between(all-2, all+5); len(again) != 2 || len(l.Story(1)) != 0 {
		t.Errorf("a second reader got %d, and the first message has %d", len(again), len(l.Story(1)))
	}
}

func TestAMovementComesBackAsItWasGiven(t *testing.T) {
	headers := broker.Table{{Name: "id", Value: broker.Int(1<<53 + 1)}}
	bound := broker.Binding{Source: "x", To: broker.KindQueue, Destination: "q", Key: "k.#", Arguments: headers}
	given := broker.Movement{
		Seq: 1, Number: 7, Kind: broker.MoveDeadLettered, Times: 1, Size: 4, Exchange: "x", Key: "k.1",
		Client: "c", Consumer: "tag", Queue: "from", Reason: "expired",
		Message: &broker.Message{Exchange: "x", RoutingKey: "k.1", Properties: broker.Properties{Headers: headers, Type: "t"}, Body: []byte("body")},
		Path:    &broker.Path{Legs: []broker.Leg{{Binding: bound, IsAlternate: true}, {Binding: bound}, {Binding: bound, IsAlternate: true}}, Queues: []string{"q"}},
		Counts:  []broker.QueueCounts{{Queue: "q", Ready: 3, Unacked: 2}},
	}
	var j Journal
	l := j.NewLog(nil)
	l.Add(given, 0)
	got := l.Story(7)[0]
	if given.At = got.At; !reflect.DeepEqual(got, given) || got.At.IsZero() {
		t.Errorf("got %+v with %+v", got, got.Path)
	}
}

func TestAllLogsTogetherStayWithinTheirMemory(t *testing.T) {
	for _, flood := range []struct{ vhosts, messages, size int }{{30, 8000, 1}, {20, 500, 1 << 20}} {
		t.Run(fmt.Sprint(flood.size, " bytes"), func(t *testing.T) {
			body := make([]byte, flood.size)
			before := heapInUse()
			var j Journal
			quiet := j.NewLog(nil)
			quiet.Add(step(j.NextNumber(), broker.MovePublished, nil), 0)
			for range flood.vhosts {
				l := j.NewLog(nil)
				for range flood.messages {
					l.Add(step(j.NextNumber(), broker.MovePublished, body), 0)
				}
			}
			if used := heapInUse() - before; j.bytes > MaxBytes || used > MaxBytes/4*5 {
				t.Errorf("%d bytes are counted, and %d used", j.bytes, used)
			}
			if len(quiet.Between(0, 1)) != 1 {
				t.Error("other vhosts' floods have pushed out a quiet vhost's one message")
			}
			for len(j.logs) > 0 {
				j.logs[0].Close()
			}
			if j.bytes != 0 {
				t.Errorf("%d bytes are left", j.bytes)
			}
			runtime.KeepAlive(body)
		})
	}
}

func TestManyStormsAreWrittenAtASteadyPaceAndCountedExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messages, rounds = 200, 300
		var j Journal
		l, began := j.NewLog(nil), time.Now()
		for range rounds {
			for n := range uint64(messages) {
				l.Add(step(n+1, broker.MoveDelivered, nil), time.Since(began))
				l.Add(step(n+1, broker.MoveRequeued, nil), time.Since(began))
			}
			time.Sleep(100 * time.Millisecond)
			l.Position()
		}
		time.Sleep(time.Second)
		end := l.Position()
		requeues, last := map[uint64]int{}, map[uint64]broker.MovementKind{}
		for _, m := range l.Between(0, end.Last) {
			last[m.Number] = m.Kind
			if m.Kind == broker.MoveRequeued {
				requeues[m.Number] += m.Times
			}
		}
		for n := range uint64(messages) {
			if requeues[n+1] != rounds || last[n+1] != broker.MoveRequeued {
				t.Fatalf("message %d was requeued %d times, and last %s", n+1, requeues[n+1], last[n+1])
			}
		}
		for len(l.kept) > 0 {
			l.dropOldest()
		}
		if j.bytes != 0 || len(l.stories)+len(l.storms) > 0 {
			t.Errorf("an empty log has %d bytes, %d stories and %d storms", j.bytes, len(l.stories), len(l.storms))
		}
		if end.Last > 15*messages || end.Unrecorded > 0 {
			t.Errorf("%+v", end)
		}
	})
}
