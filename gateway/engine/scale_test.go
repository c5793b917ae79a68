package engine

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// workload sets up an engine of some size, and returns one operation on it.
type workload func(b *testing.B, size int) (operation func())

// compareSizes reports what an operation costs at the large size, as a multiple of its cost at the small one.
func compareSizes(b *testing.B, small, large int, setUp workload) {
	const operations = 300_000
	cost := func(size int) float64 {
		operation := setUp(b, size)
		runtime.GC()
		start := time.Now()
		for range operations {
			operation()
		}
		return float64(time.Since(start)) / operations
	}
	var smallCost, largeCost float64
	for b.Loop() {
		smallCost += cost(small)
		largeCost += cost(large)
	}
	b.ReportMetric(smallCost/float64(b.N), "small-ns")
	b.ReportMetric(largeCost/float64(b.N), "large-ns")
	b.ReportMetric(largeCost/smallCost, "ratio")
}

// BenchmarkDeepQueue publishes, requeues and acknowledges, with the queue's depth held steady.
func BenchmarkDeepQueue(b *testing.B) {
	compareSizes(b, 100_000, 1_000_000, func(b *testing.B, size int) func() {
		_, conn := stoppedEngine(b)
		declare(b, conn, "q")
		for range size {
			publish(b, conn, "", "q")
		}
		var last lastTag
		consumer, _ := conn.Consume(context.Background(), broker.Consumption{Queue: "q", Prefetch: 1}, &last)
		return func() {
			publish(b, conn, "", "q")
			if err := consumer.Settle(last.tag, false, broker.Requeue); err != nil {
				b.Fatal(err)
			}
			if err := consumer.Settle(last.tag, false, broker.Ack); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkManyTimers publishes to each queue in turn, while the message that it got last time expires.
func BenchmarkManyTimers(b *testing.B) {
	compareSizes(b, 10_000, 100_000, func(b *testing.B, size int) func() {
		e, conn := stoppedEngine(b)
		names := make([]string, size)
		next := 0
		operation := func() {
			publish(b, conn, "", names[next%size])
			e.Advance(time.Millisecond)
			next++
		}
		for i := range names {
			names[i] = fmt.Sprint("q", i)
			declare(b, conn, names[i], broker.Field{Name: "x-message-ttl", Value: broker.Int(size - 1)})
			operation()
		}
		return operation
	})
}

// BenchmarkExplain compares one explanation with importing the 10,000 queues and 100,000 bindings
// that it looks through.
func BenchmarkExplain(b *testing.B) {
	d := &broker.Definitions{}
	for i := range 100_000 {
		name := fmt.Sprint("q", i%10_000)
		if i < 10_000 {
			d.Queues = append(d.Queues, broker.Queue{Name: name, Durable: true})
		}
		d.Bindings = append(d.Bindings, broker.Binding{
			Source: "amq.topic", Destination: name, To: broker.KindQueue, Key: fmt.Sprint("orders.", i, ".*"),
		})
	}
	text, _ := definitions.Format([]*broker.Definitions{d})
	var importing, explaining time.Duration
	for b.Loop() {
		view := New(Options{StopClock: true}).View("/")
		start := time.Now()
		all, _ := definitions.Parse(text)
		_, _ = view.Import(b.Context(), all)
		imported := time.Now()
		m := &broker.Message{Exchange: "amq.topic", RoutingKey: "orders.77.created"}
		route, err := view.Router().Explain(m, 5)
		if len(route.Queues) != 1 {
			b.Fatal(route.Queues, err)
		}
		importing += imported.Sub(start)
		explaining += time.Since(imported)
	}
	b.ReportMetric(explaining.Seconds()/importing.Seconds(), "ratio")
}
