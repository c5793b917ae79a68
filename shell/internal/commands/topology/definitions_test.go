package topology

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

func TestTally(t *testing.T) {
	one := &broker.Definitions{Queues: make([]broker.Queue, 2), Policies: make([]broker.Policy, 1)}
	for want, all := range map[string][]*broker.Definitions{
		"1 vhost, 0 exchanges, 2 queues, 0 bindings, 1 policy":    {one},
		"2 vhosts, 0 exchanges, 4 queues, 0 bindings, 2 policies": {one, one},
	} {
		if got := tallyOf(all).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParseDefinitionsNamesTheFile(t *testing.T) {
	_, err := parseDefinitions([]byte("{"), "broken.json")
	if err == nil || !strings.HasPrefix(err.Error(), "broken.json: ") {
		t.Errorf("got %v", err)
	}
}
