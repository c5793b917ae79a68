package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
)

// This file finds out whether the messages in one of the test's queues are all the test's own.
// It goes by counts where they tell. Otherwise it reads up to the first message that is not, and puts all back.
// That spends a delivery where the queue counts them. Such a queue is read only to confirm counts which say that all are the test's.

const holdsOthers = "it holds messages that are not the test's"

const (
	// manyMessages is a depth that is too great to equal the number that was sent by chance.
	manyMessages = 1000
	// maxSampled is the most messages that the management API is asked for.
	maxSampled = 10_000
	// maxBatch is the most that are asked for at once over AMQP.
	maxBatch = 256
	// streamSilence is how long a stream must have sent nothing to count as read to its end.
	streamSilence = 300 * time.Millisecond
	// defaultDeliveryLimit is that of RabbitMQ's quorum queues.
	defaultDeliveryLimit = 20
)

// judgeContents returns the reason that a queue's messages keep it from being deleted, or "".
func (u *undoing) judgeContents(ctx context.Context, q broker.QueueInfo) (stays string, _ error) {
	total, direct, _ := u.authorship.sent(u.vhost, q.Name)
	isFresh := q.Ready.Known() && !q.Ready.Lagging()
	// Each of the test's queues can pass on one copy of a message, as a dead letter.
	mostOwn := total * len(u.made)
	switch {
	case q.Withheld.Exceeds(mostOwn), isFresh && q.Ready.Exceeds(mostOwn) && !u.holdsCopies(ctx, q.Name):
		return holdsOthers, nil
	case isFresh && q.Ready.Is(0), u.holdsCopies(ctx, q.Name), isFresh && q.Ready.Is(direct) && direct >= manyMessages:
		return "", nil
	}
	if u.mayCountDeliveries(ctx, q) && !q.Ready.Is(0) {
		if own := u.ownLeftIn(ctx, q.Name); !q.Ready.Is(own) {
			return fmt.Sprintf("it may hold messages that are not the test's (it has %s ready where the test has left %d, "+
				"and reading them would spend a delivery)", q.Ready, max(0, own)), nil
		}
	}
	allOwn, err := u.read(ctx, q, mostOwn)
	isRefused := broker.CodeOf(err) == broker.AccessRefused
	cannotRead := isRefused || errors.Is(err, errUnreadable)
	switch {
	// A login that may not read the queue has taken nothing out of it.
	case cannotRead && q.Ready.Is(0), cannotRead && q.Ready.Is(direct) && (isRefused || direct >= manyMessages):
		return "", nil
	case cannotRead && q.Type == broker.Stream && q.Ready.Known() && !q.Ready.Exceeds(u.mostSentTo(q.Name)):
		return "", nil
	case cannotRead:
		return fmt.Sprintf("it may hold messages that are not the test's (%v)", err), nil
	case err == nil && !allOwn:
		return holdsOthers, nil
	}
	return "", err
}

// mayCountDeliveries is true unless a queue is known to take its messages back for nothing.
func (u *undoing) mayCountDeliveries(ctx context.Context, q broker.QueueInfo) bool {
	switch {
	case q.Type == broker.Stream:
		return false
	case q.Type != broker.Classic, deliveryLimitOf(q) != broker.NoLimit:
		return true
	case q.LimitsKnown():
		return false
	}
	// On LavinMQ a policy can give any queue a delivery limit.
	remote, err := u.guard.Vhost.Connection.Remote(ctx)
	return err != nil || remote != nil && remote.Release().LavinMQ
}

// mostSentTo returns how many of the test's messages can have reached a queue, apart from dead letters.
func (u *undoing) mostSentTo(name string) int {
	_, direct, routed := u.authorship.sent(u.vhost, name)
	if len(u.bindingsTo[queue(name)]) == 0 {
		return direct
	}
	return direct + routed
}

// holdsCopies reports whether a queue only listens in on another's exchange: no other client knows its name,
// so what it holds would not exist without the test's binding.
func (u *undoing) holdsCopies(ctx context.Context, name string) bool {
	isFromOthers := func(b broker.Binding) bool { return !u.made[exchange(b.Source)] }
	return guard.IsNamedForRun(ctx, name) && !u.authorship.hasForwarded() && slices.ContainsFunc(u.bindingsTo[queue(name)], isFromOthers)
}

var errUnreadable = errors.New("only an amqp:// broker lets them be read without harm")

