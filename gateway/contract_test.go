package gateway_test

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	os.Exit(m.Run())
}

// waitLimit is how long a test waits for something that must happen.
const waitLimit = 30 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(waitLimit):
		t.Fatal("nothing came")
	}
	return value
}

// inbox is a broker.Receiver and a broker.Watcher.
type inbox struct {
	deliveries chan broker.Delivery
	news       chan string
}

func newInbox() inbox { return inbox{make(chan broker.Delivery, 10_000), make(chan string, 100)} }

func (in inbox) Deliver(d broker.Delivery) { in.deliveries <- d }
func (in inbox) Cancelled(reason string)   { in.news <- reason }
func (in inbox) Lost(cause error)          { in.news <- cause.Error() }
func (in inbox) Blocked(reason string)     { in.news <- reason }

// client is a connection with the helpers that the contract needs.
type client struct {
	broker.Conn
	t *testing.T
}

func connect(t *testing.T, b broker.Broker) client {
	t.Helper()
	conn := must(b.Connect(t.Context(), broker.Login{}, newInbox()))
	t.Cleanup(conn.Drop)
	return client{conn, t}
}

func unique() string { return "test-" + rand.Text() }

func (c client) privateQueue() string {
	return must(c.DeclareQueue(c.t.Context(), broker.Queue{Exclusive: true})).Name
}

func (c client) publish(m *broker.Message) broker.Outcome {
	done := make(chan broker.Outcome, 1)
	c.Publish(c.t.Context(), m, func(o broker.Outcome) { done <- o })
	return receive(c.t, done)
}

func (c client) put(queue, letters string) {
	for _, letter := range letters {
		check(c.t, c.publish(&broker.Message{RoutingKey: queue, Body: []byte(string(letter))}).Err)
	}
}

func (c client) consume(queue string, prefetch int) (broker.Consumer, inbox) {
	in := newInbox()
	return must(c.Consume(c.t.Context(), broker.Consumption{Queue: queue, Tag: "tag", Prefetch: prefetch}, in)), in
}

// expect takes one delivery for each letter. An upper-case letter must be a redelivery.
func (in inbox) expect(t *testing.T, want string) {
	t.Helper()
	got := ""
	for range want {
		if d := receive(t, in.deliveries); d.Redelivered {
			got += strings.ToUpper(string(d.Body))
		} else {
			got += string(d.Body)
		}
	}
	if got != want {
		t.Fatalf("delivered %q, want %q", got, want)
	}
}

var everyType = broker.Table{
	{Name: "array", Value: broker.Array{broker.Int(1), broker.Table{{Name: "deep", Value: broker.Bool(true)}}}},
	{Name: "bytes", Value: broker.Bytes{0, 255}}, {Name: "decimal", Value: broker.Decimal{Scale: 2, Digits: 125}},
	{Name: "f32", Value: broker.Float32(1.5)}, {Name: "f64", Value: broker.Float(-2.25)},
	{Name: "i16", Value: broker.Int16(-3)}, {Name: "i32", Value: broker.Int32(-4)}, {Name: "i64", Value: broker.Int(1 << 40)}, {Name: "i8", Value: broker.Int8(-1)},
	{Name: "string", Value: broker.String("é")}, {Name: "time", Value: broker.Timestamp(1700000000)},
	{Name: "u16", Value: broker.Uint16(65535)}, {Name: "u32", Value: broker.Uint32(1 << 31)}, {Name: "u8", Value: broker.Uint8(200)}, {Name: "void", Value: broker.Void{}},
}

