package amqpclient

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

func (c *conn) DeclareExchange(ctx context.Context, e broker.Exchange) (bool, error) {
	if err := e.Check(); err != nil {
		return false, err
	}
	existed, err := c.Exists(ctx, broker.KindExchange, e.Name)
	if err != nil {
		return false, err
	}
	err = c.call(ctx, onSecondary, func(ch *amqp.Channel) error {
		arguments := toTable(e.Arguments)
		return ch.ExchangeDeclare(e.Name, string(e.Type), e.Durable, e.AutoDelete, e.Internal, false, arguments)
	})
	if err != nil {
		return false, err
	}
	return !existed, nil
}

func (c *conn) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	if err := broker.CheckShort("the exchange name", name); err != nil {
		return err
	}
	return c.call(ctx, onMain, func(ch *amqp.Channel) error {
		return ch.ExchangeDelete(name, only.IfUnused, false)
	})
}

func (c *conn) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	if err := q.Check(); err != nil {
		return broker.QueueStatus{}, err
	}
	// AMQP does not say whether a declare made the queue, so look first.
	missing := q.Name == ""
	if !missing {
		_, err := c.CheckQueue(ctx, q.Name)
		if err != nil && broker.CodeOf(err) == 0 {
			return broker.QueueStatus{}, err
		}
		missing = broker.IsMissing(err)
	}
	// RabbitMQ 4.3 closes the connection (541) over a transient queue that is not exclusive, and 4.2
	// does so over some bad arguments. An exclusive queue must belong to the main connection.
	choice := onMain
	if !q.Exclusive && (!q.Durable || len(q.Arguments) > 0) {
		choice = onSecondary
	}
	made, err := callForResult(ctx, c, choice, func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclare(q.Name, q.Durable, q.AutoDelete, q.Exclusive, false, toTable(q.Arguments))
	})
	if err != nil {
		return broker.QueueStatus{}, err
	}
	c.setExclusive(made.Name, q.Exclusive)
	return broker.QueueStatus{Name: made.Name, Ready: made.Messages, Consumers: made.Consumers, Created: missing}, nil
}

// checkQueueName refuses a name that is too long or empty. In AMQP an empty name means the queue that
// the channel last declared, which on a reused channel could be any queue.
func checkQueueName(name string) error {
	if name == "" {
		return broker.Refuse(broker.NotFound, "no previously declared queue")
	}
	return broker.CheckShort("the queue name", name)
}

// callOnQueue checks a queue's name, and then does what callForResult does.
func callOnQueue[T any](
	ctx context.Context, c *conn, choice connChoice, name string, method func(*amqp.Channel) (T, error),
) (T, error) {
	if err := checkQueueName(name); err != nil {
		var none T
		return none, err
	}
	return callForResult(ctx, c, choice, method)
}

func (c *conn) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	q, err := callOnQueue(ctx, c, onMain, name, func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclarePassive(name, false, false, false, false, nil)
	})
	return broker.QueueStatus{Name: q.Name, Ready: q.Messages, Consumers: q.Consumers}, err
}

func (c *conn) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	count, err := callOnQueue(ctx, c, c.connFor(name), name, func(ch *amqp.Channel) (int, error) {
		return ch.QueueDelete(name, only.IfUnused, only.IfEmpty, false)
	})
	if err != nil {
		return 0, err
	}
	c.setExclusive(name, false)
	return count, nil
}

func (c *conn) PurgeQueue(ctx context.Context, name string) (int, error) {
	return callOnQueue(ctx, c, c.connFor(name), name, func(ch *amqp.Channel) (int, error) {
		return ch.QueuePurge(name, false)
	})
}

func (c *conn) Bind(ctx context.Context, b broker.Binding) error {
	return c.changeBinding(ctx, b, true, func(ch *amqp.Channel) error {
		if b.To == broker.KindExchange {
			return ch.ExchangeBind(b.Destination, b.Key, b.Source, false, toTable(b.Arguments))
		}
		return ch.QueueBind(b.Destination, b.Key, b.Source, false, toTable(b.Arguments))
	})
}

