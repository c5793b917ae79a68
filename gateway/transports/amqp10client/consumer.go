package amqp10client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// unlimited is the credit of a consumer without a prefetch. It is renewed when half is used.
const unlimited = 1 << 16

// consumer implements broker.Consumer and broker.Resumer. Its credit is its prefetch, less the messages that it holds.
type consumer struct {
	receiver
	to       broker.Receiver
	prefetch int
	// backlog is closed once the receiver has room again. It is nil while there is room.
	backlog <-chan struct{}
}

func (c *conn) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if err := cmp.Or(checkQueueName(spec.Queue), spec.Check()); err != nil {
		return nil, err
	}
	attach, err := attachFor(spec)
	if err != nil {
		return nil, err
	}
	if err := c.checkFilters(ctx, spec.Queue, attach.Source.Filter); err != nil {
		return nil, err
	}
	k := &consumer{receiver: receiver{conn: c, queue: spec.Queue}, to: to, prefetch: spec.Prefetch}
	k.wanted = k.wantedCredit
	k.onMessage = k.deliver
	c.mu.Lock()
	defer c.mu.Unlock()
	if spec.Queue == broker.DirectReplyTo && c.replies != nil {
		return nil, broker.Refuse(broker.PreconditionFailed, "reply consumer already set")
	}
	if err := k.open(ctx, attach); err != nil {
		return nil, err
	}
	if err := cmp.Or(k.err, checkEchoed(attach.Source.Filter, k.answer.Source.Filter)); err != nil {
		_ = k.close(ctx) // It has had no credit, and so holds nothing.
		return nil, err
	}
	k.onEnd = k.ended
	k.session.isHeldBack = func() bool { return k.backlog != nil && !k.isAsking }
	if spec.Queue == broker.DirectReplyTo {
		c.replies = &k.receiver
		k.prefetch = 0
		// A reply that finds no credit is dropped, so none may be asked for until the broker has that.
		if err := k.ask(ctx, unlimited, amqp10.Flow{Echo: true}, func() bool { return true }); err != nil {
			_ = k.close(ctx) // The first error is the one to report.
			return nil, err
		}
		return k, nil
	}
	k.grant(k.wanted(), amqp10.Flow{})
	return k, nil
}

func attachFor(spec broker.Consumption) (a amqp10.Attach, _ error) {
	if spec.Exclusive {
		return a, cannot("has no exclusive consumers")
	}
	a = amqp10.Attach{Name: cmp.Or(spec.Tag, "stompsh"), Source: queueSource(spec.Queue)}
	if spec.Queue == broker.DirectReplyTo {
		a.SenderMode = amqp10.SendsSettled
		a.Source = &amqp10.Source{Terminus: amqp10.Terminus{
			Dynamic:      true,
			ExpiryPolicy: "link-detach",
			Capabilities: []amqp10.Symbol{"rabbitmq:volatile-queue"},
		}}
	}
	if spec.SQL != "" {
		a.Source.Filter = amqp10.Map{sqlFilter(spec.SQL)}
	}
	for _, f := range spec.Arguments {
		if f.Name != "x-priority" {
			filter, err := filterOf(f)
			if err != nil {
				return a, err
			}
			a.Source.Filter = append(a.Source.Filter, filter)
			continue
		}
		priority, isNumber := spec.Arguments.Int(f.Name)
		if !isNumber || priority < math.MinInt32 || priority > math.MaxInt32 {
			return a, broker.Refuse(broker.PreconditionFailed, "invalid arg 'x-priority': it must be a whole number of 32 bits")
		}
		a.Properties = a.Properties.With("rabbitmq:priority", amqp10.Int(priority))
	}
	return a, nil
}

// replyQueue returns the name at which this connection gets direct replies, or "".
func (c *conn) replyQueue() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replies == nil {
		return ""
	}
	name, _ := url.PathUnescape(strings.TrimPrefix(c.replies.answer.Source.Address, amqp10.QueueAddress("")))
	return name
}

func (k *consumer) wantedCredit() uint32 {
	switch {
	case k.isStopped:
		return 0
	case k.prefetch == 0:
		return unlimited
	}
	return uint32(max(0, k.prefetch-len(k.held)))
}

func (k *consumer) deliver(id uint32, payload []byte) {
	k.to.Deliver(k.take(id, payload))
	if k.prefetch == 0 && k.credit < unlimited/2 {
		k.oweCredit()
	}
	if k.backlog != nil {
		return
	}
	if k.backlog = k.to.Backlog(); k.backlog != nil {
		hasRoom := k.backlog
		k.conn.workers.Go(func() { k.resumeAfter(hasRoom) })
	}
}

// resumeAfter opens the session's window again once the backlog has shrunk.
func (k *consumer) resumeAfter(hasRoom <-chan struct{}) {
	select {
	case <-hasRoom:
	case <-k.conn.done:
		return
	}
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	k.backlog = nil
	k.session.renewWindow()
}

func (k *consumer) ended(cause error) {
	if k.conn.err != nil {
		return // The watcher is told of that.
	}
	delete(k.conn.receivers, &k.receiver)
	k.session.end()
	reason := cause.Error()
	if broker.CodeOf(cause) == broker.NotFound || strings.HasSuffix(reason, string(amqp10.IllegalState)) {
		reason = fmt.Sprintf("queue '%s' was deleted, or its node went down", k.queue)
		k.isQueueGone = true
	}
	if !k.isStopped {
		k.to.Cancelled(reason)
	}
}

// Cancel takes the credit away. The link stays, since its end would give back what it holds.
func (k *consumer) Cancel(ctx context.Context) error {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	k.isStopped = true
	if k.queue == broker.DirectReplyTo {
		return k.close(ctx)
	}
	err := k.ask(ctx, 0, amqp10.Flow{Echo: true}, func() bool { return k.credit == 0 })
	if !k.isOpen() && k.conn.err == nil {
		return nil
	}
	return err
}

// Resume implements broker.Resumer.
func (k *consumer) Resume(ctx context.Context, prefetch int) error {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	if !k.isOpen() {
		return cmp.Or(k.err, broker.ErrClosed)
	}
	k.isStopped = false
	k.prefetch = prefetch
	return k.confirmCredit(ctx)
}
