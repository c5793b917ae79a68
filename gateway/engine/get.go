package engine

import (
	"context"

	"stompsh/gateway/broker"
)

// Get takes one message, or returns nil if none is ready. left counts those still ready.
func (ch *Channel) Get(queue string, autoAck bool) (d *broker.Delivery, left int, err error) {
	err = ch.do(func() error {
		q, err := ch.conn.vhost.permittedQueue(queue, read, ch.conn)
		switch {
		case err != nil:
			return err
		case q.isStream():
			return broker.Refuse(broker.NotImplemented, "basic.get not supported by stream queues %s", q.describe())
		case q.kind == broker.Quorum && q.consumers.singleActive:
			return broker.Refuse(broker.ResourceLocked,
				"cannot obtain access to locked %s. basic.get operations are not supported "+
					"by quorum queues with single active consumer", q.describe())
		}
		q.resetIdleTimer()
		q.expire()
		if q.ready.length == 0 || q.state != broker.Running {
			return nil
		}
		// Every unacked message needs a consumer. This one starts out cancelled, so it never gets another.
		placeholder := &consumer{channel: ch, cancelled: true, isGet: true, timeout: q.consumerTimeout}
		delivery := ch.deliver(q, placeholder, q.ready.pop(), autoAck)
		q.dispatch()
		d = &delivery
		left = q.ready.length
		return nil
	})
	return d, left, err
}

// GetChannel opens a channel that will have no consumer.
func (c *Conn) GetChannel() (*Channel, error) { return c.Channel(receiverOutlet{noReceiver{}}) }

func (c *Conn) Fetch(_ context.Context, queue string) (broker.Fetcher, error) {
	return doWithResult(c, func() (broker.Fetcher, error) {
		ch := c.openChannel(receiverOutlet{noReceiver{}})
		return fetcher{soleConsumer{channel: ch}, queue}, nil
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

// noReceiver is the receiver of a channel without consumers.
type noReceiver struct{}

func (noReceiver) Deliver(broker.Delivery)  {}
func (noReceiver) Cancelled(string)         {}
func (noReceiver) Backlog() <-chan struct{} { return nil }
