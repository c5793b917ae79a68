package rabbit

import (
	"bytes"
	"context"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// window limits the publishes that await a confirm.
const window = 4096

type publication struct {
	message  *broker.Message
	confirm  func(broker.Outcome)
	returned bool
	// borrow, if it is set, asks for the publishing channel instead of a publish.
	borrow func(*amqp.Channel, error)
}

// publisher pipelines mandatory, confirmed publishes. They are written from its own goroutine,
// because a broker under an alarm stops reading, and a blocked write cannot be interrupted.
type publisher struct {
	link *link
	// slots holds a token for each publication that has not been confirmed.
	slots chan struct{}

	mu      sync.Mutex // guards sending on and closing queue
	queue   chan publication
	stopped bool
}

func newPublisher(l *link) *publisher {
	return &publisher{link: l, slots: make(chan struct{}, window), queue: make(chan publication, window)}
}

func (p *publisher) submit(ctx context.Context, pub publication) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		pub.confirm(broker.Outcome{Message: pub.message, Err: context.Cause(ctx)})
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		p.finish(pub, broker.ErrClosed)
		return
	}
	p.queue <- pub
}

// channel returns the channel that publishes go out on, where a consumer of direct replies must be.
func (p *publisher) channel() (ch *amqp.Channel, err error) {
	done := make(chan struct{})
	p.submit(context.Background(), publication{message: &broker.Message{}, borrow: func(current *amqp.Channel, failure error) {
		ch, err = current, failure
		close(done)
	}})
	<-done
	return ch, err
}

func (p *publisher) finish(pub publication, err error) {
	<-p.slots
	if pub.borrow != nil {
		pub.borrow(nil, err)
		return
	}
	pub.confirm(broker.Outcome{Message: pub.message, Routed: err == nil && !pub.returned, Err: err})
}

func (p *publisher) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	close(p.queue)
}

func (p *publisher) run() {
	var current *confirmChannel
	for pub := range p.queue {
		err := pub.message.Check()
		if current != nil && err == nil && pub.borrow == nil && len(p.queue) > 0 && !current.IsClosed() {
			p.link.socket.cork()
			current.send(pub)
			continue
		}
		p.link.socket.uncork()
		// A refusal closes the channel, and an error must not overtake earlier confirms.
		if current != nil && (err != nil || current.IsClosed()) {
			current.retire()
			current = nil
		}
		if err == nil && current == nil {
			current, err = p.open()
		}
		switch {
		case err != nil:
			p.finish(pub, translate(err))
		case pub.borrow != nil:
			<-p.slots
			pub.borrow(current.Channel, nil)
		default:
			current.send(pub)
		}
	}
	if current != nil {
		current.retire()
	}
}

// confirmChannel is a channel in confirm mode, and what is in flight on it.
type confirmChannel struct {
	*amqp.Channel
	publisher *publisher
	unsettled sync.WaitGroup
	listening sync.WaitGroup

	mu       sync.Mutex // guards inFlight and failure
	inFlight []publication
	failure  error
}

func (p *publisher) open() (*confirmChannel, error) {
	ch, err := p.link.Channel()
	if err != nil {
		return nil, err
	}
	c := &confirmChannel{Channel: ch, publisher: p}
	// With room for the whole window, amqp091-go never has to wait, or give up, to notify.
	returns := ch.NotifyReturn(make(chan amqp.Return, window))
	confirms := ch.NotifyPublish(make(chan amqp.Confirmation, window))
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if err := ch.Confirm(false); err != nil {
		return nil, err
	}
	c.listening.Go(func() { c.listen(returns, confirms, closed) })
	return c, nil
}

func (c *confirmChannel) send(pub publication) {
	c.mu.Lock()
	if failure := c.failure; failure != nil {
		c.mu.Unlock()
		c.publisher.link.socket.uncork()
		c.listening.Wait()
		c.publisher.finish(pub, failure)
		return
	}
	c.inFlight = append(c.inFlight, pub)
	c.unsettled.Add(1)
	c.mu.Unlock()
	m := pub.message
	if err := c.Publish(m.Exchange, m.RoutingKey, true, false, toPublishing(m)); err != nil {
		c.publisher.link.socket.uncork()
		_ = c.Close() // listen then fails all that is in flight
	}
}

func (c *confirmChannel) retire() {
	c.unsettled.Wait()
	_ = c.Close()
	c.listening.Wait()
}

func (c *confirmChannel) listen(returns <-chan amqp.Return, confirms <-chan amqp.Confirmation, closed <-chan *amqp.Error) {
	for confirmation := range confirms {
		c.mu.Lock()
		// A return precedes its confirm on the wire, but comes down another Go channel.
		for len(returns) > 0 {
			c.markReturned(<-returns)
		}
		pub := c.inFlight[0]
		c.inFlight[0] = publication{}
		c.inFlight = c.inFlight[1:]
		c.mu.Unlock()
		if confirmation.Ack {
			c.publisher.finish(pub, nil)
		} else {
			c.publisher.finish(pub, broker.ErrNacked)
		}
		c.unsettled.Done()
	}
	failure := broker.ErrClosed
	if e := <-closed; e != nil {
		failure = translate(e)
	}
	c.mu.Lock()
	lost := c.inFlight
	c.inFlight, c.failure = nil, failure
	c.mu.Unlock()
	for _, pub := range lost {
		c.publisher.finish(pub, failure)
		c.unsettled.Done()
	}
}

// markReturned finds the publication that came back. A return carries no sequence number, so it is
// known by its content: exactly or, should the broker have changed the headers, by address and body.
func (c *confirmChannel) markReturned(r amqp.Return) {
	alike := func(p publication) bool {
		m := p.message
		return !p.returned && m.Exchange == r.Exchange && m.RoutingKey == r.RoutingKey && bytes.Equal(m.Body, r.Body)
	}
	headers := fromTable(r.Headers).Without("BCC").Without(priorityZero)
	at := slices.IndexFunc(c.inFlight, func(p publication) bool {
		return alike(p) && p.message.MessageID == r.MessageId && broker.Equivalent(p.message.Headers.Without("BCC"), headers)
	})
	if at < 0 {
		at = slices.IndexFunc(c.inFlight, alike)
	}
	if at >= 0 {
		c.inFlight[at].returned = true
	}
}
