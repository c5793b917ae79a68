package mgmtlink

import (
	"context"
	"net/http"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

func (r request) declareQueue(name string, fields amqp10.Map) (response, error) {
	q := broker.Queue{Name: name, Durable: true}
	f := form{
		flags:     map[string]*bool{"durable": &q.Durable, "exclusive": &q.Exclusive, "auto_delete": &q.AutoDelete},
		arguments: &q.Arguments,
	}
	if err := f.read("queue", fields); err != nil {
		return response{}, err
	}
	if name == "" {
		return response{}, fail(http.StatusBadRequest, "declare queue with empty name not allowed")
	}
	if err := r.checkOwnName(broker.KindQueue, name); err != nil {
		return response{}, err
	}
	if exchange := q.Arguments.Get("x-dead-letter-exchange"); exchange != nil && exchange.Type() != broker.String("").Type() {
		return response{}, fail(http.StatusBadRequest, "invalid type '%s' for arg 'x-dead-letter-exchange'", exchange.Type())
	}
	info, created, err := r.conn.PutQueue(q)
	switch {
	case hasCause(err, broker.TooManyQueues):
		return response{}, refused(err, broker.PreconditionFailed, http.StatusForbidden)
	case hasCause(err, broker.UnsuitedFlag):
		return response{}, badRequest(err)
	case err != nil:
		return response{}, refused(err, broker.PreconditionFailed, http.StatusConflict)
	case created:
		return response{http.StatusCreated, r.fieldsOf(info)}, nil
	}
	return response{http.StatusOK, r.fieldsOf(info)}, nil
}

func (r request) describeQueue(name string) (response, error) {
	q, err := r.conn.DescribeQueue(name)
	if err != nil {
		return response{}, refused(err, broker.NotFound, http.StatusNotFound)
	}
	return response{http.StatusOK, r.fieldsOf(q)}, nil
}

func (r request) fieldsOf(q broker.QueueInfo) amqp10.Map {
	// RabbitMQ adds the type to the arguments of a queue that was declared without one.
	if q.Arguments.Get("x-queue-type") == nil {
		q.Arguments = append(slices.Clip(q.Arguments), broker.Field{Name: "x-queue-type", Value: broker.String(q.Type)})
	}
	return amqp10.Map{
		entry("leader", amqp10.String(engine.NodeName)),
		entry("message_count", amqp10.Ulong(q.Ready.Or(0))),
		entry("consumer_count", amqp10.Uint(q.Consumers.Or(0))),
		entry("name", amqp10.String(q.Name)),
		entry("vhost", amqp10.String(r.conn.Vhost())),
		entry("durable", amqp10.Bool(q.Durable)),
		entry("auto_delete", amqp10.Bool(q.AutoDelete)),
		entry("exclusive", amqp10.Bool(q.Exclusive)),
		entry("type", amqp10.String(q.Type)),
		argumentsEntry(q.Arguments),
		entry("replicas", amqp10.Array{amqp10.String(engine.NodeName)}),
	}
}

func (r request) deleteQueue(ctx context.Context, name string) (response, error) {
	if err := checkOneLine(name); err != nil {
		return response{}, err
	}
	count, err := r.conn.DeleteQueue(ctx, name, broker.Condition{})
	return removed(count), badRequest(err)
}

func (r request) purgeQueue(ctx context.Context, name string) (response, error) {
	// The engine would strip a line break, and purge a queue that was not named.
	if broker.StoredName(name) != name {
		return response{}, fail(http.StatusNotFound, "no queue %q in vhost '%s'", name, r.conn.Vhost())
	}
	count, err := r.conn.PurgeQueue(ctx, name)
	return removed(count), refused(err, broker.NotFound, http.StatusNotFound)
}

func removed(count int) response {
	return response{http.StatusOK, amqp10.Map{entry("message_count", amqp10.Ulong(count))}}
}
