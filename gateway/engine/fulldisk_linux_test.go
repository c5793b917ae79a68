package engine

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/definitions"
)

// limitFiles limits the size of this process's files, which is what a full disk looks like to it.
func limitFiles(t *testing.T, bytes uint64) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	limit.Cur = min(bytes, limit.Max)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
}

func TestAFullDiskLosesNoConfirmedMessage(t *testing.T) {
	t.Parallel()
	if os.Getenv("STOMPSH_TEST_ALONE") == "" {
		// The limit holds for the whole process, so the test runs in one of its own.
		alone := exec.Command(os.Args[0], "-test.run", t.Name())
		alone.Env = append(os.Environ(), "STOMPSH_TEST_ALONE=1", "GORACE=atexit_sleep_ms=0")
		if out, err := alone.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	ctx, options := t.Context(), Options{DataDir: t.TempDir(), StopClock: true, LavinMQ: true}
	e := brokertest.Must(Open(options))
	c := brokertest.Connect(t, e)
	toDead := broker.Table{{Name: "x-dead-letter-exchange", Value: broker.String("")}, {Name: "x-dead-letter-routing-key", Value: broker.String("dead")}}
	for name, arguments := range map[string]broker.Table{"dead": nil, "filler": nil, "jobs": toDead} {
		brokertest.Must(c.DeclareQueue(ctx, broker.Queue{Name: name, Durable: true, Arguments: arguments}))
	}
	brokertest.Must(c.DeclareExchange(ctx, broker.Exchange{Name: "later", Type: "x-delayed-message", Durable: true, Arguments: broker.Table{{Name: "x-delayed-type", Value: broker.String("fanout")}}}))
	must(t, c.Bind(ctx, broker.Binding{Source: "later", Destination: "dead"}))
	persistent := broker.Properties{DeliveryMode: broker.Persistent}
	expiring, delayed := persistent, persistent
	expiring.Expiration, delayed.Headers = "5000", broker.Table{{Name: "x-delay", Value: broker.Int(5000)}}
	must(t, c.Send(&broker.Message{RoutingKey: "jobs", Properties: persistent}).Err)
	must(t, c.Send(&broker.Message{RoutingKey: "jobs", Properties: expiring}).Err)
	must(t, c.Send(&broker.Message{Exchange: "later", Properties: delayed}).Err)

	limitFiles(t, 1<<20)
	for c.Send(&broker.Message{RoutingKey: "filler", Properties: persistent, Body: bytes.Repeat([]byte("x"), 100_000)}).Err == nil {
	}
	limitFiles(t, 0) // Small writes could still fit into pages that the file has freed.
	fetcher := brokertest.Must(c.Fetch(ctx, "jobs"))
	must(t, fetcher.Settle(brokertest.Must(fetcher.Next(ctx)).Tag, false, broker.Reject))
	for left := time.Minute; left > 0; {
		left -= e.Advance(left)
	}
	_, queueErr := c.DeclareQueue(ctx, broker.Queue{Name: "unstored", Durable: true})
	_, exchangeErr := c.DeclareExchange(ctx, broker.Exchange{Name: "unstored", Type: broker.Topic, Durable: true})
	_, vhostErr := e.View("/").DeclareVhost(ctx, broker.Vhost{Name: "unstored"})
	for _, err := range []error{
		queueErr, exchangeErr, vhostErr, c.Bind(ctx, broker.Binding{Source: "amq.topic", Destination: "dead"}),
		e.View("/").SetPolicy(ctx, broker.Policy{Name: "unstored", Definition: broker.Table{{Name: "max-length", Value: broker.Int(0)}}}),
	} {
		if broker.CodeOf(err) != broker.ResourceError {
			t.Errorf("a declare that cannot be stored gave %v", err)
		}
	}
	limitFiles(t, 1<<62)
	must(t, e.Close())

	vhost := startEngine(t, options).View("/")
	if dead := brokertest.Must(vhost.Queue(ctx, "dead")).Ready; !dead.Is(3) {
		t.Errorf("%v of 3 messages reached the dead-letter queue", dead)
	}
	if text := brokertest.Must(definitions.Format(brokertest.Must(vhost.Export(ctx, true)))); bytes.Contains(text, []byte("unstored")) || bytes.Contains(text, []byte("amq.topic")) {
		t.Errorf("a refused declare took effect:\n%s", text)
	}
}
