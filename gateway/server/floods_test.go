//go:build floods

package server

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/journal"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// fillJournal publishes until the board's record has reached its bound, and so adds nothing to what further messages cost.
// Only a connection's first messages are sure to be recorded.
func fillJournal(t *testing.T, e *engine.Engine, m *broker.Message) {
	const perConnection = 1000
	for range journal.MaxMovements / perConnection {
		c := brokertest.Connect(t, e)
		for range perConnection {
			check(t, c.Send(m).Err)
		}
	}
}

func movements(e *engine.Engine) (n int) {
	e.View("/").ReadLog(func(l *journal.Log) { n = int(l.Position().Last) })
	return n
}

func TestWhatAReadyMessageCosts(t *testing.T) {
	const count, queues, allowance = 30_000, 4, 300
	publishers := map[string]func(s *Server, exchange, key, body string){
		"STOMP": func(s *Server, exchange, key, body string) {
			c, frame := sendSTOMP(t, s, connectFrame), "SEND\ndestination:"+adapter.Destination(exchange, key)+"\n\n"+body+"\x00"
			brokertest.Must(io.WriteString(c.conn, strings.Repeat(frame, count)+"DISCONNECT\nreceipt:r\n\n\x00"))
			c.hears("RECEIPT")
		},
		"AMQP": func(s *Server, exchange, key, body string) {
			conn := brokertest.Must(amqp.Dial(s.AMQPURL()))
			ch := brokertest.Must(conn.Channel())
			for range count {
				check(t, ch.Publish(exchange, key, false, false, amqp.Publishing{Body: []byte(body)}))
			}
			check(t, conn.Close())
		},
	}
	for protocol, publish := range publishers {
		for _, size := range []int{16, 1024} {
			e := newEngine(t, engine.Options{})
			s, local := serve(t, e, Options{}), brokertest.Connect(t, e)
			name := func(i int) string { return fmt.Sprint("a-queue-with-a-name-of-some-length-", i) }
			for i := range queues {
				brokertest.Must(local.DeclareQueue(t.Context(), broker.Queue{Name: name(i), Durable: true}))
				check(t, local.Bind(t.Context(), broker.Binding{Source: "amq.fanout", Destination: name(i), To: broker.KindQueue}))
			}
			cost := func(exchange string) int {
				fillJournal(t, e, &broker.Message{Exchange: exchange, RoutingKey: name(0), Body: make([]byte, size)})
				before, recorded := liveHeap(), movements(e)
				publish(s, exchange, name(0), strings.Repeat("x", size))
				// How many of them the board follows depends on the machine's speed.
				const costOfFollowing = 48
				return (liveHeap()-before-costOfFollowing*(movements(e)-recorded))/count - size
			}
			one, fanned := cost(""), cost("amq.fanout")
			t.Logf("%s, %d-byte bodies: %d bytes more in one queue, and %d in %d", protocol, size, one, fanned, queues)
			if one > allowance || fanned > 2*allowance {
				t.Errorf("that is more than the allowance of %d and %d", allowance, 2*allowance)
			}
			if ready := brokertest.Must(local.CheckQueue(t.Context(), name(0))).Ready; ready != 2*(count+journal.MaxMovements) {
				t.Errorf("%d messages are ready, want %d", ready, 2*(count+journal.MaxMovements))
			}
		}
	}
}

func TestATransactionCountsItsHeaders(t *testing.T) {
	c := sendSTOMP(t, startServer(t, Options{}), connectFrame+"BEGIN\ntransaction:t\n\n\x00")
	frame := "SEND\ndestination:/queue/q\ntransaction:t\nbig:" + strings.Repeat("x", 3<<20) + "\n\n\x00"
	for range 86 {
		brokertest.Must(io.WriteString(c.conn, frame))
	}
	c.hears("256 MiB")
}

func TestAStalledConsumerStallsOnlyItself(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	e := newEngine(t, engine.Options{})
	s := serve(t, e, Options{})
	const subscribe = connectFrame + "SUBSCRIBE\nid:1\ndestination:/topic/t\nreceipt:r\n\n\x00"
	sendSTOMP(t, s, subscribe).hears("RECEIPT")
	reader, publisher := sendSTOMP(t, s, subscribe).hears("RECEIPT"), brokertest.Connect(t, e)
	for range 20 { // far more than the socket of the one that does not read can hold
		check(t, publisher.Send(&broker.Message{Exchange: "amq.topic", RoutingKey: "t", Body: make([]byte, 1<<20)}).Err)
		reader.hears("MESSAGE")
	}
	check(t, s.Close())
}
