package death

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestTheFirstDeathNeedNotBeTheLastEntry(t *testing.T) {
	m := &broker.Message{RoutingKey: "dead"}
	if OriginalKey(m) != "dead" {
		t.Error("a live message's key is not its own")
	}
	err := m.Headers.UnmarshalJSON([]byte(`{"x-first-death-queue":"work","x-first-death-reason":"rejected","x-death":[
		{"queue":"park","reason":"maxlen","exchange":"","routing-keys":["park"]},
		{"queue":"work","reason":"rejected","exchange":"orders","routing-keys":["order.new","copy"]},
		{"queue":"wait","reason":"expired","exchange":"retry","routing-keys":["wait"]}]}`))
	latest, _ := Latest(m)
	if err != nil || latest.Queue() != "park" || OriginalKey(m) != "order.new" {
		t.Errorf("latest in %s, key %s, %v", latest.Queue(), OriginalKey(m), err)
	}
}
