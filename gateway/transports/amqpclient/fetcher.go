package amqpclient

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// fetcher implements broker.Fetcher with basic.get. It embeds a consumer that was never started, for
// the methods that settle deliveries and close the channel.
type fetcher struct {
	*consumer
	run quorumRun
}

// Fetch avoids the main connection where it can, because RabbitMQ answers a get from a stream by
// closing the connection.
func (c *conn) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	if err := checkQueueName(queue); err != nil {
		return nil, err
	}
	chosen, err := c.choose(ctx, c.connFor(queue))
	if err != nil {
		return nil, err
	}
	ch, err := await(ctx, chosen, chosen.Channel)
	if err != nil {
		return nil, err
	}
	// No goroutine forwards deliveries, so Close has nothing to wait for.
	drained := make(chan struct{})
	close(drained)
	return &fetcher{consumer: &consumer{conn: chosen, channel: ch, spec: broker.Consumption{Queue: queue}, drained: drained}}, nil
}

func (f *fetcher) Next(ctx context.Context) (*broker.Delivery, error) {
	return await(ctx, f.conn, func() (*broker.Delivery, error) {
		d, ok, err := f.channel.Get(f.spec.Queue, false)
		if !ok {
			return nil, err
		}
		return new(fromDelivery(&d)), nil
	})
}

// NextBatch has n gets under way at once. Unlike a consumer, it neither ends an auto-delete queue nor
// competes with a single active consumer.
//
// amqp091-go may hand any answer to any of the waiting calls. That does no harm, because the requests
// are all the same, and the delivery tags give the order.
func (f *fetcher) NextBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return await(ctx, f.conn, func() ([]*broker.Delivery, error) {
		batch := make([]*broker.Delivery, n)
		failures := make([]error, n)
		stop := f.conn.socket.corkFor(n)
		defer stop()
		var gets sync.WaitGroup
		for i := range n {
			gets.Go(func() {
				d, ok, err := f.channel.Get(f.spec.Queue, false)
				failures[i] = err
				if ok {
					batch[i] = new(fromDelivery(&d))
				}
			})
		}
		gets.Wait()
		if err := bestExplained(failures); err != nil {
			return nil, err
		}
		batch = slices.DeleteFunc(batch, func(d *broker.Delivery) bool { return d == nil })
		slices.SortFunc(batch, func(a, b *broker.Delivery) int { return cmp.Compare(a.Tag, b.Tag) })
		return batch, nil
	})
}

// bestExplained picks one of the errors of calls that shared a channel, or returns nil if all succeeded.
// If the broker closed the channel, only one of the calls was told why.
func bestExplained(failures []error) error {
	var closed error
	for _, err := range failures {
		if errors.Is(err, amqp.ErrClosed) {
			closed = err
		} else if err != nil {
			return err
		}
	}
	return closed
}

// ConsumeBatch starts a consumer whose prefetch is n, and cancels it before anything is acknowledged.
// So it takes no more than n. That costs the broker half the work of as many gets.
func (f *fetcher) ConsumeBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return f.consumeBriefly(ctx, "stompsh-batch", n, func(deliveries <-chan amqp.Delivery) []*broker.Delivery {
		return collect(deliveries, n)
	})
}

// consumeBriefly runs a consumer until gather returns, and returns all that it was given.
func (f *fetcher) consumeBriefly(
	ctx context.Context, tag string, prefetch int, gather func(<-chan amqp.Delivery) []*broker.Delivery,
) ([]*broker.Delivery, error) {
	if prefetch != f.spec.Prefetch {
		f.spec.Prefetch = prefetch
		if err := awaitErr(ctx, f.conn, func() error { return f.channel.Qos(prefetch, 0, false) }); err != nil {
			return nil, err
		}
	}
	return await(ctx, f.conn, func() ([]*broker.Delivery, error) {
		deliveries, err := f.channel.Consume(f.spec.Queue, tag, false, false, false, false, nil)
		if err != nil {
			return nil, err
		}
		batch := gather(deliveries)
		if err := f.channel.Cancel(tag, false); err != nil {
			return nil, err
		}
		for d := range deliveries {
			batch = append(batch, new(fromDelivery(&d)))
		}
		return batch, nil
	})
}

// collect returns the next n deliveries, or those that come in a short time, since a broker does not say
// when a queue has run out.
func collect(deliveries <-chan amqp.Delivery, n int) (batch []*broker.Delivery) {
	timeout := time.After(250 * time.Millisecond)
	for len(batch) < n {
		select {
		case d, open := <-deliveries:
			if !open {
				return batch
			}
			batch = append(batch, new(fromDelivery(&d)))
		case <-timeout:
			return batch
		}
	}
	return batch
}
