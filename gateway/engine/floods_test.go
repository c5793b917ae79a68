//go:build floods

package engine

import (
	"fmt"
	"testing"
	"time"

	"stompsh/gateway/broker"
)

func TestManyCopiesDownOneChainAreNoStorm(t *testing.T) {
	const copies = maxRepeats + 5
	e, conn := stoppedEngine(t)
	declare(t, conn, "end")
	declare(t, conn, "via", overflowTo("end")...)
	declareOnFanout(t, conn, copies, overflowTo("via")...)
	publish(t, conn, "amq.fanout", "")
	wantReady(t, e, "end", copies)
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

func TestAStormOfKeptDeadLettersStaysNearTheMemoryLimit(t *testing.T) {
	e, conn := stoppedEngine(t)
	e.options.MaxMemory = 1 << 20
	for _, name := range "abcdefghijkl" {
		declareTarget(t, conn, string(name), keeping)
	}
	publish(t, conn, "", "a")
	pass(e, 24*time.Hour)
	if e.memory > 2*e.options.MaxMemory {
		t.Errorf("the messages take %d bytes", e.memory)
	}
}

const mostKeys = minTopologyMemory / cachedKeyCost

var deduplicate = broker.Field{Name: "x-message-deduplication", Value: broker.Bool(true)}

func smallLavinMQ(t *testing.T) (*Engine, broker.Conn) {
	e := New(Options{StopClock: true, LavinMQ: true, MaxMemory: 1 << 20})
	conn, err := e.Connect(t.Context(), broker.Login{}, nil)
	must(t, err)
	return e, conn
}

func sendKeys(t *testing.T, conn broker.Conn, queue string, keys int) {
	for key := range keys {
		m := &broker.Message{RoutingKey: queue}
		m.Headers = broker.Table{number("x-deduplication-header", key)}
		conn.Publish(t.Context(), m, func(o broker.Outcome) { must(t, o.Err) })
	}
}

func TestDeduplicationCachesShareALimit(t *testing.T) {
	e, conn := smallLavinMQ(t)
	warnings := 0
	e.OnWarning(func(string) { warnings++ })
	declare(t, conn, "large", deduplicate, number("x-cache-size", 1<<30), number("x-max-length", 1))
	declare(t, conn, "usual", deduplicate)
	sendKeys(t, conn, "large", mostKeys+10)
	if got := len(e.vhosts["/"].queues["large"].duplicates.keys); got != mostKeys || warnings != 1 {
		t.Errorf("the cache has %d keys after %d warnings, want %d after 1", got, warnings, mostKeys)
	}

	sendKeys(t, conn, "usual", defaultCacheSize)
	sendKeys(t, conn, "usual", defaultCacheSize)
	wantReady(t, e, "usual", defaultCacheSize)

	_, err := conn.DeleteQueue(t.Context(), "large", broker.Condition{})
	must(t, err)
	if e.cachedKeys != defaultCacheSize {
		t.Errorf("%d keys are counted, want %d", e.cachedKeys, defaultCacheSize)
	}
}

func TestExpiredKeysMakeRoomForOtherCaches(t *testing.T) {
	e, conn := smallLavinMQ(t)
	declare(t, conn, "idle", deduplicate, number("x-cache-size", 1<<30), number("x-cache-ttl", 1), number("x-max-length", 1))
	declare(t, conn, "busy", deduplicate, number("x-cache-size", 1000))
	sendKeys(t, conn, "idle", mostKeys+10)
	e.Advance(time.Second)

	sendKeys(t, conn, "busy", 200)
	sendKeys(t, conn, "busy", 200)
	wantReady(t, e, "busy", 200)
}
