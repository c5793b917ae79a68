package gateway_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/transports/amqpclient"
)

func unique() string { return "test-" + rand.Text() }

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
		c := brokertest.Connect(t, b)
		want := &broker.Message{RoutingKey: c.PrivateQueue(), Body: []byte{0, 1}, Properties: broker.Properties{
			ContentType: "a", ContentEncoding: "b", CorrelationID: "c", ReplyTo: "d", Expiration: "600000", MessageID: "e", Type: "f",
			UserID: "guest", AppID: "g", Timestamp: 5, DeliveryMode: broker.Persistent, Priority: 3, HasPriority: true, Headers: everyType,
		}}
		brokertest.Check(t, c.Send(want).Err)
		_, in := c.Subscribe(want.RoutingKey, 0)
		if got := brokertest.Receive(t, in.Deliveries).Message; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	},
	"pipelined confirms come in order and tell which were routed": func(t *testing.T, b broker.Broker) {
		c, outcomes := brokertest.Connect(t, b), make(chan broker.Outcome, 3000)
		keys := []string{c.PrivateQueue(), unique(), unique()}
		for i := range cap(outcomes) {
			c.Publish(t.Context(), &broker.Message{RoutingKey: keys[i%3], Body: fmt.Append(nil, i/7)}, func(o broker.Outcome) { outcomes <- o })
		}
		for i := range cap(outcomes) {
			if o := brokertest.Receive(t, outcomes); o.Err != nil || o.Routed != (i%3 == 0) || o.Message.RoutingKey != keys[i%3] {
				t.Fatalf("outcome %d is %+v", i, o)
			}
		}
	},
	"requeued messages return to their places": func(t *testing.T, b broker.Broker) {
		c := brokertest.Connect(t, b)
		queue := c.PrivateQueue()
		c.Put(queue, "abcde")
		first, in := c.Subscribe(queue, 3)
		in.Expect(t, "abc")
		brokertest.Check(t, first.Settle(2, false, broker.Ack))
		in.Expect(t, "d")
		brokertest.Check(t, first.Close(t.Context()))
		_, in = c.Subscribe(queue, 0)
		in.Expect(t, "ACDe")
	},
	"a consumer hears that its queue was deleted": func(t *testing.T, b broker.Broker) {
		c := brokertest.Connect(t, b)
		queue := c.PrivateQueue()
		_, in := c.Subscribe(queue, 0)
		brokertest.Must(c.DeleteQueue(t.Context(), queue, broker.Condition{}))
		if news := brokertest.Receive(t, in.News); !strings.Contains(news, "deleted") {
			t.Fatal(news)
		}
	},
	"a declare says whether it made the queue": func(t *testing.T, b broker.Broker) {
		c, q := brokertest.Connect(t, b), broker.Queue{Name: unique(), Exclusive: true}
		if first, second := brokertest.Must(c.DeclareQueue(t.Context(), q)), brokertest.Must(c.DeclareQueue(t.Context(), q)); !first.Created || second.Created {
			t.Fatalf("first %+v, second %+v", first, second)
		}
		if !brokertest.Must(brokertest.Connect(t, b).Exists(t.Context(), broker.KindQueue, q.Name)) || brokertest.Must(c.Exists(t.Context(), broker.KindExchange, q.Name)) {
			t.Fatal("Exists is wrong")
		}
	},
	"what AMQP cannot carry is refused, and the connection lives": func(t *testing.T, b broker.Broker) {
		c, long := brokertest.Connect(t, b), strings.Repeat("x", 256)
		_, declareErr := c.DeclareQueue(t.Context(), broker.Queue{Name: long})
		for _, err := range []error{
			declareErr, c.Send(&broker.Message{RoutingKey: long}).Err,
			c.Send(&broker.Message{Properties: broker.Properties{Headers: broker.Table{{Name: long, Value: broker.Void{}}}}}).Err,
			c.Bind(t.Context(), broker.Binding{Source: "amq.direct", Destination: c.PrivateQueue(), Key: long}),
		} {
			if broker.CodeOf(err) != broker.PreconditionFailed {
				t.Errorf("got %v, want 406", err)
			}
		}
		c.Put(c.PrivateQueue(), "a")
	},
	"a closed connection answers nothing, and leaves nothing running": func(t *testing.T, b broker.Broker) {
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
		c := brokertest.Connect(t, b)
		queue := c.PrivateQueue()
		c.Put(queue, "a")
		c.Subscribe(queue, 0)
		brokertest.Check(t, c.Close(t.Context()))
		if _, err := c.CheckQueue(t.Context(), queue); !errors.Is(err, broker.ErrClosed) || !errors.Is(c.Send(&broker.Message{}).Err, broker.ErrClosed) {
			t.Fatalf("got %v", err)
		}
	},
}

func newEngine(t *testing.T, options gateway.EngineOptions) *gateway.Engine {
	t.Helper()
	e := brokertest.Must(gateway.NewEngine(options))
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	return e
}

func overAMQP(url string) broker.Broker {
	return amqpclient.Broker{Address: brokertest.Host(url), Login: brokertest.Guest}
}

func TestContract(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) { clause(t, newEngine(t, gateway.EngineOptions{})) })
	}
}

func TestContractOverAMQP(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) {
			s := brokertest.Must(gateway.Serve(newEngine(t, gateway.EngineOptions{}), gateway.ServeOptions{AMQP: "0"}))
			t.Cleanup(func() { brokertest.Check(t, s.Close()) })
			clause(t, overAMQP(s.AMQPURL()))
		})
	}
}
