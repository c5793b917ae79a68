//go:build !windows

// Package bystander tests the promise that stompsh harms nothing by default.
//
// In each case an outside client, the bystander, owns random queues, exchanges and numbered messages, and keeps publishing.
// The shell runs random steps beside it, without any flag of consent. Afterwards each message must be where it would have
// been, in order and unchanged, unless a step's words asked otherwise. A case's number is its seed.
package bystander

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"stompsh/gateway"
	"stompsh/shell/internal/shelltest"
)

var (
	firstCase = flag.Int("first", 1, "the number of the first case")
	caseCount = flag.Int("cases", shelltest.Rounds(20, 100), "how many cases to run")
	only10    = flag.Bool("amqp10", false, "run every case over AMQP 1.0")
	focus     = flag.String("command", "", "draw mostly this command")
)

// patience is how long a test waits for something that must happen.
const patience = 60 * time.Second

func TestMain(m *testing.M) { shelltest.Main(m) }

// server holds the addresses of a broker.
type server struct{ amqp, stomp, api string }

func startEngine(t *testing.T) server {
	engine, err := gateway.NewEngine(gateway.EngineOptions{})
	check(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	const anyPort = "127.0.0.1:0"
	s, err := gateway.Serve(engine, gateway.ServeOptions{AMQP: anyPort, STOMP: anyPort, HTTP: anyPort})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return server{amqp: s.AMQPURL(), stomp: s.STOMPURL(), api: s.HTTPURL()}
}

func TestBystanderOnTheEngine(t *testing.T) { runCases(t, startEngine) }

func runCases(t *testing.T, serverFor func(*testing.T) server) {
	for n := *firstCase; n < *firstCase+*caseCount; n++ {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			t.Parallel()
			runCase(t, serverFor(t), dice{rand.New(rand.NewPCG(uint64(n), 0))})
		})
	}
}

func runCase(t *testing.T, s server, d dice) {
	w := buildWorld(t, s, d)
	visit := drawVisit(t, w, d)
	before := w.definitions()

	stopPublishing := w.keepPublishing()
	visit.run()
	w.unblock(visit.steps)
	stopPublishing()

	j := newJudge(w, visit)
	if visit.changesNothing() {
		j.compareDefinitions(before)
	}
	j.examine()
	t.Logf("%s\n%s\nThe shell printed:\n%.3000s", w, visit, visit.output)
	for _, fault := range j.faults {
		t.Error(fault)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dice makes a case's random choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func numbered(prefix string, n int) string { return fmt.Sprintf("%s%d", prefix, n) }
