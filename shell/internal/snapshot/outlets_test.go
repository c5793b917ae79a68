package snapshot

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

func TestABindingDivertsOnlyWhatTheAlternateWouldGet(t *testing.T) {
	exchange := func(name, alternate string) broker.Exchange {
		arguments := broker.Table{{Name: "alternate-exchange", Value: broker.String(alternate)}}
		return broker.Exchange{Name: name, Type: broker.Direct, Durable: true, Arguments: arguments}
	}
	vhost := FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{
		Vhost:     broker.Vhost{Name: "/"},
		Exchanges: []broker.Exchange{exchange("x", "amq.fanout"), exchange("dangling", "missing")},
		Queues:    []broker.Queue{{Name: "q", Durable: true}},
		Bindings:  []broker.Binding{{Source: "x", Destination: "q", To: broker.KindQueue, Key: "bound"}},
	}).Vhosts[0]
	for _, test := range []struct{ exchange, key, want string }{
		{"x", "other", "divert messages from amq.fanout"},
		{"x", "bound", ""},
		{"dangling", "other", ""},
		{"missing", "other", ""},
	} {
		outlets := vhost.OutletsOf(test.exchange)
		got, _, _ := strings.Cut(outlets.Diversion(broker.Binding{Key: test.key}), ",")
		if got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
