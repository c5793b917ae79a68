package apiclient

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestPathsEscapeNames(t *testing.T) {
	api := &API{login: broker.Login{Vhost: "/"}}
	binding := broker.Binding{Source: "x", To: broker.KindQueue, Destination: "jobs"}
	for want, got := range map[string]string{
		"queues/%2F/a%2Fb%20c%3F":   api.namedPath(broker.KindQueue, "a/b c?"),
		"queues/%2F/%2E%2E":         api.namedPath(broker.KindQueue, ".."),
		"queues/shop/a.b":           api.In("shop").namedPath(broker.KindQueue, "a.b"),
		"exchanges/%2F/amq.default": api.namedPath(broker.KindExchange, ""),
		"bindings/%2F/e/x/q/jobs":   api.bindingPath(binding),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
