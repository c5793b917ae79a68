package link

import (
	"context"

	"stompsh/gateway/broker"
)

// recorded writes a connection's topology changes in the ledger, and remarks on those that other brokers would treat differently.
type recorded struct {
	broker.Topology
	conn *Conn
}

func (r recorded) DeclareExchange(ctx context.Context, e broker.Exchange) (bool, error) {
	if engine := r.conn.Target.Engine; engine != nil {
		r.remark(engine.ExchangeRemark(e))
	}
	created, err := r.Topology.DeclareExchange(ctx, e)
	if err == nil {
		r.conn.ledger().exchanges[e.Name] = &e
	}
	return created, err
}

func (r recorded) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	err := r.Topology.DeleteExchange(ctx, name, only)
	if err == nil {
		r.conn.ledger().forget(broker.KindExchange, name)
	}
	return err
}

func (r recorded) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	if engine := r.conn.Target.Engine; engine != nil {
		r.remark(engine.QueueRemark(q))
	}
	if !q.Durable && !q.Exclusive {
		r.remark("RabbitMQ 4.3 refuses a queue that is transient and not exclusive; make it durable, or exclusive")
	}
	status, err := r.Topology.DeclareQueue(ctx, q)
	if err != nil {
		return status, err
	}
	ledger := r.conn.ledger()
	if status.Created {
		ledger.forget(broker.KindQueue, status.Name) // an earlier queue of that name went unnoticed
	}
	known := ledger.queue(status.Name)
	q.Name = status.Name
	if known.Queue, known.declared = q, true; q.Exclusive {
		known.owner = r.conn
	}
	return status, nil
}

func (r recorded) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	count, err := r.Topology.DeleteQueue(ctx, name, only)
	if err == nil {
		r.conn.ledger().forget(broker.KindQueue, name)
	}
	return count, err
}

func (r recorded) Bind(ctx context.Context, b broker.Binding) error {
	err := r.Topology.Bind(ctx, b)
	if err == nil {
		r.conn.ledger().bind(b)
	}
	return err
}

func (r recorded) Unbind(ctx context.Context, b broker.Binding) error {
	err := r.Topology.Unbind(ctx, b)
	if err == nil {
		r.conn.ledger().unbind(b.ID())
	}
	return err
}

func (r recorded) remark(text string) {
	if text != "" {
		r.conn.hub.note("%s", text)
	}
}
