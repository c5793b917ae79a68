package snapshot

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
)

var rabbitMQ = broker.Release{Version: broker.DefaultVersion}

func TestAPartIsWholeOnlyOnceItHasBeenSeen(t *testing.T) {
	v := New(rabbitMQ, time.Time{}).Add(broker.Vhost{Name: "/"})
	for part := range Everything.Each() {
		if part.String() == "" || v.RequireWhole(part) == nil {
			t.Errorf("part %d, %q, is whole before it is loaded", part, part)
		}
		v.Saw(part)
		if err := v.RequireWhole(part); err != nil {
			t.Error(err)
		}
	}
}

func TestASnapshotIsWrittenWithItsGaps(t *testing.T) {
	text, err := json.Marshal(FromDefinitions(rabbitMQ, &broker.Definitions{Queues: []broker.Queue{{Name: "q"}}}))
	for _, want := range []string{`"rules":{"version":"4.2.5"}`, `"messages_ready":null`, `"consumers":"a definitions file has none"`} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s (%v)", want, text, err)
		}
	}
}

func TestThePolicyThatTheBrokerReportsWins(t *testing.T) {
	limit := func(name string, n int) broker.Policy {
		return broker.Policy{Name: name, Pattern: ".", ApplyTo: "all", Definition: broker.Table{}.With("max-length", broker.Int(n))}
	}
	// The two have the same priority, so a broker may choose either.
	for reported, want := range map[string]int{"a": 1, "b": 2, "": broker.NoLimit, "deleted since": -1} {
		v := New(rabbitMQ, time.Time{}).Add(broker.Vhost{Name: "/"})
		v.Policies = []broker.Policy{limit("a", 1), limit("b", 2)}
		v.Saw(Policies)
		v.Queues = []broker.QueueInfo{{Queue: broker.Queue{Name: "q"}, Reported: broker.ReportedPolicies{Policy: &reported}}}
		v.Index()
		if q := v.Queue("q"); q.LimitsKnown() != (want >= 0) || want >= 0 && q.Limits.MaxLength != want {
			t.Errorf("reported %q: got %+v, known: %v", reported, q.Limits, q.LimitsKnown())
		}
	}
}
