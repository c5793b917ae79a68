package engine

import (
	"fmt"
	"testing"

	"stompsh/gateway/broker"
)

func declareOnFanout(t *testing.T, conn broker.Conn, queues int, arguments ...broker.Field) {
	for i := range queues {
		name := fmt.Sprint("q", i)
		declare(t, conn, name, arguments...)
		must(t, conn.Bind(t.Context(), broker.Binding{Source: "amq.fanout", Destination: name}))
	}
}

// overflowTo returns the arguments of a queue that passes each message straight on to another.
func overflowTo(queue string) []broker.Field {
	return []broker.Field{
		number("x-max-length", 0), text("x-dead-letter-exchange", ""), text("x-dead-letter-routing-key", queue),
	}
}

// With a length above zero, each dead letter pushes out another message, and is not itself dead-lettered at once.
func TestAStormIsCutWhateverTheQueuesLength(t *testing.T) {
	t.Parallel()
	for _, length := range []int{0, 1, 50} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			e, conn := stoppedEngine(t)
			warnings := 0
			e.OnWarning(func(string) { warnings++ })
			declareOnFanout(t, conn, 8, number("x-max-length", length), text("x-dead-letter-exchange", "amq.fanout"))
			for range length + 1 {
				publish(t, conn, "amq.fanout", "")
			}
			if warnings != 1 {
				t.Errorf("got %d warnings, want 1", warnings)
			}
			wantReady(t, e, "q0", length)
		})
	}
}

func TestAStormIsCutThoughEveryOtherHopIsSingle(t *testing.T) {
	t.Parallel()
	e, conn := stoppedEngine(t)
	warnings := 0
	e.OnWarning(func(string) { warnings++ })
	for i := range 12 {
		first, second := fmt.Sprint("first", i), fmt.Sprint("second", i)
		declare(t, conn, first, overflowTo(second)...)
		declare(t, conn, second, number("x-max-length", 0), text("x-dead-letter-exchange", "amq.fanout"))
		must(t, conn.Bind(t.Context(), broker.Binding{Source: "amq.fanout", Destination: first}))
	}
	publish(t, conn, "amq.fanout", "")
	if warnings != 1 {
		t.Errorf("got %d warnings, want 1", warnings)
	}
}

func TestALargeDeadLetterMayPushOutManyThatFanOut(t *testing.T) {
	t.Parallel()
	const small = maxRepeats + 5
	e, conn := stoppedEngine(t)
	declareOnFanout(t, conn, 2)
	declare(t, conn, "full", number("x-max-length-bytes", small), text("x-dead-letter-exchange", "amq.fanout"))
	declare(t, conn, "via", overflowTo("full")...)
	send := func(queue string, size int) {
		m := &broker.Message{RoutingKey: queue, Body: make([]byte, size)}
		conn.Publish(t.Context(), m, func(o broker.Outcome) { must(t, o.Err) })
	}
	for range small {
		send("full", 1)
	}
	send("via", small)
	wantReady(t, e, "q0", small)
	wantReady(t, e, "q1", small)
}
