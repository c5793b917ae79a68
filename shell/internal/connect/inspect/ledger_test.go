package inspect

import (
	"context"
	"errors"
	"slices"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/snapshot/ledger"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connection is a Connection that has no consumers.
type connection struct{ broker.Conn }

func (c connection) Topology(context.Context) (broker.Topology, error) { return c.Conn, nil }
func (c connection) OwnConsumers() []broker.ConsumerInfo               { return nil }

func (c connection) Remote(context.Context) (broker.Remote, error) {
	return c.Conn.(broker.Remote), nil
}

func TestWithoutTheAPITheSnapshotIsTheLedgerCheckedAgainstTheBroker(t *testing.T) {
	ctx := t.Context()
	engine := must(gateway.NewEngine(gateway.EngineOptions{}))
	defer func() { _ = engine.Close() }()
	server := must(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0"}))
	defer func() { _ = server.Close() }()
	live := must(target.New(must(target.ParseAddress(server.AMQPURL())), gateway.EngineOptions{}))
	conn := must(live.Broker.Connect(ctx, broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	defer conn.Drop()
	vhost := Vhost{Name: "/", Target: live, Ledger: ledger.New(), Connection: connection{conn}}
	for _, name := range []string{"ours", "theirs"} {
		must(conn.DeclareQueue(ctx, broker.Queue{Name: name, Durable: true}))
	}
	for _, name := range []string{"ours", "deleted"} {
		vhost.Ledger.DeclareQueue(broker.Queue{Name: name, Durable: true}, "main")
		vhost.Ledger.Bind(broker.Binding{Source: "amq.topic", Destination: name, To: broker.KindQueue})
	}

	view := must(vhost.Load(ctx, snapshot.Topology))
	if names := view.Names(broker.KindQueue); !view.Partial || !slices.Equal(names, []string{"ours"}) {
		t.Errorf("queues: %q, partial: %v", names, view.Partial)
	}
	if bindings := view.Bindings; len(bindings) != 1 || bindings[0].Destination != "ours" {
		t.Errorf("bindings: %v", bindings)
	}
	if theirs := must(vhost.Queue(ctx, "theirs")); !theirs.Opaque || theirs.Ready != broker.Counted(0) {
		t.Errorf("another client's queue: %+v", theirs)
	}
	quorum := broker.Table{{Name: "x-queue-type", Value: broker.String(broker.Quorum)}}
	vhost.Ledger.DeclareQueue(broker.Queue{Name: "ours", Exclusive: true, Arguments: quorum}, "main")
	if private := must(vhost.Queue(ctx, "ours")); private.Type != broker.Classic || private.Owner != "main" {
		t.Errorf("a private queue: %+v", private)
	}
	if _, err := vhost.Load(ctx, snapshot.Policies); !errors.Is(err, target.ErrNeedsAPI) {
		t.Errorf("policies: %v", err)
	}
}