// contract is what the gateway relies on, of the engine and of a live broker alike.
var contract = map[string]func(*testing.T, broker.Broker){
	"a message keeps its properties and types": func(t *testing.T, b broker.Broker) {
		c := connect(t, b)
		want := &broker.Message{RoutingKey: c.privateQueue(), Body: []byte{0, 1}, Properties: broker.Properties{
			ContentType: "a", ContentEncoding: "b", CorrelationID: "c", ReplyTo: "d", Expiration: "600000", MessageID: "e", Type: "f",
			UserID: "guest", AppID: "g", Timestamp: 5, DeliveryMode: broker.Persistent, Priority: 3, HasPriority: true, Headers: everyType,
		}}
		check(t, c.publish(want).Err)
		_, in := c.consume(want.RoutingKey, 0)
		if got := receive(t, in.deliveries).Message; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	},
	"pipelined confirms come in order and tell which were routed": func(t *testing.T, b broker.Broker) {
		c, outcomes := connect(t, b), make(chan broker.Outcome, 3000)
		keys := []string{c.privateQueue(), unique(), unique()}
		for i := range cap(outcomes) {
			c.Publish(t.Context(), &broker.Message{RoutingKey: keys[i%3], Body: fmt.Append(nil, i/7)}, func(o broker.Outcome) { outcomes <- o })
		}
		for i := range cap(outcomes) {
			if o := receive(t, outcomes); o.Err != nil || o.Routed != (i%3 == 0) || o.Message.RoutingKey != keys[i%3] {
				t.Fatalf("outcome %d is %+v", i, o)
			}
		}
	},
	"requeued messages return to their places": func(t *testing.T, b broker.Broker) {
		c := connect(t, b)
		queue := c.privateQueue()
		c.put(queue, "abcde")
		first, in := c.consume(queue, 3)
		in.expect(t, "abc")
		check(t, first.Settle(2, false, broker.Ack))
		in.expect(t, "d")
		check(t, first.Close(t.Context()))
		_, in = c.consume(queue, 0)
		in.expect(t, "ACDe")
	},
	"a consumer hears that its queue was deleted": func(t *testing.T, b broker.Broker) {
		c := connect(t, b)
		queue := c.privateQueue()
		_, in := c.consume(queue, 0)
		must(c.DeleteQueue(t.Context(), queue, broker.Condition{}))
		if news := receive(t, in.news); !strings.Contains(news, "deleted") {
			t.Fatal(news)
		}
	},
	"a declare says whether it made the queue": func(t *testing.T, b broker.Broker) {
		c, q := connect(t, b), broker.Queue{Name: unique(), Exclusive: true}
		if first, second := must(c.DeclareQueue(t.Context(), q)), must(c.DeclareQueue(t.Context(), q)); !first.Created || second.Created {
			t.Fatalf("first %+v, second %+v", first, second)
		}
		if !must(connect(t, b).Exists(t.Context(), broker.KindQueue, q.Name)) || must(c.Exists(t.Context(), broker.KindExchange, q.Name)) {
			t.Fatal("Exists is wrong")
		}
	},
	"what AMQP cannot carry is refused, and the connection lives": func(t *testing.T, b broker.Broker) {
		c, long := connect(t, b), strings.Repeat("x", 256)
		_, declareErr := c.DeclareQueue(t.Context(), broker.Queue{Name: long})
		for _, err := range []error{
			declareErr, c.publish(&broker.Message{RoutingKey: long}).Err,
			c.publish(&broker.Message{Properties: broker.Properties{Headers: broker.Table{{Name: long, Value: broker.Void{}}}}}).Err,
			c.Bind(t.Context(), broker.Binding{Source: "amq.direct", Destination: c.privateQueue(), Key: long}),
		} {
			if broker.CodeOf(err) != broker.PreconditionFailed {
				t.Errorf("got %v, want 406", err)
			}
		}
		c.put(c.privateQueue(), "a")
	},
	"a closed connection answers nothing, and leaves nothing running": func(t *testing.T, b broker.Broker) {
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
		c := connect(t, b)
		queue := c.privateQueue()
		c.put(queue, "a")
		c.consume(queue, 0)
		check(t, c.Close(t.Context()))
		if _, err := c.CheckQueue(t.Context(), queue); !errors.Is(err, broker.ErrClosed) || !errors.Is(c.publish(&broker.Message{}).Err, broker.ErrClosed) {
			t.Fatalf("got %v", err)
		}
	},
}

func newEngine(t *testing.T, options gateway.EngineOptions) *gateway.Engine {
	t.Helper()
	e := must(gateway.NewEngine(options))
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

func TestContract(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) { clause(t, newEngine(t, gateway.EngineOptions{})) })
	}
}
