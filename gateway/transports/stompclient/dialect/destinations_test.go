package dialect

import (
	"strings"
	"testing"

	"stompsh/frames"
)

func TestEachDialectMatchesByItsOwnWildcards(t *testing.T) {
	for _, c := range []struct {
		dialect              Dialect
		pattern, destination string
		want                 bool
	}{
		{Generic, "/queue/A.>", "/queue/A.B.C", true},
		{Generic, "q", "q", true},
		{RabbitMQ, "/topic/#.c", "/topic/c", true},
		{RabbitMQ, "/topic/a.*", "/topic/a.b.c", false},
		{RabbitMQ, "/topic/#", "/queue/a", false},
		{RabbitMQ, "/topic/a.>", "/topic/a.b", false},
		{ActiveMQ, "/topic/a.>", "/topic/a.b.c", true},
		{ActiveMQ, "/topic/a.#", "/topic/a.b", false},
		{Spring, "/topic/**", "/topic/a/b", true},
		{Spring, "/topic/*", "/topic/a/b", false},
		{Spring, "/topic/a.*", "/topic/a.b.c", true},
		{Spring, "/**/b", "/b", true},
	} {
		if got := c.dialect.Matches(c.pattern, c.destination); got != c.want {
			t.Errorf("%s: %s on %s: got %v", c.dialect.Name, c.pattern, c.destination, got)
		}
	}
}

func TestAnotherServersWordsAreNoticed(t *testing.T) {
	subscribe := frames.Headers{{Name: "destination", Value: "/topic/a.#"}, {Name: "durable", Value: "true"}}
	hints := strings.Join(ActiveMQ.Misreadings(subscribe), "\n")
	for _, want := range []string{"write /topic/a.>", "activemq.subscriptionName, and client-id"} {
		if !strings.Contains(hints, want) {
			t.Errorf("no %q in %q", want, hints)
		}
	}
	for _, d := range []Dialect{RabbitMQ, Generic} {
		if hints := d.Misreadings(subscribe); hints != nil {
			t.Errorf("%s: %q", d.Name, hints)
		}
	}
}

func TestNoHintStatesWhatIsNotSo(t *testing.T) {
	if hints := ActiveMQ.Misreadings(frames.Headers{{Name: "durable", Value: "false"}}); hints != nil {
		t.Errorf("durable:false asks for nothing, but got %q", hints)
	}
	// Artemis has temporary queues, though not under that prefix.
	if why := Artemis.Lacks(TempQueues); !strings.Contains(why, "/temp-queue/") {
		t.Errorf("got %q", why)
	}
}
