package engine

import (
	"context"
	"flag"
	"os"
	"testing"

	"stompsh/gateway/broker/brokertest"

	"stompsh/gateway/broker"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	os.Exit(m.Run())
}

func stoppedEngine(t testing.TB) (*Engine, broker.Conn) {
	e := New(Options{StopClock: true})
	conn, err := e.Connect(context.Background(), broker.Login{}, broker.NoWatcher{})
	if err != nil {
		t.Fatal(err)
	}
	return e, conn
}

func declare(t testing.TB, conn broker.Conn, name string, arguments ...broker.Field) {
	spec := broker.Queue{Name: name, Durable: true, Arguments: arguments}
	if _, err := conn.DeclareQueue(context.Background(), spec); err != nil {
		t.Fatal(err)
	}
}

func publish(t testing.TB, conn broker.Conn, exchange, key string) {
	m := &broker.Message{Exchange: exchange, RoutingKey: key, Body: make([]byte, 16)}
	conn.Publish(context.Background(), m, func(o broker.Outcome) {
		if !o.Routed {
			t.Fatalf("not routed: %v", o.Err)
		}
	})
}

type lastTag struct{ tag uint64 }

func (l *lastTag) Deliver(d broker.Delivery) { l.tag = d.Tag }
func (*lastTag) Cancelled(string)            {}
func (*lastTag) Backlog() <-chan struct{}    { return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func number(name string, value int) broker.Field {
	return broker.Field{Name: name, Value: broker.Int(value)}
}

func text(name, value string) broker.Field {
	return broker.Field{Name: name, Value: broker.String(value)}
}

func wantReady(t *testing.T, e *Engine, queue string, want int) {
	t.Helper()
	if got, _ := e.vhosts["/"].queues[queue].depth(); got != want {
		t.Errorf("%s has %d messages ready, want %d", queue, got, want)
	}
}

// startEngine starts an engine that is closed when the test ends.
func startEngine(t *testing.T, options Options) *Engine {
	t.Helper()
	e := brokertest.Must(Open(options))
	t.Cleanup(func() { must(t, e.Close()) })
	return e
}
