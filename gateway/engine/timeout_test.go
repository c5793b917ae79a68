package engine

import (
	"testing"
	"time"

	"stompsh/gateway/broker"
)

// idleOutlet counts what it is sent, and settles nothing.
type idleOutlet struct {
	deaf                bool
	deliveries, cancels int
	closed              error
}

func (o *idleOutlet) Deliver(string, broker.Delivery) bool {
	o.deliveries++
	return true
}
func (*idleOutlet) Overflowing() bool       { return false }
func (o *idleOutlet) Cancelled(_, _ string) { o.cancels++ }
func (o *idleOutlet) HearsCancels() bool    { return !o.deaf }
func (o *idleOutlet) Closed(cause error)    { o.closed = cause }

// slowQueue returns a channel to a queue that holds one message, which its first counted return would discard.
func slowQueue(t *testing.T, outlet Outlet) (*Engine, broker.Conn, *Channel) {
	e, conn := engineOf(t, "4.3.5")
	declare(t, conn, "q", tableOf("x-queue-type=quorum x-consumer-timeout=5000 x-delivery-limit=0")...)
	publish(t, conn, "", "q")
	ch, err := conn.(*Conn).Channel(outlet)
	must(t, err)
	return e, conn, ch
}

func TestATimeoutOn43CancelsTheConsumerAndTakesBackEachMessageInTurn(t *testing.T) {
	outlet := &idleOutlet{}
	e, conn, ch := slowQueue(t, outlet)
	spec := broker.Consumption{Queue: "q", Tag: "c", Arguments: tableOf("x-consumer-timeout=2000")}
	must(t, ch.Consume(spec, false, func() {}))
	pass(e, time.Second)
	publish(t, conn, "", "q")
	wantReady(t, e, "q", 0)
	pass(e, time.Second)
	wantReady(t, e, "q", 1)
	pass(e, time.Second)
	wantReady(t, e, "q", 2)
	must(t, ch.Settle(1, false, broker.Ack)) // A late ack is no error, and has no effect.
	if want := (idleOutlet{deliveries: 2, cancels: 1}); *outlet != want {
		t.Errorf("the client saw %+v, want %+v", *outlet, want)
	}
	ch.Close()
	wantReady(t, e, "q", 2)
}

func TestATimeoutOn43ClosesTheChannelIfNoConsumerCanBeCancelled(t *testing.T) {
	for _, byGet := range []bool{false, true} {
		outlet := &idleOutlet{deaf: !byGet}
		e, _, ch := slowQueue(t, outlet)
		if byGet {
			_, _, err := ch.Get("q", false)
			must(t, err)
		} else {
			must(t, ch.Consume(broker.Consumption{Queue: "q", Tag: "c"}, false, func() {}))
		}
		pass(e, 5*time.Second)
		if broker.CodeOf(outlet.closed) != broker.PreconditionFailed {
			t.Errorf("by get: %v; the channel closed with %v", byGet, outlet.closed)
		}
		wantReady(t, e, "q", 1)
	}
}
