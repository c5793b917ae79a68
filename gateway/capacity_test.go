package gateway_test

import (
	"flag"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"stompsh/gateway"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

var crowd = flag.Int("connections", 200, "how many clients TestACrowdComesAndGoes holds at once")

func TestACrowdComesAndGoes(t *testing.T) {
	e := newEngine(t, gateway.EngineOptions{})
	s, publisher := serve(t, e, gateway.ServeOptions{}), connect(t, e)
	dialSTOMP(t, s, login).hears("CONNECTED") // so that the listeners are all running
	idle := goleak.IgnoreCurrent()
	for range 2 {
		var clients []stompClient
		var conns []broker.Conn
		for range *crowd / 2 {
			clients = append(clients, dialSTOMP(t, s, login+"SUBSCRIBE\nid:1\ndestination:/topic/all\nreceipt:r\n\n\x00").hears("RECEIPT"))
			conns = append(conns, must(overAMQP(s).Connect(t.Context(), guest, newInbox())))
		}
		check(t, publisher.publish(&broker.Message{Exchange: "amq.topic", RoutingKey: "all", Body: []byte("everyone")}).Err)
		for i, c := range clients {
			check(t, c.hears("everyone").Close())
			must(conns[i].Exists(t.Context(), broker.KindExchange, "amq.topic"))
			conns[i].Drop()
		}
	}
	deadline := time.Now().Add(waitLimit)
	err := goleak.Find(idle)
	for err != nil && time.Now().Before(deadline) {
		err = goleak.Find(idle)
	}
	check(t, err)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWhatAReadyMessageCosts(t *testing.T) {
	const count, queues, allowance = 10_000, 4, 300
	publishers := map[string]func(s *gateway.Server, exchange, key, body string){
		"STOMP": func(s *gateway.Server, exchange, key, body string) {
			c, frame := dialSTOMP(t, s, login), "SEND\ndestination:"+adapter.Destination(exchange, key)+"\n\n"+body+"\x00"
			must(io.WriteString(c.Conn, strings.Repeat(frame, count)+"DISCONNECT\nreceipt:r\n\n\x00"))
			c.hears("RECEIPT")
		},
		"AMQP": func(s *gateway.Server, exchange, key, body string) {
			conn := must(amqp.Dial(s.AMQPURL()))
			ch := must(conn.Channel())
			for range count {
				check(t, ch.Publish(exchange, key, false, false, amqp.Publishing{Body: []byte(body)}))
			}
			check(t, conn.Close())
		},
	}
	for protocol, publish := range publishers {
		for _, size := range []int{16, 1024} {
			e := newEngine(t, gateway.EngineOptions{})
			s, local := serve(t, e, gateway.ServeOptions{}), connect(t, e)
			name := func(i int) string { return fmt.Sprint("a-queue-with-a-name-of-some-length-", i) }
			for i := range queues {
				must(local.DeclareQueue(t.Context(), broker.Queue{Name: name(i), Durable: true}))
				check(t, local.Bind(t.Context(), broker.Binding{Source: "amq.fanout", Destination: name(i), To: broker.KindQueue}))
			}
			cost := func(exchange string) int {
				before := liveHeap()
				publish(s, exchange, name(0), strings.Repeat("x", size))
				return (liveHeap()-before)/count - size
			}
			one, fanned := cost(""), cost("amq.fanout")
			t.Logf("%s, %d-byte bodies: %d bytes more in one queue, and %d in %d", protocol, size, one, fanned, queues)
			if one > allowance || fanned > 2*allowance {
				t.Errorf("that is more than the allowance of %d and %d", allowance, 2*allowance)
			}
			if ready := must(local.CheckQueue(t.Context(), name(0))).Ready; ready != 2*count {
				t.Errorf("%d messages are ready, want %d", ready, 2*count)
			}
		}
	}
}
