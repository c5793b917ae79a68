package graph_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

func TestNameFilter(t *testing.T) {
	for pattern, want := range map[string]bool{
		"": true, "ders": true, "orders.*": true, "orders.e?": true,
		"ders*": false, "orders.?": false, "o.ders*": false,
	} {
		if got := graph.NameFilter(pattern)("other", "orders.eu"); got != want {
			t.Errorf("%q: got %v", pattern, got)
		}
	}
}

// names lists a graph's exchanges and then its queues, each sorted.
func names(g event.Graph) string {
	var exchanges, queues []string
	for _, x := range g.Exchanges {
		exchanges = append(exchanges, x.Name)
	}
	for _, q := range g.Queues {
		queues = append(queues, q.Name)
	}
	slices.Sort(exchanges)
	slices.Sort(queues)
	return strings.Join(exchanges, ",") + " | " + strings.Join(queues, ",")
}

func TestSurveyAndNarrow(t *testing.T) {
	const setUp = `exchange declare orders topic
exchange declare dlx direct
queue declare eu x-dead-letter-exchange=dlx x-dead-letter-routing-key=late
queue declare us
queue declare late
queue declare bad
bind orders eu eu.#
bind orders us us.#
bind dlx late late
bind dlx bad bad
subscribe us --id worker`
	commandtest.With(t, setUp, func(sh *commandtest.Shell) {
		view, err := sh.Hub.Current.Inspect().Load(t.Context(), graph.Parts)
		if err != nil {
			t.Fatal(err)
		}
		g := graph.Draw(view)
		for name, want := range map[string]string{
			"":        "dlx,orders | bad,eu,late,us",
			"eu":      "dlx,orders | eu,late",
			"bad":     "dlx | bad",
			"worker":  "orders | us",
			"ba?":     "dlx | bad",
			"nothing": " | ",
		} {
			if got := names(graph.Narrow(g, name)); got != want {
				t.Errorf("%q: got %q, want %q", name, got, want)
			}
		}
	})
}

func TestExplainNamesObstacles(t *testing.T) {
	for _, test := range []struct{ setUp, want string }{
		{"subscribe q", ""},
		{"queue declare q", "no consumer: it would wait in the queue"},
		{"subscribe q\nsubscribe q", "2 consumers compete: only one of them would get it"},
		{"subscribe q\nqueue pause q", "the queue is paused, and delivers nothing"},
		{
			"subscribe q --id w --ack client --prefetch 1\nsend q one",
			"w is blocked: its prefetch is full (1 of 1 unacked)",
		},
		{
			"queue declare q x-max-length=1 x-overflow=reject-publish\nsend q one",
			"no consumer: it would wait in the queue; the queue is at its max-length of 1: the publish would be nacked",
		},
	} {
		commandtest.With(t, test.setUp, func(sh *commandtest.Shell) {
			vhost := sh.Hub.Current.Inspect()
			e, err := graph.Explain(t.Context(), vhost, &broker.Message{RoutingKey: "q"},
				graph.MissesShown)
			if err != nil || len(e.Arrivals) != 1 {
				t.Fatalf("%q: got %v, %v", test.setUp, e, err)
			}
			if got := strings.Join(e.Arrivals[0].Obstacles, "; "); got != test.want {
				t.Errorf("%q: got %q, want %q", test.setUp, got, test.want)
			}
		})
	}
}

func TestABindingToAnExchangeDoesNotBindTheQueueOfThatName(t *testing.T) {
	g := graph.Draw(snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{
		Queues:   []broker.Queue{{Name: "orders"}},
		Bindings: []broker.Binding{{Source: "all", Destination: "orders", To: broker.KindExchange}},
	}).Vhosts[0])
	if len(g.Bindings) != 2 || g.Bindings[1].Source != "" {
		t.Errorf("the queue lacks its default binding: %+v", g.Bindings)
	}
}
