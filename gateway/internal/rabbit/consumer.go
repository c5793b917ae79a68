package rabbit

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

type consumer struct {
	channel *amqp.Channel
	spec    broker.Consumption
	stopped atomic.Bool // by Cancel or Close
	// drained is closed once the last delivery has gone to the receiver.
	drained chan struct{}
}

func (c *conn) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if err := cmp.Or(checkQueueName(spec.Queue), spec.Check()); err != nil {
		return nil, err
	}
	open, direct := c.main.Channel, spec.Queue == broker.DirectReplyTo
	if direct {
		open = c.publisher.channel
	}
	ch, err := await(ctx, open)
	if err != nil {
		return nil, err
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	deliveries, err := await(ctx, func() (<-chan amqp.Delivery, error) {
		if err := ch.Qos(spec.Prefetch, 0, false); err != nil {
			return nil, err
		}
		return ch.Consume(spec.Queue, spec.Tag, direct, spec.Exclusive, false, false, toTable(spec.Arguments))
	})
	if err != nil {
		// An abandoned consume may yet succeed, and would then hold messages unseen.
		go func() { _ = ch.Close() }()
		return nil, err
	}
	running := &consumer{channel: ch, spec: spec, drained: make(chan struct{})}
	go func() {
		defer close(running.drained)
		for d := range deliveries {
			to.Deliver(fromDelivery(&d))
		}
		if running.stopped.Load() || c.main.IsClosed() {
			return
		}
		reason := fmt.Sprintf("queue '%s' was deleted, or its node went down", spec.Queue)
		if ch.IsClosed() {
			if e := <-closed; e != nil {
				reason = translate(e).Error()
			}
		}
		to.Cancelled(reason)
	}()
	return running, nil
}

func (c *consumer) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	if c.spec.Queue == broker.DirectReplyTo {
		return nil
	}
	if v == broker.Ack {
		return translate(c.channel.Ack(tag, multiple))
	}
	return translate(c.channel.Nack(tag, multiple, v == broker.Requeue))
}

// Sync repeats the channel's prefetch, which changes nothing but has an answer.
func (c *consumer) Sync(ctx context.Context) error {
	return awaitDone(ctx, func() error { return c.channel.Qos(c.spec.Prefetch, 0, false) })
}

func (c *consumer) Cancel(ctx context.Context) error {
	return c.stop(ctx, func() error { return c.channel.Cancel(c.spec.Tag, false) })
}

func (c *consumer) Close(ctx context.Context) error {
	if c.spec.Queue == broker.DirectReplyTo {
		return c.Cancel(ctx) // the channel is the publisher's
	}
	return c.stop(ctx, c.channel.Close)
}

func (c *consumer) stop(ctx context.Context, how func() error) error {
	c.stopped.Store(true)
	return awaitDone(ctx, func() error {
		if !c.channel.IsClosed() {
			if err := how(); err != nil {
				return err
			}
		}
		<-c.drained
		return nil
	})
}
