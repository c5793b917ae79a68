package amqpclient

import (
	"context"
	"fmt"
	"math"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// quorumRun is the consumer that a fetcher has on a quorum queue. The queue keeps a cancelled consumer for as long as
// it holds messages, and a consume with the same tag resumes it, with those counted against the new prefetch.
// So many batches make one consumer, whose messages return together and in order.
type quorumRun struct {
	// number is part of the consumer's tag.
	number int
	// held has the tags of its unsettled deliveries, in order.
	held []uint64
	// settles counts those that the queue may not have applied yet.
	settles int
}

// maxPendingSettles is half the number of commands that a RabbitMQ channel has under way to a quorum queue.
// It keeps back any more, and forgets those if it is closed.
const maxPendingSettles = 16

func (r *quorumRun) consumerTag() string { return fmt.Sprintf("stompsh-%06d", r.number) }

func (f *fetcher) ConsumeInOrder(ctx context.Context, n int) ([]*broker.Delivery, error) {
	if len(f.run.held)+n > math.MaxUint16 { // No prefetch is larger.
		f.run = quorumRun{number: f.run.number + 1}
	}
	batch, err := f.consumeBriefly(ctx, f.run.consumerTag(), len(f.run.held)+n, func(deliveries <-chan amqp.Delivery) []*broker.Delivery {
		return f.collectUntilEmpty(deliveries, n)
	})
	f.run.settles = 0
	for _, d := range batch {
		f.run.held = append(f.run.held, d.Tag)
	}
	return batch, err
}

// collectUntilEmpty waits for n deliveries for as long as more may come. The broker would return one that crossed
// the cancel, and count that as a delivery.
func (f *fetcher) collectUntilEmpty(deliveries <-chan amqp.Delivery, n int) (batch []*broker.Delivery) {
	wasEmpty := false
	for {
		more := collect(deliveries, n-len(batch))
		batch = append(batch, more...)
		if len(batch) == n || wasEmpty && len(more) == 0 {
			return batch
		}
		// This is on a channel of its own, since a refusal would close the one that holds the messages.
		err := f.conn.withChannel(func(ch *amqp.Channel) error {
			q, err := ch.QueueDeclarePassive(f.spec.Queue, false, false, false, false, nil)
			wasEmpty = q.Messages == 0
			return err
		})
		if err != nil || f.channel.IsClosed() {
			return batch
		}
	}
}

// Settle waits for the broker only after a long series of settlements on a quorum queue.
func (f *fetcher) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	if f.run.settles >= maxPendingSettles && len(f.run.held) > 0 {
		// A consumer without credit gets nothing, and the queue starts it only after all that was sent before.
		if _, err := f.ConsumeInOrder(context.Background(), 0); err != nil {
			return err
		}
	}
	f.run.settles++
	at, found := slices.BinarySearch(f.run.held, tag)
	switch {
	case multiple && tag == 0:
		f.run.held = nil
	case multiple && found:
		f.run.held = f.run.held[at+1:]
	case found:
		f.run.held = slices.Delete(f.run.held, at, at+1)
	}
	return f.consumer.Settle(tag, multiple, v)
}
