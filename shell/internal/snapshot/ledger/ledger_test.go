package ledger

import (
	"slices"
	"testing"

	"stompsh/gateway/broker"
)

func TestForgetRemovesOnlyTheBindingsOfThatKindAndName(t *testing.T) {
	l := New()
	toQueue := broker.Binding{Source: "x", Destination: "same", To: broker.KindQueue}
	toExchange := broker.Binding{Source: "x", Destination: "same", To: broker.KindExchange}
	for _, b := range []broker.Binding{toQueue, toExchange, toExchange} {
		l.Bind(b)
	}
	l.Forget(broker.KindQueue, "same")
	if got := l.Bindings(); len(got) != 1 || got[0].ID() != toExchange.ID() {
		t.Errorf("after the queue went: %v", got)
	}
	l.Forget(broker.KindExchange, "x")
	if len(l.Bindings()) != 0 || len(l.touching) != 0 {
		t.Errorf("after the source went: %v, %v", l.Bindings(), l.touching)
	}
}

func TestOnlyExclusiveQueuesAreOwned(t *testing.T) {
	l := New()
	l.DeclareQueue(broker.Queue{Name: "z", Exclusive: true}, "main")
	l.DeclareQueue(broker.Queue{Name: "shared"}, "main")
	l.DeclareQueue(broker.Queue{Name: "other", Exclusive: true}, "second")
	l.DeclareQueue(broker.Queue{Name: "a", Exclusive: true}, "main")
	l.UseQueue("z")
	if got := l.OwnedBy("main"); !slices.Equal(got, []string{"z", "a"}) {
		t.Errorf("main owns %q", got)
	}
	if l.OwnerOf("shared") != "" || l.OwnerOf("unknown") != "" || l.OwnerOf("other") != "second" {
		t.Error("a queue has the wrong owner")
	}
}
