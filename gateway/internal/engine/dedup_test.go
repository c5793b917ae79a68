package engine

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestDeduplicationCachesShareALimit(t *testing.T) {
	const limit = minTopologyMemory / cachedKeyCost
	e := New(Options{StopClock: true, LavinMQ: true, MaxMemory: 1 << 20})
	conn, err := e.Connect(t.Context(), broker.Login{}, nil)
	must(t, err)
	deduplicate := broker.Field{Name: "x-message-deduplication", Value: broker.Bool(true)}
	declare(t, conn, "large", deduplicate, number("x-cache-size", 1<<30), number("x-max-length", 1))
	declare(t, conn, "usual", deduplicate)
	send := func(queue string, keys int) {
		for key := range keys {
			m := &broker.Message{RoutingKey: queue}
			m.Headers = broker.Table{number("x-deduplication-header", key)}
			conn.Publish(t.Context(), m, func(o broker.Outcome) { must(t, o.Err) })
		}
	}
	send("large", limit+10)
	if got := len(e.vhosts["/"].queues["large"].duplicates.keys); got != limit {
		t.Errorf("the cache has %d keys, want %d", got, limit)
	}

	send("usual", defaultCacheSize)
	send("usual", defaultCacheSize)
	wantReady(t, e, "usual", defaultCacheSize)

	_, err = conn.DeleteQueue(t.Context(), "large", broker.Condition{})
	must(t, err)
	if e.cachedKeys != defaultCacheSize {
		t.Errorf("%d keys are counted, want %d", e.cachedKeys, defaultCacheSize)
	}
}
