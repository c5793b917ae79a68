package transfer

import (
	"cmp"
	"errors"
	"slices"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot/ledger"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type discard struct{}

func (discard) Emit(event.Event) {}
func (discard) Flush() error     { return nil }

// soleClient is the history and the connection of a run that has an engine to itself, and no consumer.
type soleClient struct{ inspect.Connection }

func (soleClient) Alone() bool                         { return true }
func (soleClient) CleansUp() bool                      { return false }
func (soleClient) OwnConsumers() []broker.ConsumerInfo { return nil }

func newSite(t *testing.T) Site {
	engine := must(target.New(target.Address{Protocol: target.Embedded}, gateway.EngineOptions{}))
	t.Cleanup(func() { _ = engine.Close() })
	conn := must(engine.Broker.Connect(t.Context(), broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	look := inspect.Vhost{Name: "/", Target: engine}
	guarded := inspect.Vhost{Name: "/", Target: engine, Ledger: ledger.New(), Connection: soleClient{}}
	return Site{Conn: conn, Look: look, Guard: guard.Guard{Vhost: guarded, History: soleClient{}}, Out: discard{}}
}

func sinkFor(site Site, source *Source) *Sink {
	sink := NewSink(site)
	sink.Origin, sink.Beside = source, true
	return sink
}

func TestMoveLosesNoMessage(t *testing.T) {
	maxTwo := broker.Table{{Name: "x-max-length", Value: broker.Int(2)}}
	rejects := maxTwo.With("x-overflow", broker.String("reject-publish"))
	isB := func(d *broker.Delivery) bool { return string(d.Body) == "b" }
	for name, test := range map[string]struct {
		arguments broker.Table
		wanted    func(*broker.Delivery) bool
		from, to  []string
		fails     bool
	}{
		"all":            {to: []string{"a", "b", "c"}},
		"filtered":       {wanted: isB, from: []string{"a", "c"}, to: []string{"b"}},
		"drop-head":      {arguments: maxTwo, from: []string{"c"}, to: []string{"a", "b"}, fails: true},
		"reject-publish": {arguments: rejects, from: []string{"c"}, to: []string{"a", "b"}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			site := newSite(t)
			conn := site.Conn
			must(conn.DeclareQueue(ctx, broker.Queue{Name: "from", Durable: true}))
			must(conn.DeclareQueue(ctx, broker.Queue{Name: "to", Durable: true, Arguments: test.arguments}))
			for _, body := range []string{"a", "b", "c"} {
				site.publish(ctx, &broker.Message{RoutingKey: "from", Body: []byte(body)})
			}
			source := must(Open(ctx, site, "from", Purpose{}))
			report, err := Move{
				From: source,
				Sink: sinkFor(site, source),
				Plan: Plan{
					To:         &Address{Key: "to"},
					Wanted:     func(d *broker.Delivery) (bool, error) { return test.wanted == nil || test.wanted(d), nil },
					Limit:      broker.NoLimit,
					AfterBatch: func(int) error { return nil },
				},
			}.Run(ctx)
			if (err != nil) != test.fails || report.Moved != len(test.to) || report.PutBack != len(test.from) {
				t.Errorf("got %+v, %v", report, err)
			}
			if err := source.Close(ctx); err != nil {
				t.Fatal(err)
			}
			for queue, want := range map[string][]string{"from": test.from, "to": test.to} {
				var got []string
				fetcher := must(conn.Fetch(ctx, queue))
				for d := must(fetcher.Next(ctx)); d != nil; d = must(fetcher.Next(ctx)) {
					got = append(got, string(d.Body))
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s holds %q, want %q", queue, got, want)
				}
			}
		})
	}
}

func TestAMoveCopiesNothingOnceItsSourceIsLost(t *testing.T) {
	ctx := t.Context()
	site := newSite(t)
	quorum := broker.Table{{Name: "x-queue-type", Value: broker.String(broker.Quorum)}}
	must(site.Conn.DeclareQueue(ctx, broker.Queue{Name: "from", Durable: true, Arguments: quorum}))
	must(site.Conn.DeclareQueue(ctx, broker.Queue{Name: "to", Durable: true}))
	for range 20 {
		site.publish(ctx, &broker.Message{RoutingKey: "from"})
	}
	// Only a connection over the network can be lost.
	server := must(gateway.Serve(site.Look.Target.Engine, gateway.ServeOptions{AMQP: "0"}))
	t.Cleanup(func() { _ = server.Close() })
	address := must(target.ParseAddress(server.AMQPURL()))
	address.API = "none"
	served := must(target.New(address, gateway.EngineOptions{}))
	t.Cleanup(func() { _ = served.Close() })
	sourceSite := site
	sourceSite.Conn = must(served.Broker.Connect(ctx, broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	source := must(Open(ctx, sourceSite, "from", Purpose{}))
	errLost := errors.New("the connection was lost")
	loseSource := func(int) error {
		if err := source.fetch(ctx, 5); err != nil || !source.mustFinish() {
			t.Fatalf("the move has no message in hand: %v", err)
		}
		return cmp.Or(sourceSite.Conn.Close(ctx), errLost)
	}
	plan := Plan{To: &Address{Key: "to"}, Limit: broker.NoLimit, AfterBatch: loseSource}
	report, err := Move{From: source, Sink: NewSink(site), Plan: plan}.Run(ctx)
	if !errors.Is(err, errLost) || report.Moved != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
	if got := must(site.Conn.CheckQueue(ctx, "to")).Ready; got != 1 {
		t.Errorf("%d copies were published for the one message that was moved", got)
	}
}