// read reports whether all of a queue's ready messages are the test's. It cannot have more than mostOwn.
func (u *undoing) read(ctx context.Context, q broker.QueueInfo, mostOwn int) (allOwn bool, _ error) {
	isOwn := u.authorship.recognizer()
	conn, err := u.site.AMQP(ctx)
	if err != nil {
		// The broker is reached over STOMP, or only the API's user may enter a vhost that the test has made.
		return u.sample(ctx, q, mostOwn, isOwn)
	}
	// The guard has found that no other client is taking from the queue.
	if q.Type == broker.Stream {
		return readStream(guard.Cleared(ctx), conn, q.Name, isOwn)
	}
	return readQueue(guard.Cleared(ctx), conn, q, isOwn)
}

// sample is read through the management API, which puts the messages back in their order.
func (u *undoing) sample(ctx context.Context, q broker.QueueInfo, mostOwn int, isOwn func(*broker.Message) bool) (bool, error) {
	// The API cannot copy a message before it goes back.
	if q.Type == broker.Stream || deliveryLimitOf(q) <= 0 || q.Ready.Exceeds(maxSampled-1) {
		return false, errUnreadable
	}
	api, err := u.guard.Vhost.Target.APIOf(ctx, u.vhost)
	if err != nil {
		return false, err
	}
	messages, err := api.Sample(ctx, q.Name, min(mostOwn+1, maxSampled))
	if len(messages) == maxSampled {
		return false, errUnreadable
	}
	return !slices.ContainsFunc(messages, func(m *broker.Message) bool { return !isOwn(m) }), err
}

func deliveryLimitOf(q broker.QueueInfo) int {
	switch {
	case q.Limits != nil:
		return q.Limits.DeliveryLimit
	case q.Type == broker.Quorum:
		return defaultDeliveryLimit
	}
	return broker.NoLimit
}

func readQueue(ctx context.Context, conn broker.Conn, q broker.QueueInfo, isOwn func(*broker.Message) bool) (allOwn bool, err error) {
	fetcher, err := conn.Fetch(ctx, q.Name)
	if err != nil {
		return false, err
	}
	defer func() { err = cmp.Or(err, fetcher.Close(ctx)) }()
	for seen := 0; ; {
		// Only a long run of the test's own is read in batches, and not where going back counts as a delivery.
		size := 1
		if q.Type == broker.Classic {
			size = min(1+seen/64, maxBatch)
		}
		batch, err := fetcher.(broker.BatchFetcher).NextBatch(ctx, size)
		if err != nil || len(batch) == 0 {
			return err == nil, err
		}
		for _, d := range batch {
			if !isOwn(d.Message) {
				return false, rescue(ctx, conn, fetcher, q, d)
			}
		}
		seen += len(batch)
	}
}

// rescue replaces a message with a copy, if it is on its last delivery and so would not survive going back.
func rescue(ctx context.Context, conn broker.Conn, from broker.Settler, q broker.QueueInfo, d *broker.Delivery) error {
	if returns, _ := d.Headers.Int(guard.DeliveryCount); returns < int64(deliveryLimitOf(q)) {
		return nil
	}
	confirmed := make(chan error, 1)
	conn.Publish(ctx, guard.RescueCopy(*d.Message, q.Name), func(o broker.Outcome) { confirmed <- o.Err })
	select {
	case err := <-confirmed:
		if err != nil {
			return err
		}
		return cmp.Or(from.Settle(d.Tag, false, broker.Ack), from.Sync(ctx))
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// streamReader passes on a stream's deliveries. The prefetch keeps its channel from filling.
type streamReader chan broker.Delivery

func (r streamReader) Deliver(d broker.Delivery) { r <- d }
func (r streamReader) Cancelled(string)          {}
func (streamReader) Backlog() <-chan struct{}    { return nil }

func readStream(ctx context.Context, conn broker.Conn, name string, isOwn func(*broker.Message) bool) (allOwn bool, err error) {
	deliveries := make(streamReader, maxBatch)
	fromFirst := broker.Table{{Name: "x-stream-offset", Value: broker.String("first")}}
	consumer, err := conn.Consume(ctx, broker.Consumption{Queue: name, Prefetch: maxBatch, Arguments: fromFirst}, deliveries)
	if err != nil {
		return false, err
	}
	defer func() { err = cmp.Or(err, consumer.Close(ctx)) }()
	for {
		select {
		case d := <-deliveries:
			if !isOwn(d.Message) {
				return false, nil
			}
			if err := consumer.Settle(d.Tag, false, broker.Ack); err != nil {
				return false, err
			}
		case <-time.After(streamSilence):
			return true, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}