func (c *conn) Unbind(ctx context.Context, b broker.Binding) error {
	return c.changeBinding(ctx, b, false, func(ch *amqp.Channel) error {
		if b.To == broker.KindExchange {
			return ch.ExchangeUnbind(b.Destination, b.Key, b.Source, false, toTable(b.Arguments))
		}
		return ch.QueueUnbind(b.Destination, b.Key, b.Source, toTable(b.Arguments))
	})
}

// changeBinding checks b, and then runs a bind or an unbind. bound says which.
func (c *conn) changeBinding(ctx context.Context, b broker.Binding, bound bool, method func(*amqp.Channel) error) error {
	if err := b.Check(); err != nil {
		return err
	}
	if b.To != broker.KindExchange {
		if err := checkQueueName(b.Destination); err != nil {
			return err
		}
	}
	if err := c.call(ctx, onMain, method); err != nil {
		return err
	}
	c.setBound(b, bound)
	return nil
}

func (c *conn) Exists(ctx context.Context, kind broker.Kind, name string) (bool, error) {
	if name == "" {
		return kind == broker.KindExchange, nil
	}
	if err := broker.CheckShort("the name", name); err != nil {
		return false, err
	}
	err := c.call(ctx, onMain, func(ch *amqp.Channel) error {
		if kind == broker.KindExchange {
			return ch.ExchangeDeclarePassive(name, "", false, false, false, false, nil)
		}
		// A passive declare would renew x-expires. A consume with a bad argument is refused after the
		// broker has looked the queue up, but before the request reaches the queue.
		badArgument := amqp.Table{"x-priority": "stompsh is only looking"}
		if _, err := ch.Consume(name, "", false, false, false, false, badArgument); err != nil {
			return err
		}
		// The broker accepted the consumer after all. An error closes the channel, which ends it.
		return broker.Refuse(broker.PreconditionFailed, "found")
	})
	if broker.CodeOf(err) == broker.AccessRefused && kind == broker.KindQueue {
		// The user may not consume from the queue, which leaves only the passive declare.
		_, err = c.CheckQueue(ctx, name)
	}
	switch broker.CodeOf(err) {
	case broker.NotFound:
		return !broker.IsMissing(err), nil
	case broker.PreconditionFailed, broker.ResourceLocked:
		return true, nil
	}
	return err == nil, err
}

// QueueType implements broker.Remote. It asks to consume from a stream offset without a prefetch.
// RabbitMQ refuses that for every type of queue, before the request reaches the queue, and the text of
// the refusal shows the type.
func (c *conn) QueueType(ctx context.Context, name string) (broker.QueueType, error) {
	if product := c.main.Properties["product"]; product != "RabbitMQ" && product != "stompsh" {
		return "", nil // Another broker might accept the consumer, and deliver to it.
	}
	_, err := callOnQueue(ctx, c, onMain, name, func(ch *amqp.Channel) (<-chan amqp.Delivery, error) {
		offset := amqp.Table{"x-stream-offset": "next"}
		if _, err := ch.Consume(name, "", false, false, false, false, offset); err != nil {
			return nil, err
		}
		return nil, &broker.Refusal{} // Any error closes the channel, and so ends the consumer.
	})
	if _, refused := errors.AsType[*broker.Refusal](err); !refused {
		return "", err
	}
	return broker.TypeByOffsetRefusal(err), nil
}

// IsAutoDelete implements broker.Remote. It declares the queue with an argument that no queue can have. RabbitMQ
// refuses that whether the queue exists or not, and names the first flag in which the two declarations differ.
func (c *conn) IsAutoDelete(ctx context.Context, name string) bool {
	if product := c.main.Properties["product"]; product != "RabbitMQ" && product != "stompsh" {
		return false // Another broker might accept the declaration.
	}
	for _, durable := range []bool{true, false} {
		_, err := callOnQueue(ctx, c, onMain, name, func(ch *amqp.Channel) (amqp.Queue, error) {
			return ch.QueueDeclare(name, durable, false, false, false, amqp.Table{"x-message-ttl": "stompsh is only looking"})
		})
		refusal, refused := errors.AsType[*broker.Refusal](err)
		if !refused || refusal.Argument != "durable" {
			return refused && refusal.Argument == "auto_delete"
		}
	}
	return false
}

