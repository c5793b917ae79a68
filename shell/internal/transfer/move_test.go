package transfer

import (
	"slices"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/target"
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
			engine := must(target.New(target.Address{Protocol: target.Embedded}, gateway.EngineOptions{}))
			defer func() { _ = engine.Close() }()
			conn := must(engine.Broker.Connect(ctx, broker.Login{Vhost: "/"}, broker.NoWatcher{}))
			site := Site{Conn: conn, Look: inspect.Vhost{Name: "/", Target: engine}, Out: discard{}}
			must(conn.DeclareQueue(ctx, broker.Queue{Name: "from", Durable: true}))
			must(conn.DeclareQueue(ctx, broker.Queue{Name: "to", Durable: true, Arguments: test.arguments}))
			for _, body := range []string{"a", "b", "c"} {
				site.publish(ctx, &broker.Message{RoutingKey: "from", Body: []byte(body)})
			}
			source := must(Open(ctx, site, "from", false))
			report, err := Move{
				From: source,
				Sink: NewSink(site, source, Waiver{}),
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
