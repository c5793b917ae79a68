package amqp10client_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/transports/amqp10client"
)

var check = brokertest.Check

func serve(t *testing.T) amqp10client.Broker {
	engine := brokertest.Must(gateway.NewEngine(gateway.EngineOptions{}))
	t.Cleanup(func() { _ = engine.Close() })
	s := brokertest.Must(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0"}))
	t.Cleanup(func() { _ = s.Close() })
	return amqp10client.Broker{Address: brokertest.Host(s.AMQPURL()), Login: brokertest.Guest}
}

func TestOnTheEngine(t *testing.T) { runCases(t, serve(t)) }

// client is a connection whose queues are deleted when the test ends.
type client struct {
	brokertest.Client
	t      *testing.T
	broker broker.Broker
}

func runCases(t *testing.T, b amqp10client.Broker) {
	for name, run := range map[string]func(client){
		"prefetch is credit":                    checkPrefetch,
		"a fetcher drains, and keeps the order": checkFetcher,
		"a fetcher harms no queue":              checkFetcherRefusals,
		"refusals have their codes":             checkRefusals,
		"outcomes come in order":                checkOutcomes,
		"a message keeps its bytes":             checkBareBytes,
		"a backlog holds the broker back":       checkBacklog,
		"direct replies":                        checkDirectReplies,
		"a filter is applied or refused":        checkFilters,
		"bindings with arguments":               checkBindings,
		"a deleted exchange is missing":         checkDeletedExchange,
		"a deleted queue ends its consumer":     checkDeletedQueue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(client{brokertest.Connect(t, b), t, b})
		})
	}
}

func (c client) declare(q broker.Queue) string {
	c.t.Helper()
	q.Name = "amqp10 client/" + rand.Text()
	q.Durable = true
	status, err := c.DeclareQueue(c.t.Context(), q)
	check(c.t, err)
	if !status.Created {
		c.t.Fatal("a new queue is not reported as created")
	}
	c.t.Cleanup(func() { _, _ = c.DeleteQueue(context.Background(), q.Name, broker.Condition{}) })
	return q.Name
}

func ofType(kind broker.QueueType) broker.Queue {
	return broker.Queue{Arguments: broker.Table{{Name: "x-queue-type", Value: broker.String(kind)}}}
}

func (c client) wantReady(queue string, want int) {
	c.t.Helper()
	if got := brokertest.Must(c.CheckQueue(c.t.Context(), queue)).Ready; got != want {
		c.t.Fatalf("%d messages are ready, want %d", got, want)
	}
}

func (c client) wantCode(err error, code broker.Code, text string) {
	c.t.Helper()
	if broker.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		c.t.Errorf("got %v, want %d with %q", err, code, text)
	}
}

func second[T any](_ T, err error) error { return err }

func checkPrefetch(c client) {
	ctx := c.t.Context()
	for _, kind := range []broker.QueueType{broker.Classic, broker.Quorum} {
		q := c.declare(ofType(kind))
		c.Put(q, "abcdef")
		consumer, in := c.Subscribe(q, 2)
		in.Expect(c.t, "ab")
		check(c.t, consumer.Sync(ctx))
		c.wantReady(q, 4)
		check(c.t, consumer.Settle(1, false, broker.Ack))
		in.Expect(c.t, "c")
		check(c.t, consumer.Cancel(ctx))
		check(c.t, consumer.Settle(2, false, broker.Ack))
		check(c.t, consumer.Sync(ctx))
		c.wantReady(q, 3)
		check(c.t, consumer.(broker.Resumer).Resume(ctx, 3))
		if len(in.Deliveries) != 2 {
			c.t.Fatalf("%d messages have come when Resume returns, want 2", len(in.Deliveries))
		}
		check(c.t, consumer.Close(ctx))
		_, in = c.Subscribe(q, 0)
		in.Expect(c.t, "CDEf")
	}
}

