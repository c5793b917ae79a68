package amqpclient

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// maxUnconfirmed limits the publishes that await a confirm.
// Each counts once more for every bytesPerSlot of its size, so that together they hold no more than 16 MiB.
const (
	maxUnconfirmed = 4096
	bytesPerSlot   = 4 << 10
)

// slotsFor returns no more than all the slots, so that a message of any size can be sent alone.
func slotsFor(m *broker.Message) int64 { return int64(min(maxUnconfirmed, 1+m.Size()/bytesPerSlot)) }

// publishRequest is one entry in the publisher's queue.
type publishRequest struct {
	message   *broker.Message
	onOutcome func(broker.Outcome)
	// givenUp is closed once the sender has stopped waiting for the outcome.
	givenUp <-chan struct{}
	// isAside is true once later publishes no longer wait for it. It then holds no slots.
	isAside bool
	// returned is true once the broker has sent the message back as unroutable.
	returned bool
	// confirm is the broker's confirm for this one message. It is nil if the message could not be sent.
	confirm *amqp.DeferredConfirmation
	// onChannel, if it is set, makes this a request for the publishing channel. Nothing is published.
	onChannel func(*amqp.Channel, error)
}

// publisher pipelines mandatory, confirmed publishes. It writes them from its own goroutine, because
// a broker with a resource alarm stops reading, and a blocked write cannot be interrupted.
type publisher struct {
	conn *amqpConn
	// slots are held by each request until it has been finished.
	slots *semaphore.Weighted
	// lingering counts the replaced channels that stay open for publishes that have been set aside.
	lingering sync.WaitGroup

	mu      sync.Mutex // guards stopped, and sending on and closing queue
	queue   chan publishRequest
	stopped bool
}

func newPublisher(conn *amqpConn) *publisher {
	return &publisher{
		conn:  conn,
		slots: semaphore.NewWeighted(maxUnconfirmed),
		queue: make(chan publishRequest, maxUnconfirmed),
	}
}

// submit queues a request for run. It waits until earlier requests have freed enough slots.
func (p *publisher) submit(ctx context.Context, pub publishRequest) {
	if p.slots.Acquire(ctx, slotsFor(pub.message)) != nil {
		pub.onOutcome(broker.Outcome{Message: pub.message, Err: context.Cause(ctx)})
		return
	}
	p.conn.valve.expectAnswer()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		p.finish(pub, broker.ErrClosed)
		return
	}
	p.queue <- pub
}

// channel returns the channel that publishes go out on. RabbitMQ requires a consumer of direct
// replies to be on that same channel.
func (p *publisher) channel() (ch *amqp.Channel, err error) {
	done := make(chan struct{})
	onChannel := func(current *amqp.Channel, openErr error) {
		ch = current
		err = openErr
		close(done)
	}
	p.submit(context.Background(), publishRequest{message: &broker.Message{}, onChannel: onChannel})
	<-done
	return ch, err
}

// release frees a request's slots, and no longer keeps the valve open for it.
func (p *publisher) release(pub publishRequest) {
	p.conn.valve.gotAnswer()
	if !pub.isAside {
		p.slots.Release(slotsFor(pub.message))
	}
}

// finish releases a request, and reports the result to whoever submitted it.
func (p *publisher) finish(pub publishRequest, err error) {
	p.release(pub)
	if pub.onChannel != nil {
		pub.onChannel(nil, err)
		return
	}
	pub.onOutcome(broker.Outcome{Message: pub.message, Routed: err == nil && !pub.returned, Err: err})
}

// stop makes later requests fail with broker.ErrClosed. run returns once it has finished the earlier ones.
func (p *publisher) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	close(p.queue)
}

// run carries out the queued requests in order.
func (p *publisher) run() {
	var current *confirmChannel
	for pub := range p.queue {
		err := pub.message.Check()

		// While more requests are waiting, publishes are gathered into one write.
		isValidPublish := err == nil && pub.onChannel == nil
		if isValidPublish && len(p.queue) > 0 && current != nil && !current.IsClosed() {
			p.conn.socket.cork()
			current.send(pub)
			continue
		}
		p.conn.socket.uncork()

		// A channel that a refusal has closed must be replaced. An invalid message also ends the
		// channel, so that its error is not reported before the confirms of earlier messages.
		if current != nil && (err != nil || current.IsClosed()) {
			current.drainAndClose()
			current = nil
		}
		if err == nil && current == nil {
			current, err = p.openChannel()
		}
		switch {
		case err != nil:
			p.finish(pub, translateError(err))
		case pub.onChannel != nil:
			p.release(pub)
			pub.onChannel(current.Channel, nil)
		default:
			current.send(pub)
		}
	}
	if current != nil {
		current.drainAndClose()
	}
	p.lingering.Wait()
}
