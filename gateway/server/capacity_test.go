package server

import (
	"flag"
	"testing"
	"time"

	"go.uber.org/goleak"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
)

var crowd = flag.Int("connections", 200, "how many clients TestACrowdComesAndGoes holds at once")

// This test counts the goroutines of the whole process, so it is not parallel.
func TestACrowdComesAndGoes(t *testing.T) {
	e := newEngine(t, engine.Options{})
	s, publisher := serve(t, e, Options{}), brokertest.Connect(t, e)
	sendSTOMP(t, s, connectFrame).hears("CONNECTED") // so that the listeners are all running
	idle := goleak.IgnoreCurrent()
	for range 2 {
		var clients []*stompClient
		var conns []broker.Conn
		for range *crowd / 2 {
			clients = append(clients, sendSTOMP(t, s, connectFrame+"SUBSCRIBE\nid:1\ndestination:/topic/all\nreceipt:r\n\n\x00").hears("RECEIPT"))
			conns = append(conns, brokertest.Must(overAMQP(s).Connect(t.Context(), brokertest.Guest, brokertest.NewInbox())))
		}
		check(t, publisher.Send(&broker.Message{Exchange: "amq.topic", RoutingKey: "all", Body: []byte("everyone")}).Err)
		for i, c := range clients {
			check(t, c.hears("everyone").conn.Close())
			brokertest.Must(conns[i].Exists(t.Context(), broker.KindExchange, "amq.topic"))
			conns[i].Drop()
		}
	}
	deadline := time.Now().Add(brokertest.Patience)
	err := goleak.Find(idle)
	for err != nil && time.Now().Before(deadline) {
		err = goleak.Find(idle)
	}
	check(t, err)
}
