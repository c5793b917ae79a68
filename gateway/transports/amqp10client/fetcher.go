package amqp10client

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// fetcher implements broker.BatchFetcher with credit that the broker must use or give up at once.
// From its first message until Close it is one consumer of the queue, so what it holds returns together and in order.
type fetcher struct {
	receiver
	batch []*broker.Delivery
}

// Fetch touches the queue only when a message is asked for. That is refused with broker.NotImplemented
// where being a consumer would delete the queue, or would get nothing from it.
func (c *conn) Fetch(_ context.Context, queue string) (broker.Fetcher, error) {
	if err := checkQueueName(queue); err != nil {
		return nil, err
	}
	return &fetcher{receiver: receiver{conn: c, queue: queue, isFetcher: true, wanted: func() uint32 { return 0 }}}, nil
}

func (f *fetcher) start(ctx context.Context) error {
	q, err := f.conn.describe(ctx, f.queue)
	switch {
	case err != nil:
		return err
	case q.kind == broker.Stream:
		return broker.Refuse(broker.NotImplemented, "queue '%s' is a stream, from which nothing can be taken", f.queue)
	case q.isAutoDelete && q.Consumers == 0:
		return cannot("takes a message only as a consumer, whose leaving would delete the auto-delete queue '%s'", f.queue)
	case q.Consumers > 0 && broker.Equivalent(q.arguments.Get("x-single-active-consumer"), broker.Bool(true)):
		return cannot("takes a message only as a consumer, and '%s' gives all to its single active one", f.queue)
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.link = link{onMessage: func(id uint32, payload []byte) { f.batch = append(f.batch, new(f.take(id, payload))) }}
	return f.open(ctx, amqp10.Attach{Name: "stompsh-get", Source: queueSource(f.queue)})
}

func (f *fetcher) Next(ctx context.Context) (*broker.Delivery, error) {
	batch, err := f.NextBatch(ctx, 1)
	if len(batch) == 0 {
		return nil, err
	}
	return batch[0], err
}

func (f *fetcher) NextBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	if f.session == nil {
		if err := f.start(ctx); err != nil {
			return nil, err
		}
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	// What an interrupted call has left comes first.
	if lacking := n - len(f.batch); lacking > 0 {
		err := f.ask(ctx, uint32(lacking), amqp10.Flow{Drain: true}, func() bool { return f.credit == 0 })
		if err != nil {
			return nil, err
		}
	}
	n = min(n, len(f.batch))
	batch := f.batch[:n:n]
	f.batch = f.batch[n:]
	return batch, nil
}

func (f *fetcher) ConsumeBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return f.NextBatch(ctx, n)
}

func (f *fetcher) ConsumeInOrder(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return f.NextBatch(ctx, n)
}
