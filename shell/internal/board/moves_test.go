package board

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

// An engine limits what it samples, but a live broker's messages come as they are.
func TestAMoveOnALiveBrokerIsLimited(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	var h history
	wide := broker.Journey{
		Message:  &broker.Message{Properties: broker.Properties{Headers: broker.Table{{Name: "note", Value: broker.String(huge)}}}},
		Queues:   make([]string, 100_000),
		Bindings: make([]broker.Binding, 100_000),
	}
	if !h.add(moveOf(broker.Movement{Journey: wide})) {
		t.Error("a message with large headers and a wide route should be shown in part")
	}
	longKey := broker.Journey{Message: &broker.Message{RoutingKey: huge}}
	if h.add(moveOf(broker.Movement{Journey: longKey})) {
		t.Error("a message with a huge key should be left out")
	}
	if moves, complete := h.after(0); len(moves) != 1 || !complete {
		t.Errorf("%d moves are kept", len(moves))
	}
}
