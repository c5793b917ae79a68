package lint

import (
	"slices"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/snapshot"
)

func TestAStarInADeadLetterKeyIsAPlainCharacter(t *testing.T) {
	arguments := broker.Table{
		{Name: "x-dead-letter-exchange", Value: broker.String("dlx")},
		{Name: "x-dead-letter-routing-key", Value: broker.String("dead.*")},
	}
	for bindingKey, wantDropped := range map[string]bool{"dead.*": false, "dead.x": true} {
		vhost := snapshot.FromDefinitions(broker.Release{Version: broker.DefaultVersion}, &broker.Definitions{
			Exchanges: []broker.Exchange{{Name: "dlx", Type: broker.Direct, Durable: true}},
			Queues:    []broker.Queue{{Name: "work", Durable: true, Arguments: arguments}, {Name: "dead", Durable: true}},
			Bindings:  []broker.Binding{{Source: "dlx", Destination: "dead", To: broker.KindQueue, Key: bindingKey}},
		}).Vhosts[0]
		findings, err := Vhost(t.Context(), vhost, Options{})
		dropped := slices.ContainsFunc(findings, func(f event.Finding) bool { return f.Code == finding.DeadLettersDropped })
		if err != nil || dropped != wantDropped {
			t.Errorf("bound by %s: got %+v, %v", bindingKey, findings, err)
		}
	}
}
