package transfer

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/files/msgfile"
)

// largeBacklog is how many messages of 1 MiB openLargeBacklog puts in its queue.
const largeBacklog = 80

// openLargeBacklog fills the queue "from" of a new engine, and opens it.
func openLargeBacklog(t *testing.T, arguments broker.Table, properties broker.Properties) (Site, *Source) {
	ctx := t.Context()
	site := newSite(t)
	must(site.Conn.DeclareQueue(ctx, broker.Queue{Name: "from", Durable: true, Arguments: arguments}))
	body := make([]byte, 1<<20)
	for range largeBacklog {
		site.publish(ctx, &broker.Message{RoutingKey: "from", Properties: properties, Body: body})
	}
	return site, must(Open(ctx, site, "from", Purpose{}))
}

func carryOn(int) error { return nil }

func TestADryRunKeepsNoMessage(t *testing.T) {
	ctx := t.Context()
	site, source := openLargeBacklog(t, nil, broker.Properties{})
	limited := broker.Table{{Name: "x-max-length", Value: broker.Int(1000)}}
	must(site.Conn.DeclareQueue(ctx, broker.Queue{Name: "to", Durable: true, Arguments: limited}))
	plan := Plan{
		To: &Address{Key: "to"}, Limit: broker.NoLimit, AfterBatch: carryOn,
		Preview: func(*broker.Delivery, *broker.Message) {},
	}
	sink := sinkFor(site, source)
	must(Move{Plan: plan, From: source, Sink: sink}.Run(ctx))
	if g := sink.gauges["to"]; len(g.batch) != 0 || g.depth.Messages != largeBacklog {
		t.Errorf("the move counted %d messages, and kept %d", g.depth.Messages, len(g.batch))
	}

	file := func() *msgfile.Reader { return msgfile.NewReader(strings.NewReader(`{"stompsh":1,"body":""}`), "f") }
	replay := Replay{Plan: plan, Sink: sink, OwnAddress: func(msgfile.Record) Address { return Address{} }}
	must(replay.Effect(ctx, file(), "to"))
	must(replay.Run(ctx, file()))
	if g := sink.gauges["to"]; len(g.batch) != 0 || g.depth.Messages != largeBacklog+1 {
		t.Errorf("with the replay, %d messages were counted and %d kept", g.depth.Messages, len(g.batch))
	}
}

func TestAScanCommitsLargeMessagesInSmallBatches(t *testing.T) {
	_, source := openLargeBacklog(t, nil, broker.Properties{})
	mostHeld := 0
	done := must(Scan{
		From: source, Limit: broker.NoLimit, Progress: carryOn,
		Visit: func(*broker.Delivery) error { return nil },
		Commit: func() error {
			mostHeld = max(mostHeld, source.held().Bytes)
			return nil
		},
	}.Run(t.Context()))
	if done.Removed != largeBacklog || mostHeld > maxBatchBytes {
		t.Errorf("%d were removed, and %d bytes held at once", done.Removed, mostHeld)
	}
}

func TestAScanHoldsOneLastDeliveryAtATime(t *testing.T) {
	ctx := t.Context()
	lastDelivery := broker.Table{
		{Name: "x-queue-type", Value: broker.String(broker.Quorum)}, {Name: "x-delivery-limit", Value: broker.Int(0)},
	}
	site, source := openLargeBacklog(t, lastDelivery, broker.Properties{Priority: 5, HasPriority: true})
	mostHeld := 0
	visit := func(*broker.Delivery) error {
		mostHeld = max(mostHeld, source.held().Messages)
		return nil
	}
	done := must(Scan{From: source, Limit: broker.NoLimit, Progress: carryOn, Visit: visit}.Run(ctx))
	if done.Visited != largeBacklog || mostHeld != 1 {
		t.Errorf("%d were visited, and %d held at once", done.Visited, mostHeld)
	}
	if err := source.Close(ctx); err != nil {
		t.Fatal(err)
	}
	if left := must(site.Conn.CheckQueue(ctx, "from")).Ready; left != largeBacklog {
		t.Errorf("%d of %d messages are left", left, largeBacklog)
	}
}
