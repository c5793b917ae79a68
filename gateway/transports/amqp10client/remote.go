package amqp10client

import (
	"context"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// Node implements broker.Remote.
func (c *conn) Node() string { return c.companion.node.Address }

// Ends implements broker.Remote.
func (c *conn) Ends() (client, server string) {
	return c.socket.LocalAddr().String(), c.socket.RemoteAddr().String()
}

// Release implements broker.Remote.
func (c *conn) Release() broker.Release { return c.release() }

// Ping makes a round trip that needs no permission, and that an alarm does not stop.
func (c *conn) Ping(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.begin(ctx)
	if err == nil {
		s.end()
	}
	return err
}

// QueueType implements broker.Remote.
func (c *conn) QueueType(ctx context.Context, name string) (broker.QueueType, error) {
	q, err := c.describe(ctx, name)
	if _, refused := errors.AsType[*broker.Refusal](err); refused {
		return "", nil
	}
	return q.kind, err
}

// IsAutoDelete implements broker.Remote.
func (c *conn) IsAutoDelete(ctx context.Context, name string) bool {
	q, _ := c.describe(ctx, name)
	return q.isAutoDelete
}

// QuorumArguments implements broker.Remote. AMQP 1.0 tells all of the arguments.
func (c *conn) QuorumArguments(ctx context.Context, name string) broker.Table {
	if q, _ := c.describe(ctx, name); q.kind == broker.Quorum {
		return q.arguments.Without("x-queue-type")
	}
	return nil
}

// IsAutoDeleteExchange implements broker.Remote. Over 1.0 only a declaration would tell, and that could make the exchange.
func (c *conn) IsAutoDeleteExchange(ctx context.Context, name string) bool {
	isAutoDelete, _ := beside(ctx, c, func(old remoteConn) (bool, error) { return old.IsAutoDeleteExchange(ctx, name), nil })
	return isAutoDelete
}

// CheckPublish implements broker.Remote. An attach shows an alarm, and the permission for the exchange.
// That for a topic's key is checked only with a message, and 1.0 has no transaction to keep one from the queues.
func (c *conn) CheckPublish(ctx context.Context, exchange, key string) (refusal error) {
	isAlarmed, err := c.manager.probe(ctx, amqp10.ExchangeAddress(exchange, key))
	switch {
	case broker.CodeOf(err) == broker.AccessRefused:
		return err
	case isAlarmed:
		return errors.New("the broker has blocked publishing (" + alarm + "), until the alarm clears")
	case err == nil && exchange == "":
		return nil
	}
	refusal, _ = beside(ctx, c, func(old remoteConn) (error, error) { return old.CheckPublish(ctx, exchange, key), nil })
	return refusal
}
