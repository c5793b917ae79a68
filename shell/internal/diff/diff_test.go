package diff

import (
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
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
	_, err = engine.AdminFor("/").Import(ctx, []*broker.Definitions{file})
	check(err)
	imported, err := topo.Fetch(ctx, engine, file.Vhost)
	check(err)

	var report Report
	check(report.Add(ctx, topo.FromDefinitions(file, imported.Release), imported))
	check(report.AddImport(ctx, imported, file))
	if len(report.Differences)+len(report.Routes) > 0 {
		t.Errorf("got %+v", report)
	}
}