// QuorumArguments implements broker.Remote, in the way of IsAutoDelete. The refusal quotes the queue's own value
// of the first argument that differs, so the declaration takes over each one that RabbitMQ compares before the limit.
func (c *conn) QuorumArguments(ctx context.Context, name string) (found broker.Table) {
	if product := c.main.Properties["product"]; product != "RabbitMQ" && product != "stompsh" {
		return nil
	}
	const limit = "x-delivery-limit"
	arguments := amqp.Table{"x-queue-type": string(broker.Quorum), limit: "stompsh is only looking"}
	for {
		_, err := callOnQueue(ctx, c, onMain, name, func(ch *amqp.Channel) (amqp.Queue, error) {
			return ch.QueueDeclare(name, true, false, false, false, arguments)
		})
		refusal, refused := errors.AsType[*broker.Refusal](err)
		if !refused {
			return found
		}
		argument := refusal.Argument
		current, quoted := refusal.Current()
		number, notNumber := strconv.Atoi(current)
		switch {
		case !quoted:
			return found
		case argument == limit && notNumber == nil:
			return found.With(limit, broker.Int(number))
		case arguments[argument] != nil:
			return found
		case argument == "x-single-active-consumer":
			arguments[argument] = current == "true"
			found = found.With(argument, broker.Bool(current == "true"))
		case notNumber == nil:
			arguments[argument] = number
			found = found.With(argument, broker.Int(number))
		default:
			arguments[argument] = current
			found = found.With(argument, broker.String(current))
		}
	}
}

// IsAutoDeleteExchange implements broker.Remote, in the way of IsAutoDelete. It corrects the type and the durability
// of its declaration, which RabbitMQ compares first.
func (c *conn) IsAutoDeleteExchange(ctx context.Context, name string) bool {
	if product := c.main.Properties["product"]; product != "RabbitMQ" && product != "stompsh" {
		return false
	}
	kind, durable := string(broker.Topic), true
	for range 3 {
		err := c.call(ctx, onSecondary, func(ch *amqp.Channel) error {
			return ch.ExchangeDeclare(name, kind, durable, false, false, false, amqp.Table{"alternate-exchange": true})
		})
		refusal, refused := errors.AsType[*broker.Refusal](err)
		switch {
		case refused && refusal.Argument == "type":
			_, current, _ := strings.Cut(refusal.Reason, "but current is ")
			kind = strings.Trim(current, "'")
		case refused && refusal.Argument == "durable":
			durable = false
		default:
			return refused && refusal.Argument == "auto_delete"
		}
	}
	return false
}

// CheckPublish sends a message whose expiration is no number. RabbitMQ refuses that once it has checked the login's
// permissions and the exchange, and before it routes. The transaction keeps it from any queue all the same.
func (c *conn) CheckPublish(ctx context.Context, exchange, key string) error {
	if product := c.main.Properties["product"]; product != "RabbitMQ" && product != "stompsh" {
		return nil
	}
	// The connection is one of its own, since an alarm blocks any that publishes.
	login := c.login
	login.Name += " (topology)"
	probe, err := c.broker.dial(ctx, login)
	if err != nil {
		return nil
	}
	blocked := probe.NotifyBlocked(make(chan amqp.Blocking, 2))
	err = awaitErr(ctx, probe, func() error {
		ch, err := probe.Channel()
		if err != nil {
			return err
		}
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		if err := ch.Tx(); err != nil {
			return err
		}
		if err := ch.Publish(exchange, key, false, false, amqp.Publishing{Expiration: "only a check by stompsh"}); err != nil {
			return err
		}
		if ch.TxRollback() == nil {
			return nil
		}
		if reason := <-closed; reason != nil {
			return reason
		}
		return nil
	})
	_ = probe.CloseDeadline(time.Now().Add(time.Second)) // A blocked connection gets no answer.
	if broker.CodeOf(err) == broker.AccessRefused {
		return err
	}
	select {
	case alarm := <-blocked:
		if alarm.Active {
			return fmt.Errorf("the broker has blocked publishing (%s), until the alarm clears", alarm.Reason)
		}
	default:
	}
	return nil
}
