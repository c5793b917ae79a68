package amqpclient

import (
	"context"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// consumer implements broker.Consumer.
type consumer struct {
	conn    *amqpConn
	channel *amqp.Channel
	spec    broker.Consumption
	to      broker.Receiver
	closed  <-chan *amqp.Error
	stopped atomic.Bool // set by Cancel or Close
	// drained is closed once the last delivery has gone to the receiver.
	drained chan struct{}
}

func (c *conn) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if err := checkQueueName(spec.Queue); err != nil {
		return nil, err
	}
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if spec.SQL != "" {
		return nil, broker.Refuse(broker.NotImplemented, "AMQP 0-9-1 has no SQL filters")
	}
	// Direct replies must be consumed on the publishing channel, and without acknowledgements.
	open := c.main.Channel
	autoAck := false
	if spec.Queue == broker.DirectReplyTo {
		autoAck = true
		open = c.publisher.channel
	}
	ch, err := await(ctx, c.main, open)
	if err != nil {
		return nil, err
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	deliveries, err := await(ctx, c.main, func() (<-chan amqp.Delivery, error) {
		if err := ch.Qos(spec.Prefetch, 0, false); err != nil {
			return nil, err
		}
		return ch.Consume(spec.Queue, spec.Tag, autoAck, spec.Exclusive, false, false, toTable(spec.Arguments))
	})
	if err != nil {
		// A consume that was interrupted may still succeed, and would then hold messages that nobody reads.
		go func() { _ = ch.Close() }()
		return nil, err
	}
	running := &consumer{conn: c.main, channel: ch, spec: spec, to: to, closed: closed, drained: make(chan struct{})}
	go running.forward(deliveries)
	return running, nil
}

// Resume implements broker.Resumer.
func (c *consumer) Resume(ctx context.Context, prefetch int) error {
	spec := c.spec
	deliveries, err := await(ctx, c.conn, func() (<-chan amqp.Delivery, error) {
		if err := c.channel.Qos(prefetch, 0, false); err != nil {
			return nil, err
		}
		return c.channel.Consume(spec.Queue, spec.Tag, false, spec.Exclusive, false, false, toTable(spec.Arguments))
	})
	if err != nil {
		return err
	}
	c.spec.Prefetch = prefetch
	c.drained = make(chan struct{})
	c.stopped.Store(false)
	go c.forward(deliveries)
	return nil
}

// forward passes deliveries to the receiver until they end. If the broker ended them, it tells the receiver why.
func (c *consumer) forward(deliveries <-chan amqp.Delivery) {
	defer close(c.drained)
	for d := range deliveries {
		c.to.Deliver(fromDelivery(&d))
		if hasRoom := c.to.Backlog(); hasRoom != nil {
			c.conn.valve.holdUntil(hasRoom)
		}
	}
	if c.stopped.Load() || c.conn.IsClosed() {
		return
	}
	reason := fmt.Sprintf("queue '%s' was deleted, or its node went down", c.spec.Queue)
	if c.channel.IsClosed() {
		if e := <-c.closed; e != nil {
			reason = translateError(e).Error()
		}
	}
	c.to.Cancelled(reason)
}

func (c *consumer) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	if c.spec.Queue == broker.DirectReplyTo {
		return nil
	}
	if v == broker.Ack {
		return translateError(c.channel.Ack(tag, multiple))
	}
	return translateError(c.channel.Nack(tag, multiple, v == broker.Requeue))
}

// Sync sets the same prefetch again. That changes nothing, but the broker's reply shows that it has
// read everything sent before.
func (c *consumer) Sync(ctx context.Context) error {
	return awaitErr(ctx, c.conn, func() error { return c.channel.Qos(c.spec.Prefetch, 0, false) })
}

func (c *consumer) Cancel(ctx context.Context) error {
	return c.stop(ctx, func() error { return c.channel.Cancel(c.spec.Tag, false) })
}

func (c *consumer) Close(ctx context.Context) error {
	if c.spec.Queue == broker.DirectReplyTo {
		return c.Cancel(ctx) // The channel belongs to the publisher, and must stay open.
	}
	return c.stop(ctx, c.channel.Close)
}

// stop calls cancelOrClose if the channel is open, and waits until the receiver has the last delivery.
func (c *consumer) stop(ctx context.Context, cancelOrClose func() error) error {
	c.stopped.Store(true)
	return awaitErr(ctx, c.conn, func() error {
		if !c.channel.IsClosed() {
			if err := cancelOrClose(); err != nil {
				return err
			}
		}
		<-c.drained
		return nil
	})
}