func checkFetcher(c client) {
	ctx := c.t.Context()
	q := c.declare(ofType(broker.Quorum))
	c.Put(q, "abcde")
	fetcher := brokertest.Must(c.Fetch(ctx, q)).(broker.BatchFetcher)
	for _, want := range []int{3, 2, 0} {
		if got := len(brokertest.Must(fetcher.NextBatch(ctx, 3))); got != want {
			c.t.Fatalf("got %d messages, want %d", got, want)
		}
	}
	if got := brokertest.Must(c.CheckQueue(ctx, q)).Consumers; got != 0 {
		c.t.Errorf("the fetcher counts as %d consumers", got)
	}
	check(c.t, fetcher.Settle(2, true, broker.Ack))
	check(c.t, fetcher.Close(ctx))
	_, in := c.Subscribe(q, 0)
	in.Expect(c.t, "CDE")
}

func checkFetcherRefusals(c client) {
	ctx := c.t.Context()
	single := c.declare(broker.Queue{Arguments: broker.Table{{Name: "x-single-active-consumer", Value: broker.Bool(true)}}})
	c.Subscribe(single, 1)
	autoDelete := c.declare(broker.Queue{AutoDelete: true})
	c.Put(autoDelete, "a")
	for q, text := range map[string]string{autoDelete: "auto-delete", single: "single active", c.declare(ofType(broker.Stream)): "stream"} {
		fetcher := brokertest.Must(c.Fetch(ctx, q))
		c.wantCode(second(fetcher.Next(ctx)), broker.NotImplemented, text)
		check(c.t, fetcher.Close(ctx))
	}
	c.wantReady(autoDelete, 1)
}

func checkRefusals(c client) {
	ctx := c.t.Context()
	q := c.declare(broker.Queue{})
	c.Put(q, "a")
	locked := brokertest.Connect(c.t, c.broker).PrivateQueue()
	consume := func(spec broker.Consumption) error { return second(c.Consume(ctx, spec, brokertest.NewInbox())) }
	for _, err := range []error{
		second(c.CheckQueue(ctx, "nowhere")), second(c.PurgeQueue(ctx, "nowhere")), consume(broker.Consumption{Queue: "nowhere"}),
		c.Bind(ctx, broker.Binding{Source: "nowhere", To: broker.KindQueue, Destination: q}),
		c.Send(&broker.Message{Exchange: "nowhere"}).Err,
	} {
		if refusal, _ := errors.AsType[*broker.Refusal](err); !broker.IsMissing(err) || refusal.Resource.Name != "nowhere" {
			c.t.Errorf("got %v for what is missing", err)
		}
	}
	err := second(c.DeclareQueue(ctx, broker.Queue{Name: q, Durable: true, AutoDelete: true}))
	if refusal, _ := errors.AsType[*broker.Refusal](err); refusal == nil || refusal.Argument != "auto_delete" {
		c.t.Errorf("got %v for another declaration", err)
	}
	c.wantCode(consume(broker.Consumption{Queue: locked}), broker.ResourceLocked, locked)
	c.wantCode(second(c.DeleteQueue(ctx, locked, broker.Condition{})), broker.ResourceLocked, locked)
	c.wantCode(consume(broker.Consumption{Queue: q, Exclusive: true}), broker.NotImplemented, "no exclusive consumers")
	c.wantCode(second(c.DeleteQueue(ctx, q, broker.Condition{IfEmpty: true})), broker.PreconditionFailed, "not empty")
	c.wantCode(c.Send(&broker.Message{Exchange: "amq.rabbitmq.trace"}).Err, broker.AccessRefused, "internal")
	for text, p := range map[string]broker.Properties{
		"invalid expiration": {Expiration: "soon"},
		"user_id":            {UserID: "another"},
	} {
		c.wantCode(c.Send(&broker.Message{RoutingKey: q, Properties: p}).Err, broker.PreconditionFailed, text)
	}
	nested := broker.Properties{Headers: broker.Table{{Name: "nested", Value: broker.Table{}}}}
	c.wantCode(c.Send(&broker.Message{RoutingKey: q, Properties: nested}).Err, broker.NotImplemented, "nested")
	c.wantCode(c.Send(&broker.Message{RoutingKey: q, Body: make([]byte, 17<<20)}).Err, broker.PreconditionFailed, "larger than")
	c.Put(q, "b")
	c.wantReady(q, 2)
	for name, want := range map[string]bool{"amq.direct": true, "amq.rabbitmq.trace": true, "nowhere": false} {
		if got := brokertest.Must(c.Exists(ctx, broker.KindExchange, name)); got != want {
			c.t.Errorf("the exchange %s exists: %v", name, got)
		}
	}
}

