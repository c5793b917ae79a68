package intercept

import (
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/snapshot/ledger"
)

// Recorder writes what a connection declares, binds and consumes in the ledger. It also remarks on a
// declaration that other brokers would treat differently.
type Recorder struct {
	Ledger *ledger.Ledger
	// Connection names the owner of the exclusive queues that are declared.
	Connection string
	// Engine, if the broker is one, knows where its rules differ from the other flavour's.
	Engine *engine.Engine
	Remark func(text string)
}

func (r Recorder) remark(text string) {
	if text != "" {
		r.Remark(text)
	}
}

// Topology records each change that succeeds.
func (r Recorder) Topology(inner broker.Topology) broker.Topology { return recordedTopology{inner, r} }

type recordedTopology struct {
	broker.Topology
	recorder Recorder
}

func (t recordedTopology) DeclareExchange(ctx context.Context, x broker.Exchange) (bool, error) {
	if engine := t.recorder.Engine; engine != nil {
		t.recorder.remark(engine.ExchangeRemark(x))
	}
	created, err := t.Topology.DeclareExchange(ctx, x)
	if err == nil {
		t.recorder.Ledger.DeclareExchange(x)
	}
	if err == nil && created {
		t.recorder.Ledger.MarkExchangeCreated(x.Name)
	}
	return created, err
}

func (t recordedTopology) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	err := t.Topology.DeleteExchange(ctx, name, only)
	if err == nil {
		t.recorder.Ledger.Forget(broker.KindExchange, name)
	}
	return err
}

func (t recordedTopology) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	r := t.recorder
	if r.Engine != nil {
		r.remark(r.Engine.QueueRemark(q))
	}
	refusesItself := r.Engine != nil && strings.HasPrefix(r.Engine.Release().Version, "4.3")
	if !q.Durable && !q.Exclusive && !refusesItself {
		r.remark("RabbitMQ 4.3 refuses a queue that is transient and not exclusive; make it durable, or exclusive")
	}
	status, err := t.Topology.DeclareQueue(ctx, q)
	if err != nil {
		return status, err
	}
	if status.Created {
		r.Ledger.Forget(broker.KindQueue, status.Name) // An earlier queue of that name was deleted unnoticed.
	}
	q.Name = status.Name
	r.Ledger.DeclareQueue(q, r.Connection)
	if status.Created {
		r.Ledger.MarkCreated(q.Name)
	}
	return status, nil
}

func (t recordedTopology) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	count, err := t.Topology.DeleteQueue(ctx, name, only)
	if err == nil {
		t.recorder.Ledger.Forget(broker.KindQueue, name)
	}
	return count, err
}

func (t recordedTopology) Bind(ctx context.Context, b broker.Binding) error {
	err := t.Topology.Bind(ctx, b)
	if err == nil {
		t.recorder.Ledger.Bind(b)
	}
	return err
}

func (t recordedTopology) Unbind(ctx context.Context, b broker.Binding) error {
	err := t.Topology.Unbind(ctx, b)
	if err == nil {
		t.recorder.Ledger.Unbind(b)
	}
	return err
}

// Messaging records each queue that is consumed from, and that something was published.
func (r Recorder) Messaging(inner Messaging) Messaging { return recordedMessaging{inner, r.Ledger} }

type recordedMessaging struct {
	Messaging
	ledger *ledger.Ledger
}

func (m recordedMessaging) Publish(ctx context.Context, message *broker.Message, confirm func(broker.Outcome)) {
	m.ledger.MarkPublished()
	m.Messaging.Publish(ctx, message, confirm)
}

func (m recordedMessaging) Consume(
	ctx context.Context, spec broker.Consumption, to broker.Receiver,
) (broker.Consumer, error) {
	consumer, err := m.Messaging.Consume(ctx, spec, to)
	if err == nil {
		m.ledger.UseQueue(spec.Queue)
	}
	return consumer, err
}
