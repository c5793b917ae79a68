package rabbit

import (
	"context"

	"stompsh/gateway/broker"
)

// fetcher is a consumer that has no deliveries but those it asks for.
type fetcher struct{ *consumer }

// Fetch keeps off the main link where it can: RabbitMQ closes the connection over a get from a stream.
func (c *conn) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	l, err := c.main, checkQueueName(queue)
	if err == nil && c.riskOf(queue) == risky {
		l, err = c.sideLink(ctx)
	}
	if err != nil {
		return nil, err
	}
	ch, err := await(ctx, l.Channel)
	drained := make(chan struct{})
	close(drained)
	return fetcher{&consumer{channel: ch, spec: broker.Consumption{Queue: queue}, drained: drained}}, err
}

func (f fetcher) Next(ctx context.Context) (*broker.Delivery, error) {
	return await(ctx, func() (*broker.Delivery, error) {
		d, ok, err := f.channel.Get(f.spec.Queue, false)
		if !ok {
			return nil, err
		}
		return new(fromDelivery(&d)), nil
	})
}