// checkOutcomes has more keys than the publisher keeps links.
func checkOutcomes(c client) {
	q := c.declare(broker.Queue{})
	full := c.declare(broker.Queue{Arguments: broker.Table{
		{Name: "x-max-length", Value: broker.Int(0)}, {Name: "x-overflow", Value: broker.String("reject-publish")},
	}})
	const count = 900
	outcomes := make(chan broker.Outcome, count)
	for i := range count {
		m := []broker.Message{{RoutingKey: q}, {Exchange: "amq.direct", RoutingKey: fmt.Sprint(q, i)}, {RoutingKey: full}}[i%3]
		m.Body = fmt.Append(nil, i)
		c.Publish(c.t.Context(), &m, func(o broker.Outcome) { outcomes <- o })
	}
	for i := range count {
		o := brokertest.Receive(c.t, outcomes)
		if string(o.Message.Body) != fmt.Sprint(i) || o.Routed != (i%3 == 0) || errors.Is(o.Err, broker.ErrNacked) != (i%3 == 2) {
			c.t.Fatalf("outcome %d is of %s: routed %v, %v", i, o.Message.Body, o.Routed, o.Err)
		}
	}
}

func checkBareBytes(c client) {
	q := c.declare(broker.Queue{})
	sections := amqp10.Sections{Properties: &amqp10.Properties{MessageID: amqp10.Ulong(7), Subject: "kept"}}
	bare := amqp10.AppendData(sections.Append(nil), bytes.Repeat([]byte("several frames"), 40_000))
	m := brokertest.Must(convert.From10(amqp10.Message{Bare: bare}))
	m.RoutingKey = q
	check(c.t, c.Send(m).Err)
	_, in := c.Subscribe(q, 1)
	if d := brokertest.Receive(c.t, in.Deliveries); !bytes.Equal(d.Original.Bare, bare) || d.RoutingKey != q {
		c.t.Errorf("%d bytes have come with the key %q, want the same %d", len(d.Original.Bare), d.RoutingKey, len(bare))
	}
}

// slowInbox has a backlog until room is closed.
type slowInbox struct {
	brokertest.Inbox
	room    chan struct{}
	hasRoom *atomic.Bool
}

func (in slowInbox) Backlog() <-chan struct{} {
	if in.hasRoom.Load() {
		return nil
	}
	return in.room
}

func checkBacklog(c client) {
	const count, window = 600, 256
	q, other := c.declare(broker.Queue{}), c.declare(broker.Queue{})
	c.Put(q, strings.Repeat("a", count))
	in := slowInbox{brokertest.NewInbox(), make(chan struct{}), new(atomic.Bool)}
	brokertest.Must(c.Consume(c.t.Context(), broker.Consumption{Queue: q}, in))
	in.Expect(c.t, strings.Repeat("a", window))
	c.Put(other, "bc")
	_, beside := c.Subscribe(other, 0)
	beside.Expect(c.t, "bc")
	if len(in.Deliveries) > 0 {
		c.t.Fatalf("%d messages have come beyond the window", len(in.Deliveries))
	}
	in.hasRoom.Store(true)
	close(in.room)
	in.Expect(c.t, strings.Repeat("a", count-window))
}

func checkDirectReplies(c client) {
	q := c.declare(broker.Queue{})
	request := &broker.Message{RoutingKey: q, Properties: broker.Properties{ReplyTo: broker.DirectReplyTo}}
	c.wantCode(c.Send(request).Err, broker.PreconditionFailed, "reply consumer")
	_, replies := c.Subscribe(broker.DirectReplyTo, 0)
	check(c.t, c.Send(request).Err)
	server := brokertest.Connect(c.t, c.broker)
	_, requests := server.Subscribe(q, 1)
	server.Put(brokertest.Receive(c.t, requests.Deliveries).ReplyTo, "r")
	replies.Expect(c.t, "r")
}

