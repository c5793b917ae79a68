package definitions_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

func parse(t *testing.T, text string) []*broker.Definitions {
	t.Helper()
	all, err := definitions.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestParseUsesRabbitMQsDefaults(t *testing.T) {
	// Field names are case-sensitive, and a policy's vhost does not make this a whole broker's file.
	got := parse(t, `{
		"exchanges": [{"name": "x", "type": "topic"}],
		"queues": [{"name": "q", "Durable": false, "arguments": {"x-queue-type": "undefined", "x-expires": 5}}],
		"policies": [{"vhost": "other", "name": "p", "pattern": "^q"}]
	}`)
	want := &broker.Definitions{
		Exchanges: []broker.Exchange{{Name: "x", Type: broker.Topic, Durable: true}},
		Queues: []broker.Queue{
			{Name: "q", Durable: true, Arguments: broker.Table{{Name: "x-expires", Value: broker.Int(5)}}},
		},
		Policies: []broker.Policy{{Name: "p", Pattern: "^q", ApplyTo: "all"}},
	}
	if len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		t.Errorf("got %d vhosts, the first %+v", len(got), got[0])
	}
}

func TestUnlistedVhostMustExist(t *testing.T) {
	got := parse(t, `{"vhosts": [{"name": "a", "tags": "x, y"}], "queues": [{"vhost": "b", "name": "q"}]}`)
	if len(got) != 2 {
		t.Fatalf("got %d vhosts", len(got))
	}
	if a := got[0]; a.Vhost.Name != "a" || a.VhostMustExist || !slices.Equal(a.Tags, []string{"x", "y"}) {
		t.Errorf("the listed vhost is %+v", a)
	}
	if b := got[1]; b.Vhost.Name != "b" || !b.VhostMustExist {
		t.Errorf("the unlisted vhost is %+v", b)
	}
}

func TestRemarksNameWhatIsLeftOut(t *testing.T) {
	got := parse(t, `{
		"exchanges": [{"name": "amq.topic", "type": "topic"}, {"name": "amq.mine", "type": "topic"}],
		"queues": [{"name": "q", "type": "quorum"}]
	}`)[0]
	want := []string{
		"exchange 'amq.mine' was left out: RabbitMQ passes over any whose name starts with amq.",
		"the type of queue 'q' is ignored, as RabbitMQ ignores it: only the argument x-queue-type makes it quorum",
	}
	says := func(r broker.Remark, text string) bool { return r.String() == text }
	if !slices.EqualFunc(got.Remarks, want, says) || len(got.Exchanges) != 0 {
		t.Errorf("got exchanges %v, and remarks %q", got.Exchanges, got.Remarks)
	}
}

func TestOperatorPolicyAsPairs(t *testing.T) {
	got := parse(t, `{"parameters": [{"component": "operator_policy", "name": "cap", "value":
		{"pattern": ".", "apply-to": "queues", "priority": 2, "definition": [["max-length", 10]]}}]}`)[0]
	want := []broker.Policy{{
		Name:       "cap",
		Pattern:    ".",
		ApplyTo:    "queues",
		Priority:   2,
		Operator:   true,
		Definition: broker.Table{{Name: "max-length", Value: broker.Int(10)}},
	}}
	if !reflect.DeepEqual(got.Policies, want) {
		t.Errorf("got %+v", got.Policies)
	}
}

func TestParseLocatesTheFirstMistake(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"{\n\"queues\": [,]}", "line 2 is not JSON"},
		{`[]`, "it is not a JSON object"},
		{`{"users": []}`, "it has no vhosts, exchanges, queues, bindings or policies"},
		{`{"queues": {}}`, "the file: queues must be a list of JSON objects"},
		{`{"queues": [{"name": "q"}, {}, {"name": ""}]}`, "queues[1]: it has no name"},
		{`{"queues": [{"name": "q", "durable": null}]}`, "queues[0] ('q'): durable must be true or false"},
		{`{"vhosts": [{"name": "a"}], "queues": [{"name": "q"}]}`, "queues[0] ('q'): it has no vhost"},
		{`{"bindings": [{"source": "x", "destination": "q"}]}`, "bindings[0]: it needs a destination_type"},
	} {
		all, err := definitions.Parse([]byte(test.text))
		if all != nil || err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s gave %v, %v; want an error that starts %q", test.text, all, err, test.want)
		}
	}
}

func TestFormatSortsAndParseReadsItBack(t *testing.T) {
	ttl := broker.Table{{Name: "message-ttl", Value: broker.Int(5)}}
	sorted := &broker.Definitions{
		Vhost:       broker.Vhost{Name: "shop", DefaultQueueType: broker.Quorum},
		Description: new("orders"),
		Tags:        []string{"test"},
		Limits:      broker.UsageLimits{broker.MaxQueues: 2, broker.MaxConnections: -1},
		Exchanges:   []broker.Exchange{{Name: "x", Type: broker.Fanout, Internal: true, Arguments: ttl}},
		Queues:      []broker.Queue{{Name: "a", Arguments: ttl}, {Name: "b", Durable: true, Arguments: ttl}},
		Bindings:    []broker.Binding{{Source: "x", Destination: "a", To: broker.KindQueue, Key: "k", Arguments: ttl}},
		Policies: []broker.Policy{
			{Name: "p", Pattern: "a", ApplyTo: "all", Definition: ttl},
			{Name: "q", Pattern: "b", ApplyTo: "queues", Definition: ttl, Priority: 1, Operator: true},
		},
	}
	unsorted := *sorted
	unsorted.Queues = []broker.Queue{sorted.Queues[1], sorted.Queues[0]}

	text, err := definitions.Format([]*broker.Definitions{&unsorted})
	if err != nil {
		t.Fatal(err)
	}
	if got := parse(t, string(text)); len(got) != 1 || !reflect.DeepEqual(got[0], sorted) {
		t.Errorf("read back %+v from\n%s", got[0], text)
	}
}
