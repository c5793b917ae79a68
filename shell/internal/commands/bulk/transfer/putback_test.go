package transfer

import (
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
)

type silentReceiver struct{}

func (silentReceiver) Deliver(broker.Delivery)  {}
func (silentReceiver) Cancelled(string)         {}
func (silentReceiver) Backlog() <-chan struct{} { return nil }

func TestOnlyAConsumerAtWorkCanOvertake(t *testing.T) {
	ctx, site := t.Context(), newSite(t)
	must(site.Conn.DeclareQueue(ctx, broker.Queue{Name: "jobs", Durable: true}))
	for range 9 {
		site.publish(ctx, &broker.Message{RoutingKey: "jobs"})
	}
	worker := must(site.Conn.Consume(ctx, broker.Consumption{Queue: "jobs", Tag: "w", Prefetch: 1}, silentReceiver{}))
	wantAfter := func(wait time.Duration, reorders bool) {
		t.Helper()
		site.Look.Target.Engine.Advance(wait)
		source := must(Open(ctx, site, "jobs", Purpose{}))
		risks := source.risksOfPuttingBack(3)
		if reorders != (len(risks) == 1 && risks[0].Harm == guard.Reordering) || !reorders && len(risks) > 0 {
			t.Errorf("after %v the risks are %+v", wait, risks)
		}
		must(0, source.Close(ctx))
	}
	wantAfter(time.Minute, false)
	must(0, worker.Settle(1, false, broker.Ack))
	wantAfter(2*time.Minute, true)
	wantAfter(10*time.Minute, false)
}
