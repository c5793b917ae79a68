package compose

import (
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
)

func TestOnlyTheFirstOfARepeatedHeaderKeepsItsType(t *testing.T) {
	r := Request(frames.Send, []params.Value{
		{Name: "a", Text: "plain"},
		{Name: "a", Text: "true", Typed: broker.Bool(true)},
		{Name: "b", Text: "true", Typed: broker.Bool(true)},
	})
	if len(r.Headers) != 3 || len(r.Typed) != 1 || r.Typed[0].Name != "b" {
		t.Errorf("got the headers %v, of which typed %v", r.Headers, r.Typed)
	}
}

func TestMessage(t *testing.T) {
	m, err := Message("orders", "eu/new", []params.Value{{Name: "rush", Text: "true", Typed: broker.Bool(true)}})
	if err != nil {
		t.Fatal(err)
	}
	if m.Exchange != "orders" || m.RoutingKey != "eu/new" || m.Headers.Get("rush") != broker.Bool(true) {
		t.Errorf("got %+v", m)
	}
}

func TestAddressOf(t *testing.T) {
	for _, test := range []struct{ destination, exchange, key string }{
		{"a/b", "", "a/b"},
		{"/queue/jobs", "", "jobs"},
		{"/amq/queue/a%2Fb", "", "a/b"},
		{"/topic/orders.eu", "amq.topic", "orders.eu"},
		{"/exchange/orders/eu", "orders", "eu"},
	} {
		exchange, key, err := AddressOf(test.destination)
		if err != nil || exchange != test.exchange || key != test.key {
			t.Errorf("%s: got %q, %q, %v", test.destination, exchange, key, err)
		}
	}
	if _, _, err := AddressOf("/nowhere/x"); err == nil {
		t.Error("an unknown form of destination was accepted")
	}
}
