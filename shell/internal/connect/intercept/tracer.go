package intercept

import (
	"context"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// Tracer shows each call as the AMQP method that it stands for, before the call is made.
type Tracer struct {
	Connection string
	// On points to whether tracing is on just now.
	On  *bool
	Out event.Output
}

// method leaves out flags that are off, and arguments if there are none.
func (t Tracer) method(name string, fields ...broker.Field) {
	if !*t.On {
		return
	}
	line := event.Trace{Connection: t.Connection, Layer: event.AMQP, Name: name}
	for _, f := range fields {
		if !broker.Equivalent(f.Value, broker.Bool(false)) && !broker.Equivalent(f.Value, broker.Table{}) {
			line.Fields = append(line.Fields, f)
		}
	}
	t.Out.Emit(line)
}

func text(name, value string) broker.Field {
	return broker.Field{Name: name, Value: broker.String(value)}
}
func flag(name string, on bool) broker.Field    { return broker.Field{Name: name, Value: broker.Bool(on)} }
func number(name string, n int) broker.Field    { return broker.Field{Name: name, Value: broker.Int(n)} }
func arguments(table broker.Table) broker.Field { return broker.Field{Name: "arguments", Value: table} }

// Opening traces the opening of a connection.
func (t Tracer) Opening(vhost string) { t.method("connection.open", text("vhost", vhost)) }

// Topology traces declaring, deleting and binding.
func (t Tracer) Topology(inner broker.Topology) broker.Topology { return tracedTopology{inner, t} }

type tracedTopology struct {
	broker.Topology
	trace Tracer
}

func (t tracedTopology) DeclareExchange(ctx context.Context, x broker.Exchange) (bool, error) {
	t.trace.method("exchange.declare", text("exchange", x.Name), text("type", string(x.Type)),
		flag("durable", x.Durable), flag("auto-delete", x.AutoDelete),
		flag("internal", x.Internal), arguments(x.Arguments))
	return t.Topology.DeclareExchange(ctx, x)
}

func (t tracedTopology) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	t.trace.method("exchange.delete", text("exchange", name), flag("if-unused", only.IfUnused))
	return t.Topology.DeleteExchange(ctx, name, only)
}

func (t tracedTopology) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	t.trace.method("queue.declare", text("queue", q.Name),
		flag("durable", q.Durable), flag("exclusive", q.Exclusive),
		flag("auto-delete", q.AutoDelete), arguments(q.Arguments))
	return t.Topology.DeclareQueue(ctx, q)
}

func (t tracedTopology) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	t.trace.method("queue.delete", text("queue", name), flag("if-unused", only.IfUnused), flag("if-empty", only.IfEmpty))
	return t.Topology.DeleteQueue(ctx, name, only)
}

func (t tracedTopology) PurgeQueue(ctx context.Context, name string) (int, error) {
	t.trace.method("queue.purge", text("queue", name))
	return t.Topology.PurgeQueue(ctx, name)
}

func (t tracedTopology) Bind(ctx context.Context, b broker.Binding) error {
	t.traceBinding(".bind", b)
	return t.Topology.Bind(ctx, b)
}

func (t tracedTopology) Unbind(ctx context.Context, b broker.Binding) error {
	t.traceBinding(".unbind", b)
	return t.Topology.Unbind(ctx, b)
}

func (t tracedTopology) traceBinding(method string, b broker.Binding) {
	t.trace.method(string(b.To)+method,
		text("source", b.Source), text("destination", b.Destination), text("routing-key", b.Key), arguments(b.Arguments))
}

// Messaging traces publishing, consuming and settling.
func (t Tracer) Messaging(inner Messaging) Messaging { return tracedMessaging{inner, t} }

type tracedMessaging struct {
	Messaging
	trace Tracer
}

func (t tracedMessaging) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	// This is checked first so that the fields are not built for every message.
	if *t.trace.On {
		t.trace.method("basic.publish", text("exchange", m.Exchange), text("routing-key", m.RoutingKey),
			flag("mandatory", true))
	}
	t.Messaging.Publish(ctx, m, confirm)
}

func (t tracedMessaging) Consume(
	ctx context.Context, spec broker.Consumption, to broker.Receiver,
) (broker.Consumer, error) {
	t.trace.method("basic.qos", number("prefetch-count", spec.Prefetch))
	t.trace.method("basic.consume",
		text("queue", spec.Queue), text("consumer-tag", spec.Tag),
		flag("exclusive", spec.Exclusive), arguments(spec.Arguments))
	consumer, err := t.Messaging.Consume(ctx, spec, to)
	if err != nil {
		return nil, err
	}
	return tracedConsumer{consumer, t.trace, spec.Tag}, nil
}

func (t tracedMessaging) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	t.trace.method("basic.get", text("queue", queue))
	return t.Messaging.Fetch(ctx, queue)
}

func (t tracedMessaging) Close(ctx context.Context) error {
	t.trace.method("connection.close")
	return t.Messaging.Close(ctx)
}

type tracedConsumer struct {
	broker.Consumer
	trace Tracer
	tag   string
}

func (t tracedConsumer) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	method := "basic.nack"
	if v == broker.Ack {
		method = "basic.ack"
	}
	t.trace.method(method, number("delivery-tag", int(tag)),
		flag("multiple", multiple), flag("requeue", v == broker.Requeue))
	return t.Consumer.Settle(tag, multiple, v)
}

// Modify has no method in 0-9-1, and so is shown as the outcome of 1.0.
func (t tracedConsumer) Modify(tag uint64, m broker.Modification) error {
	consumer, canModify := t.Consumer.(broker.Modifier)
	if !canModify {
		return errors.ErrUnsupported
	}
	t.trace.method("disposition", number("delivery-tag", int(tag)), text("state", "modified"),
		flag("delivery-failed", m.Failed), flag("undeliverable-here", m.UndeliverableHere))
	return consumer.Modify(tag, m)
}

func (t tracedConsumer) Cancel(ctx context.Context) error {
	t.trace.method("basic.cancel", text("consumer-tag", t.tag))
	return t.Consumer.Cancel(ctx)
}

func (t tracedConsumer) Resume(ctx context.Context, prefetch int) error {
	consumer, canResume := t.Consumer.(broker.Resumer)
	if !canResume {
		return errors.ErrUnsupported
	}
	t.trace.method("basic.qos", number("prefetch-count", prefetch))
	t.trace.method("basic.consume", text("consumer-tag", t.tag))
	return consumer.Resume(ctx, prefetch)
}

func (t tracedConsumer) Close(ctx context.Context) error {
	t.trace.method("channel.close")
	return t.Consumer.Close(ctx)
}
