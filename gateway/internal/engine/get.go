package engine

import (
	"context"

	"stompsh/gateway/broker"
)

// Get takes one message, or returns nil if none is ready. left counts those still ready.
func (ch *Channel) Get(queue string, autoAck bool) (d *broker.Delivery, left int, err error) {
	err = ch.do(func() error {
		q, err := ch.conn.vhost.accessibleQueue(queue, ch.conn)
		switch {
		case err != nil:
			return err
		case q.log != nil:
			return broker.Refuse(broker.NotImplemented, "basic.get not supported by stream queues %s", q.describe())
		case q.kind == broker.Quorum && q.consumers.single:
			return broker.Refuse(broker.ResourceLocked, "cannot obtain access to locked %s. basic.get operations are not supported by quorum queues with single active consumer", q.describe())
		}
		q.use()
		if q.expire(); q.ready.length > 0 && q.state == broker.Running {
			// A consumer that is already cancelled holds the message, and is never given another.
			taken := ch.hand(q, &consumer{channel: ch, cancelled: true}, q.ready.pop(), autoAck)
			q.service()
			d, left = &taken, q.ready.length
		}
		return nil
	})
	return d, left, err
}

func (c *Conn) Fetch(_ context.Context, queue string) (broker.Fetcher, error) {
	return ask(c, func() (broker.Fetcher, error) {
		return fetcher{soleConsumer{channel: c.openChannel(receiverOutlet{nobody{}})}, queue}, nil
	})
}

type fetcher struct {
	soleConsumer
	queue string
}

func (f fetcher) Next(context.Context) (*broker.Delivery, error) {
	d, _, err := f.channel.Get(f.queue, false)
	return d, err
}

// nobody is the receiver of a channel without consumers.
type nobody struct{}

func (nobody) Deliver(broker.Delivery) {}
func (nobody) Cancelled(string)        {}
