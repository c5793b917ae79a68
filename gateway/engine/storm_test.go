package engine

import (
	"fmt"
	"testing"
	"time"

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

func TestManyCopiesDownOneChainAreNoStorm(t *testing.T) {
	const copies = maxRepeats + 5
	e, conn := stoppedEngine(t)
	declare(t, conn, "end")
	declare(t, conn, "via", overflowTo("end")...)
	declareOnFanout(t, conn, copies, overflowTo("via")...)
	publish(t, conn, "amq.fanout", "")
	wantReady(t, e, "end", copies)
}

func TestAStormIsCutThoughEveryOtherHopIsSingle(t *testing.T) {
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

// Each queue holds a message of its own, so one publish sets off as many storms as there are queues.
func TestManyStormsAtOnceWaitInBoundedMemory(t *testing.T) {
	const queues = 600
	e, conn := stoppedEngine(t)
	declareOnFanout(t, conn, queues, number("x-max-length", 1), text("x-dead-letter-exchange", "amq.fanout"))
	for i := range queues {
		publish(t, conn, "", fmt.Sprint("q", i))
	}
	var waiting []int
	e.OnWarning(func(string) { waiting = append(waiting, e.deadLetters.length) })
	publish(t, conn, "amq.fanout", "")
	if len(waiting) != 1 || waiting[0] > maxCopies+(copiesPerMessage+2)*queues {
		t.Errorf("dead letters that waited at each warning: %v", waiting)
	}
}

func TestManyMessagesMayEachFanOutAndPassOn(t *testing.T) {
	const messages = maxCopies/2 + 5
	e, conn := stoppedEngine(t)
	declare(t, conn, "end")
	declareOnFanout(t, conn, 2, overflowTo("end")...)
	declare(t, conn, "source", number("x-message-ttl", 1), text("x-dead-letter-exchange", "amq.fanout"))
	for range messages {
		publish(t, conn, "", "source")
	}
	e.Advance(time.Second)
	wantReady(t, e, "end", 2*messages)
}
