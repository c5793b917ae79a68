package intercept

import (
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot/ledger"
)

func connect(t *testing.T) (*engine.Engine, broker.Conn) {
	e := engine.New(engine.Options{StopClock: true})
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	return e, brokertest.Connect(t, e).Conn
}

// traceLog holds each traced method as a line.
type traceLog []string

func (*traceLog) Flush() error { return nil }

func (l *traceLog) Emit(e event.Event) {
	trace := e.(event.Trace)
	line := trace.Name
	for _, f := range trace.Fields {
		line += " " + f.Name + "=" + broker.Text(f.Value)
	}
	*l = append(*l, line)
}

func TestEachCallIsTracedAsItsMethodAndPassedOn(t *testing.T) {
	_, inner := connect(t)
	var log traceLog
	on := false
	tracer := Tracer{On: &on, Out: &log}
	c, ctx := brokertest.Wrap(t, Conn{tracer.Topology(inner), tracer.Messaging(inner)}), t.Context()

	brokertest.Must(c.DeclareExchange(ctx, broker.Exchange{Name: "x", Type: broker.Topic}))
	on = true
	brokertest.Must(c.DeclareQueue(ctx, broker.Queue{Name: "q", Durable: true}))
	brokertest.Check(t, c.Bind(ctx, broker.Binding{Source: "x", Destination: "q", To: broker.KindQueue, Key: "k"}))
	brokertest.Check(t, c.Send(&broker.Message{Exchange: "x", RoutingKey: "k", Body: []byte("a")}).Err)
	consumer, in := c.Subscribe("q", 1)
	in.Expect(t, "a")
	brokertest.Check(t, consumer.Settle(1, false, broker.Requeue))
	in.Expect(t, "A")
	brokertest.Check(t, consumer.Settle(2, true, broker.Ack))
	if _, err := c.DeleteQueue(ctx, "q", broker.Condition{IfUnused: true}); broker.CodeOf(err) != broker.PreconditionFailed {
		t.Errorf("the refusal became %v", err)
	}
	brokertest.Check(t, c.Close(ctx))

	const want = `queue.declare queue=q durable=true
queue.bind source=x destination=q routing-key=k
basic.publish exchange=x routing-key=k mandatory=true
basic.qos prefetch-count=1
basic.consume queue=q consumer-tag=tag
basic.nack delivery-tag=1 requeue=true
basic.ack delivery-tag=2 multiple=true
queue.delete queue=q if-unused=true
connection.close`
	if got := strings.Join(log, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOnlyWhatSucceedsIsRecorded(t *testing.T) {
	e, inner := connect(t)
	book, ctx := ledger.New(), t.Context()
	recorder := Recorder{Ledger: book, Connection: "main", Engine: e, Remark: func(text string) { t.Error(text) }}
	topology := recorder.Topology(inner)

	private := brokertest.Must(topology.DeclareQueue(ctx, broker.Queue{Exclusive: true})).Name
	made, refused := broker.Binding{Source: "amq.topic", Destination: private, To: broker.KindQueue}, broker.Binding{Source: "absent", Destination: private, To: broker.KindQueue}
	brokertest.Check(t, topology.Bind(ctx, made))
	_, declareErr := topology.DeclareQueue(ctx, broker.Queue{Name: "amq.mine", Durable: true})
	if bindErr := topology.Bind(ctx, refused); bindErr == nil || declareErr == nil {
		t.Fatalf("the refusals became %v and %v", declareErr, bindErr)
	}
	if got := book.Names(broker.KindQueue); !slices.Equal(got, []string{private}) || book.OwnerOf(private) != "main" {
		t.Errorf("the queues are %v, and the owner %q", got, book.OwnerOf(private))
	}
	if !book.HasBinding(made) || book.HasBinding(refused) {
		t.Errorf("the bindings are %v", book.Bindings())
	}

	brokertest.Must(topology.DeleteQueue(ctx, private, broker.Condition{}))
	if len(book.Names(broker.KindQueue)) > 0 || book.HasBinding(made) || book.HasPublished() {
		t.Errorf("after the delete there are %v and %v", book.Names(broker.KindQueue), book.Bindings())
	}
	recorder.Messaging(inner).Publish(ctx, &broker.Message{}, func(broker.Outcome) {})
	if !book.HasPublished() {
		t.Error("the publish was not recorded")
	}
}

func TestAnExchangeThatWasThereIsNotRecordedAsCreated(t *testing.T) {
	_, inner := connect(t)
	book := ledger.New()
	theirs, ours := broker.Exchange{Name: "theirs", Type: broker.Topic}, broker.Exchange{Name: "ours", Type: broker.Topic}
	brokertest.Must(inner.DeclareExchange(t.Context(), theirs))
	for _, x := range []broker.Exchange{theirs, ours} {
		brokertest.Must(Recorder{Ledger: book}.Topology(inner).DeclareExchange(t.Context(), x))
	}
	if book.CreatedExchange("theirs") || !book.CreatedExchange("ours") || book.ExchangeType("theirs") != broker.Topic {
		t.Errorf("the exchanges are %+v", book.Exchanges())
	}
}

func TestATransientQueueIsRemarkedOn(t *testing.T) {
	_, inner := connect(t)
	var remarks []string
	topology := Recorder{Ledger: ledger.New(), Remark: func(text string) { remarks = append(remarks, text) }}.Topology(inner)
	for _, q := range []broker.Queue{{Name: "durable", Durable: true}, {Name: "exclusive", Exclusive: true}, {Name: "transient"}} {
		brokertest.Must(topology.DeclareQueue(t.Context(), q))
	}
	if len(remarks) != 1 || !strings.Contains(remarks[0], "RabbitMQ 4.3 refuses") {
		t.Errorf("the remarks are %q", remarks)
	}
}
