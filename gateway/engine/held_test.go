package engine

import (
	"slices"
	"testing"
	"time"

	"stompsh/gateway/broker"
)

// keeping declares a queue whose messages expire at once, and stay until amq.fanout has passed them on.
const keeping = "x-queue-type=quorum x-message-ttl=0 x-overflow=reject-publish " +
	"x-dead-letter-strategy=at-least-once x-dead-letter-exchange=amq.fanout"

func declareTarget(t *testing.T, conn broker.Conn, name, arguments string) {
	declare(t, conn, name, tableOf(arguments)...)
	must(t, conn.Bind(t.Context(), broker.Binding{Source: "amq.fanout", Destination: name}))
}

// wantHeld checks how many dead letters the queue q keeps.
func wantHeld(t *testing.T, e *Engine, want int) {
	t.Helper()
	if got := *e.vhosts["/"].queues["q"].describeForAPI().DeadLetters; got != want {
		t.Errorf("q holds %d dead letters, want %d", got, want)
	}
}

// pass moves a stopped clock on.
func pass(e *Engine, d time.Duration) {
	for d > 0 {
		d -= e.Advance(d)
	}
}

func TestDeadLettersWaitForARouteAndArriveInOrder(t *testing.T) {
	e, conn := stoppedEngine(t)
	declare(t, conn, "q", tableOf(keeping)...)
	died := broker.Timestamp(e.Now().Unix())
	var sent []byte
	for i := range byte(3 * maxForwarding) {
		conn.Publish(t.Context(), &broker.Message{RoutingKey: "q", Body: []byte{i}}, func(broker.Outcome) {})
		sent = append(sent, i)
	}
	pass(e, 10*forwardRetry)
	declareTarget(t, conn, "dead", "")
	pass(e, forwardRetry-time.Second)
	wantHeld(t, e, len(sent))
	pass(e, time.Second)
	wantHeld(t, e, 0)

	var arrived []byte
	for _, entry := range itemsOf(e.vhosts["/"].queues["dead"].ready.levels[0].fresh) {
		arrived = append(arrived, entry.message.Body[0])
		death := entry.message.Headers.Get("x-death").(broker.Array)[0].(broker.Table)
		if death.Get("count") != broker.Int(1) || death.Get("time") != died {
			t.Fatalf("the retries show in %v", death)
		}
	}
	if !slices.Equal(arrived, sent) {
		t.Errorf("these arrived: %v", arrived)
	}
}

func TestADeadLetterWaitsForEveryQueueAndReachesEachOnce(t *testing.T) {
	e, conn := stoppedEngine(t)
	declare(t, conn, "q", tableOf(keeping)...)
	declareTarget(t, conn, "roomy", "")
	declareTarget(t, conn, "full", "x-max-length=1 x-overflow=reject-publish")
	publish(t, conn, "", "full")
	publish(t, conn, "", "q")
	pass(e, time.Hour)
	wantHeld(t, e, 1)
	_, err := conn.PurgeQueue(t.Context(), "full")
	must(t, err)
	pass(e, forwardRetry)
	wantHeld(t, e, 0)
	wantReady(t, e, "roomy", 1)
	wantReady(t, e, "full", 1)
}

func TestADeadLetterThatWouldCycleIsKept(t *testing.T) {
	e, conn := stoppedEngine(t)
	declareTarget(t, conn, "q", keeping)
	publish(t, conn, "", "q")
	pass(e, time.Hour)
	wantHeld(t, e, 1)
}

func TestKeptDeadLettersCountTowardsMemory(t *testing.T) {
	e, conn := stoppedEngine(t)
	e.options.MaxMemory = 1
	declare(t, conn, "q", tableOf(keeping)...)
	publish(t, conn, "", "q")
	var outcome broker.Outcome
	conn.Publish(t.Context(), &broker.Message{RoutingKey: "q"}, func(o broker.Outcome) { outcome = o })
	if broker.CodeOf(outcome.Err) != broker.ResourceError {
		t.Errorf("the next publish got %v", outcome.Err)
	}
}

