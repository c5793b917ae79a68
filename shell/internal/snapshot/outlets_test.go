package snapshot

import (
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
	for _, test := range []struct {
		exchange, key string
		diverts       bool
	}{
		{"x", "other", true},
		{"x", "bound", false},
		{"dangling", "other", false},
		{"missing", "other", false},
	} {
		outlets := vhost.OutletsOf(test.exchange)
		if got := outlets.Alternate != nil && !outlets.Covers(broker.Binding{Key: test.key}); got != test.diverts {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
