package diff

import (
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

func TestAFileWithLineBreaksInNamesEqualsItsImport(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := &broker.Definitions{
		Vhost:     broker.Vhost{Name: "/"},
		Exchanges: []broker.Exchange{{Name: "x\r\n", Type: broker.Topic, Durable: true}},
		Queues:    []broker.Queue{{Name: "a\nb", Durable: true}},
		Bindings:  []broker.Binding{{Source: "x\r\n", Destination: "a\nb", To: broker.KindQueue, Key: "k\n"}},
	}
	engine, err := target.New(target.Address{Protocol: target.Embedded}, gateway.EngineOptions{})
	check(err)
	defer func() { _ = engine.Close() }()
	_, err = engine.Engine.View("/").Import(ctx, []*broker.Definitions{file})
	check(err)
	imported, err := inspect.Vhost{Name: "/", Target: engine}.Load(ctx, snapshot.Topology)
	check(err)

	var report Report
	check(report.Add(ctx, imported, snapshot.FromDefinitions(imported.Broker.Rules, file).Vhosts[0]))
	check(report.AddImport(ctx, imported.Broker.Rules, imported, file))
	if len(report.Differences)+len(report.Routes) > 0 {
		t.Errorf("got %+v", report)
	}
}
