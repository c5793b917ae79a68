package engine

import (
	"testing"
	"time"

	"stompsh/gateway/broker"
)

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
