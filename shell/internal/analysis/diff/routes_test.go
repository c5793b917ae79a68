package diff

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

func init() { _ = flag.Set("rapid.seed", "1") }

var (
	exchangeNames = []string{"x", "y", "z"}
	queueNames    = []string{"p", "q", "r"}
)

func drawTopology(t *rapid.T) *broker.Definitions {
	d := &broker.Definitions{Vhost: broker.Vhost{Name: "/"}}
	for _, name := range exchangeNames {
		x := broker.Exchange{Name: name, Durable: true}
		x.Type = rapid.SampledFrom([]broker.ExchangeType{broker.Topic, broker.Topic, broker.Direct, broker.Fanout}).Draw(t, "type")
		if rapid.IntRange(0, 4).Draw(t, "alternate") == 4 {
			x.Arguments = broker.Table{{Name: "alternate-exchange", Value: broker.String("z")}}
		}
		d.Exchanges = append(d.Exchanges, x)
	}
	for _, name := range queueNames {
		d.Queues = append(d.Queues, broker.Queue{Name: name, Durable: true})
	}
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "#"}), 1, 3)
	for range rapid.IntRange(0, 6).Draw(t, "bindings") {
		b := broker.Binding{Source: rapid.SampledFrom(exchangeNames).Draw(t, "source"), To: broker.KindQueue}
		b.Key = strings.Join(words.Draw(t, "key"), ".")
		b.Destination = rapid.SampledFrom(slices.Concat(queueNames, exchangeNames)).Draw(t, "destination")
		if slices.Contains(exchangeNames, b.Destination) {
			b.To = broker.KindExchange
		}
		d.Bindings = append(d.Bindings, b)
	}
	return d
}

// reaches publishes a message to a new engine with the topology, and looks whether the queue has got it.
func reaches(t *rapid.T, d *broker.Definitions, exchange, key, queue string) bool {
	engine, err := gateway.NewEngine(gateway.EngineOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	admin := engine.View("/")
	if _, err := admin.Import(t.Context(), []*broker.Definitions{d}); err != nil {
		t.Fatal(err)
	}
	conn, err := engine.Connect(t.Context(), broker.Login{User: "guest", Password: "guest", Vhost: "/"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	confirmed := make(chan broker.Outcome, 1)
	conn.Publish(t.Context(), &broker.Message{Exchange: exchange, RoutingKey: key}, func(o broker.Outcome) { confirmed <- o })
	<-confirmed
	info, err := admin.Queue(t.Context(), queue)
	if err != nil {
		t.Fatal(err)
	}
	return info.Ready.Exceeds(0)
}

func TestEachExampleKeyRoutesDifferently(t *testing.T) {
	examples := 0
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawTopology(t), drawTopology(t)
		var report Report
		if err := report.Add(t.Context(), snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, before).Vhosts[0], snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, after).Vhosts[0]); err != nil {
			t.Fatal(err)
		}
		for _, c := range report.Routes {
			examples++
			if reaches(t, before, c.Exchange, c.Key, c.Queue) == c.Reaches || reaches(t, after, c.Exchange, c.Key, c.Queue) != c.Reaches {
				t.Fatalf("untrue: %+v", c)
			}
		}
	})
	if examples < 100 {
		t.Errorf("only %d examples were checked", examples)
	}
}

func TestAllAndAnyOfTheSameHeadersDiffer(t *testing.T) {
	withMatch := func(match string) *snapshot.Vhost {
		arguments := broker.Table{{Name: "x-match", Value: broker.String(match)}, {Name: "a", Value: broker.String("1")}, {Name: "b", Value: broker.String("2")}}
		return snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{
			Queues:   []broker.Queue{{Name: "q", Durable: true}},
			Bindings: []broker.Binding{{Source: "amq.headers", Destination: "q", To: broker.KindQueue, Arguments: arguments}},
		}).Vhosts[0]
	}
	var report Report
	if err := report.Add(t.Context(), withMatch("all"), withMatch("any")); err != nil {
		t.Fatal(err)
	}
	if len(report.Routes) != 1 || !report.Routes[0].Reaches || len(report.Routes[0].Headers) != 1 {
		t.Errorf("one header alone should now reach q, but it found %+v", report.Routes)
	}
}
