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

// keysUpTo returns every key of one word to some number of words. Besides those of drawTopology, there is one that no binding has.
func keysUpTo(length int) []string {
	keys := []string{"a", "b", "c"}
	for i := 0; strings.Count(keys[i], ".")+1 < length; i++ {
		keys = append(keys, keys[i]+".a", keys[i]+".b", keys[i]+".c")
	}
	return keys
}

// A lesson's verdict rests on the search missing nothing where a learner's bindings differ a little from the solution's.
func TestASmallChangeIsFoundIfAnyShortKeyShowsIt(t *testing.T) {
	keys := append(keysUpTo(6), "", "*", "#", "a.*")
	rapid.Check(t, func(t *rapid.T) {
		d := drawTopology(t)
		changed := *d
		more := drawTopology(t).Bindings
		changed.Bindings = slices.Concat(d.Bindings[min(1, len(d.Bindings)):], more[:min(2, len(more))])
		rules := broker.Release{Version: broker.DefaultVersion}
		before, after := snapshot.FromDefinitions(rules, d).Vhosts[0], snapshot.FromDefinitions(rules, &changed).Vhosts[0]
		found, err := RoutesFrom(t.Context(), before, after, "x", nil)
		if err != nil {
			t.Fatal(err)
		}
		if len(found) > 0 {
			return
		}
		for _, key := range keys {
			m := &broker.Message{Exchange: "x", RoutingKey: key}
			was, _ := before.Route(m) // Without headers, nothing is refused.
			is, _ := after.Route(m)
			if !slices.Equal(slices.Sorted(slices.Values(was.Queues)), slices.Sorted(slices.Values(is.Queues))) {
				t.Fatalf("%s reached %v and reaches %v, but no change was found\n%v\n%v\n%v", key, was.Queues, is.Queues, d.Exchanges, d.Bindings, changed.Bindings)
			}
		}
	})
}

func TestPatternsThatDifferOnlyOnRareKeysAreToldApart(t *testing.T) {
	with := func(patterns string) *snapshot.Vhost {
		d := &broker.Definitions{Queues: []broker.Queue{{Name: "q", Durable: true}}}
		for key := range strings.FieldsSeq(patterns) {
			d.Bindings = append(d.Bindings, broker.Binding{Source: "amq.topic", Destination: "q", To: broker.KindQueue, Key: key})
		}
		return snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, d).Vhosts[0]
	}
	for patterns, want := range map[string]string{
		"a *.a *.*.a *.*.*.a *.*.*.*.a": "x.x.x.x.x.a",
		"a x.#.a":                       "word2.a",
		"a *.#.a":                       "",
		"#.#.a":                         "",
	} {
		found, err := RoutesFrom(t.Context(), with("#.a"), with(patterns), "amq.topic", nil)
		var got string
		for _, change := range found {
			got += change.Key
		}
		if err != nil || got != want || want == "" && len(found) > 0 {
			t.Errorf("%s: want the key %q, got %+v, %v", patterns, want, found, err)
		}
	}
	if _, err := RoutesFrom(t.Context(), with("#.a"), with("#.a"+strings.Repeat(".*", 20)), "amq.topic", nil); err == nil {
		t.Error("a search that was given up has a result")
	}
}

func TestABindingThatTakesKeysFromTheAlternateIsFound(t *testing.T) {
	with := func(more ...broker.Binding) *snapshot.Vhost {
		toAlternate := broker.Table{{Name: "alternate-exchange", Value: broker.String("amq.topic")}}
		return snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{
			Exchanges: []broker.Exchange{{Name: "x", Type: broker.Topic, Durable: true, Arguments: toAlternate}},
			Queues:    []broker.Queue{{Name: "q", Durable: true}},
			Bindings:  append(more, broker.Binding{Source: "amq.topic", Destination: "q", To: broker.KindQueue, Key: "a.*"}),
		}).Vhosts[0]
	}
	deadEnd := broker.Binding{Source: "x", Destination: "amq.direct", To: broker.KindExchange, Key: "*.b"}
	var report Report
	if err := report.Add(t.Context(), with(), with(deadEnd)); err != nil {
		t.Fatal(err)
	}
	if len(report.Routes) != 1 || report.Routes[0].Key != "a.b" || report.Routes[0].Reaches {
		t.Errorf("a.b should no longer reach q, but it found %+v", report.Routes)
	}
}
