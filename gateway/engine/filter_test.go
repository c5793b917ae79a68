package engine

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
)

// slowFilter passes the messages whose body is "yes", once its gate is closed.
type slowFilter struct{ gate chan struct{} }

func (f slowFilter) Passes(m *broker.Message, _ time.Time) bool {
	<-f.gate
	return string(m.Body) == "yes"
}

func (slowFilter) Size() int { return 4 << 20 }

// bodyOutlet notes the bodies of its deliveries.
type bodyOutlet struct {
	Outlet
	bodies []string
}

func (o *bodyOutlet) Deliver(_ string, d broker.Delivery) bool {
	o.bodies = append(o.bodies, string(d.Body))
	return true
}

func TestASlowFilterDelaysOnlyItsOwnDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := brokertest.Must(Open(Options{}))
		defer func() { must(t, e.Close()) }()
		c := brokertest.Connect(t, e)
		declare(t, c.Conn, "q", text("x-queue-type", "stream"))
		send := func(body string) { must(t, c.Send(&broker.Message{RoutingKey: "q", Body: []byte(body)}).Err) }
		for range scanLength - 1 {
			send("no")
		}
		send("yes")
		send("yes")

		filter, outlet := slowFilter{make(chan struct{})}, &bodyOutlet{}
		ch := brokertest.Must(c.Conn.(*Conn).Channel(outlet))
		defer ch.Close()
		var drained []int
		must(t, ch.Attach(Receiver{
			Consumption: broker.Consumption{Queue: "q", Tag: "t", Filter: filter, Arguments: broker.Table{text("x-stream-offset", "first")}},
			Accepted:    func(string, broker.QueueType) {},
			Report:      func(Credit, int) { drained = append(drained, len(outlet.bodies)) },
		}))
		ch.Grant("t", Credit{Left: 10, Drain: true}, false)
		synctest.Wait()
		send("yes") // The filter is at work, and the engine is free.
		close(filter.gate)
		synctest.Wait()
		if !slices.Equal(outlet.bodies, []string{"yes", "yes", "yes"}) || !slices.Equal(drained, []int{3}) {
			t.Errorf("got %q, and drains that ended after %v of them", outlet.bodies, drained)
		}
	})
}