func checkFilters(c client) {
	stream := c.declare(ofType(broker.Stream))
	for i, letter := range "abcd" {
		headers := broker.Table{{Name: "n", Value: broker.Int(i)}}
		check(c.t, c.Send(&broker.Message{RoutingKey: stream, Body: []byte{byte(letter)}, Properties: broker.Properties{Headers: headers}}).Err)
	}
	in := brokertest.NewInbox()
	consume := func(queue, sql string) error {
		first := broker.Table{{Name: "x-stream-offset", Value: broker.String("first")}}
		return second(c.Consume(c.t.Context(), broker.Consumption{Queue: queue, Prefetch: 9, SQL: sql, Arguments: first}, in))
	}
	c.wantCode(consume(stream, "n = = 1"), broker.PreconditionFailed, "left out the filter sql-filter")
	c.wantCode(consume(c.declare(broker.Queue{}), "n = 1"), broker.PreconditionFailed, "only a stream")
	check(c.t, consume(stream, "n % 2 = 1"))
	in.Expect(c.t, "bd")
}

func checkBindings(c client) {
	ctx := c.t.Context()
	q := c.declare(broker.Queue{})
	binding := func(value string) broker.Binding {
		arguments := broker.Table{{Name: "z", Value: broker.String(q + value)}, {Name: "x-match", Value: broker.String("all")}}
		return broker.Binding{Source: "amq.headers", To: broker.KindQueue, Destination: q, Key: "a&b=c d", Arguments: arguments}
	}
	check(c.t, errors.Join(c.Bind(ctx, binding("1")), c.Bind(ctx, binding("2")), c.Unbind(ctx, binding("1"))))
	for value, want := range map[string]bool{"1": false, "2": true} {
		m := &broker.Message{Exchange: "amq.headers", Properties: broker.Properties{Headers: binding(value).Arguments[:1]}}
		if got := c.Send(m); got.Routed != want || got.Err != nil {
			c.t.Errorf("a message for binding %s: routed %v, %v", value, got.Routed, got.Err)
		}
	}
}

func checkDeletedExchange(c client) {
	x := broker.Exchange{Name: rand.Text(), Type: broker.Fanout}
	brokertest.Must(c.DeclareExchange(c.t.Context(), x))
	check(c.t, c.Send(&broker.Message{Exchange: x.Name}).Err)
	check(c.t, brokertest.Connect(c.t, c.broker).DeleteExchange(c.t.Context(), x.Name, broker.Condition{}))
	for range 2 {
		c.wantCode(c.Send(&broker.Message{Exchange: x.Name}).Err, broker.NotFound, x.Name)
	}
}

func checkDeletedQueue(c client) {
	q := c.declare(broker.Queue{})
	c.Put(q, "a")
	consumer, in := c.Subscribe(q, 0)
	in.Expect(c.t, "a")
	brokertest.Must(brokertest.Connect(c.t, c.broker).DeleteQueue(c.t.Context(), q, broker.Condition{}))
	if news := brokertest.Receive(c.t, in.News); !strings.Contains(news, "was deleted") {
		c.t.Errorf("the consumer was told %q", news)
	}
	check(c.t, consumer.Close(c.t.Context()))
	for range 3 {
		if o := c.Send(&broker.Message{RoutingKey: q}); o.Routed || o.Err != nil {
			c.t.Errorf("a publish to the deleted queue: routed %v, %v", o.Routed, o.Err)
		}
	}
}

func TestAWrongLoginIsARefusal(t *testing.T) {
	t.Parallel()
	b := serve(t)
	for code, login := range map[broker.Code]broker.Login{
		broker.AccessRefused: {User: "guest", Password: "unguessed"},
		broker.NotAllowed:    {Vhost: "nowhere"},
	} {
		if _, err := b.Connect(t.Context(), login, nil); broker.CodeOf(err) != code || strings.Contains(err.Error(), "unguessed") {
			t.Errorf("got %v, want %d", err, code)
		}
	}
}

// A broker answers a protocol header that it lacks with its own, and hangs up.
func TestABrokerWithoutTheProtocolIsNamedSo(t *testing.T) {
	t.Parallel()
	listener := brokertest.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.ReadFull(conn, make([]byte, 8))
			_, _ = io.WriteString(conn, "AMQP\x00\x00\x09\x01")
			_ = conn.Close()
		}
	}()
	_, err := amqp10client.Broker{Address: listener.Addr().String()}.Connect(t.Context(), brokertest.Guest, nil)
	if !errors.Is(err, amqp10client.ErrNotSpoken) {
		t.Errorf("got %v", err)
	}
}