func TestOnly43PurgesDeadLetters(t *testing.T) {
	for version, want := range map[string]int{"4.2.5": 0, "4.3.5": 1} {
		e, conn := engineOf(t, version)
		declare(t, conn, "q", tableOf(keeping)...)
		publish(t, conn, "", "q")
		if purged, err := conn.PurgeQueue(t.Context(), "q"); err != nil || purged != want {
			t.Errorf("%s purged %d: %v", version, purged, err)
		}
		wantHeld(t, e, 1-want)
	}
}

// openEngine opens a data folder under RabbitMQ 4.3's rules. The caller closes the engine.
func openEngine(t *testing.T, folder string) (*Engine, broker.Conn) {
	e, err := Open(Options{DataDir: folder, StopClock: true, RabbitMQ43: true})
	must(t, err)
	conn, err := e.Connect(t.Context(), broker.Login{}, broker.NoWatcher{})
	must(t, err)
	return e, conn
}

func TestKeptDeadLettersOutliveTheProcess(t *testing.T) {
	folder := t.TempDir()
	e, conn := openEngine(t, folder)
	declare(t, conn, "q", tableOf(keeping)...)
	publish(t, conn, "", "q")
	memory := e.memory
	must(t, e.Close())

	e, conn = openEngine(t, folder)
	wantHeld(t, e, 1)
	if e.memory != memory {
		t.Errorf("it counts for %d bytes, and did for %d", e.memory, memory)
	}
	declareTarget(t, conn, "dead", "x-queue-type=quorum")
	e.Restart()
	wantReady(t, e, "dead", 1)
	must(t, e.Close())

	e, _ = openEngine(t, folder)
	wantHeld(t, e, 0)
	wantReady(t, e, "dead", 1)
	if reason := e.vhosts["/"].queues["dead"].ready.first().message.Headers.Get("x-first-death-reason"); reason != broker.String("expired") {
		t.Errorf("it died as %v", reason)
	}
	must(t, e.Close())
}

func TestAFolderOpensWholeUnderLavinMQsRules(t *testing.T) {
	const byPolicy = "message-ttl=0 overflow=reject-publish dead-letter-strategy=at-least-once dead-letter-exchange=amq.fanout"
	policy := broker.Policy{Name: "p", Pattern: "^q$", ApplyTo: "quorum_queues", Definition: tableOf(byPolicy)}
	openAsLavinMQ := func(folder string) (*Engine, broker.Conn) {
		e, err := Open(Options{DataDir: folder, StopClock: true, LavinMQ: true})
		must(t, err)
		conn, err := e.Connect(t.Context(), broker.Login{}, broker.NoWatcher{})
		must(t, err)
		return e, conn
	}
	for _, arguments := range []string{keeping, "x-queue-type=quorum"} {
		folder := t.TempDir()
		e, conn := openEngine(t, folder)
		must(t, e.View("/").SetPolicy(t.Context(), policy))
		declare(t, conn, "q", tableOf(arguments)...)
		publish(t, conn, "", "q")
		must(t, e.Close())

		e, conn = openAsLavinMQ(folder)
		declareTarget(t, conn, "dead", "x-queue-type=quorum")
		if kept := e.vhosts["/"].queues["q"].heldDepth().Messages; kept != 1 {
			t.Errorf("with %s, q keeps %d dead letters", arguments, kept)
		}
		must(t, e.Close())

		e, _ = openEngine(t, folder)
		wantReady(t, e, "dead", 1)
		must(t, e.Close())

		// A message that is not persistent has a record too, which must go with it.
		e, conn = openAsLavinMQ(folder)
		_, err := conn.PurgeQueue(t.Context(), "dead")
		must(t, err)
		must(t, e.Close())
		e, _ = openEngine(t, folder)
		wantReady(t, e, "dead", 0)
		must(t, e.Close())
	}
}
