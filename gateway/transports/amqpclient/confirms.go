package amqpclient

import (
	"bytes"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// confirmChannel is a channel in confirm mode, with the publishes that await their confirms.
//
// Each publish has its own deferred confirmation. amqp091-go's NotifyPublish cannot be used: it
// lets a later multiple ack overwrite a nack that arrived out of order.
type confirmChannel struct {
	*amqp.Channel
	publisher *publisher
	returns   <-chan amqp.Return
	// sent carries the publishes, in order, to the goroutine that waits for their confirms.
	sent      chan *publishRequest
	listening sync.WaitGroup
	// aside counts the goroutines that wait for the confirms of publishes whose senders have given up.
	aside sync.WaitGroup
	// closeErr waits for the channel to close, and returns why it did.
	closeErr func() error

	mu       sync.Mutex // guards inFlight
	inFlight []*publishRequest
}

func (p *publisher) openChannel() (*confirmChannel, error) {
	ch, err := p.conn.Channel()
	if err != nil {
		return nil, err
	}
	c := &confirmChannel{
		Channel:   ch,
		publisher: p,
		// There is room for every unconfirmed publish, so amqp091-go never blocks on a return or drops one.
		returns: ch.NotifyReturn(make(chan amqp.Return, maxUnconfirmed)),
		sent:    make(chan *publishRequest, maxUnconfirmed),
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	c.closeErr = sync.OnceValue(func() error {
		if reason := <-closed; reason != nil {
			return translateError(reason)
		}
		return broker.ErrClosed
	})
	if err := ch.Confirm(false); err != nil {
		return nil, err
	}
	c.listening.Go(c.listen)
	return c, nil
}

func (c *confirmChannel) send(pub publishRequest) {
	c.mu.Lock()
	c.inFlight = append(c.inFlight, &pub)
	c.mu.Unlock()
	m := pub.message
	const mandatory, immediate = true, false
	confirm, err := c.PublishWithDeferredConfirm(m.Exchange, m.RoutingKey, mandatory, immediate, toPublishing(m))
	if err != nil {
		c.publisher.conn.socket.uncork()
		_ = c.Close() // Closing the channel fails every publish in flight.
	}
	pub.confirm = confirm
	c.sent <- &pub
}

// drainAndClose waits for the outstanding confirms, and closes the channel. It does not wait for those that
// have been set aside, and the channel then closes after the last of them.
func (c *confirmChannel) drainAndClose() {
	close(c.sent)
	c.listening.Wait()
	c.mu.Lock()
	isDrained := len(c.inFlight) == 0
	c.mu.Unlock()
	if isDrained {
		c.aside.Wait()
		_ = c.Close()
		return
	}
	c.publisher.lingering.Go(func() {
		c.aside.Wait()
		_ = c.Close()
	})
}

// listen reports the outcome of each publish, in the order in which they were sent. It sets aside one whose
// sender has given up, since a queue on a frozen node would otherwise hold up the confirms of all other queues.
func (c *confirmChannel) listen() {
	for pub := range c.sent {
		if pub.awaitAnswer() {
			c.report(pub)
			continue
		}
		pub.isAside = true
		c.publisher.slots.Release(slotsFor(pub.message))
		c.aside.Go(func() { c.report(pub) })
	}
}

// awaitAnswer returns false if the sender gives up before there is an answer.
func (pub *publishRequest) awaitAnswer() bool {
	if pub.confirm == nil {
		return true
	}
	select {
	case <-pub.confirm.Done():
		return true
	case <-pub.givenUp:
		return pub.confirm.Acked()
	}
}

// report waits for a publish's outcome, and passes it to the sender.
func (c *confirmChannel) report(pub *publishRequest) {
	err := c.awaitConfirm(pub)
	c.mu.Lock()
	// A return precedes its confirm on the wire, but arrives on another Go channel, so read those first.
	for len(c.returns) > 0 {
		c.markReturned(<-c.returns)
	}
	// The oldest is nearly always the one, and dropping it from the front copies nothing.
	if at := slices.Index(c.inFlight, pub); at > 0 {
		c.inFlight = slices.Delete(c.inFlight, at, at+1)
	} else {
		c.inFlight[0] = nil
		c.inFlight = c.inFlight[1:]
	}
	c.mu.Unlock()
	c.publisher.finish(*pub, err)
}

// awaitConfirm returns nil for an ack, and otherwise the nack or the reason that the channel closed.
func (c *confirmChannel) awaitConfirm(pub *publishRequest) error {
	if pub.confirm != nil && pub.confirm.Wait() {
		return nil
	}
	if pub.confirm != nil && !c.IsClosed() {
		return broker.ErrNacked
	}
	return c.closeErr()
}

// markReturned finds the publish that came back. A return carries no sequence number, so it is
// recognised by its content. The broker may have added a timestamp or headers, so there are three
// tries: an identical message, then one whose headers are all in the return, then any with the same content.
func (c *confirmChannel) markReturned(r amqp.Return) {
	headers := fromTable(r.Headers).Without("BCC").Without(priorityZeroHeader)
	sameContent := func(p *publishRequest) bool {
		return !p.returned && hasContentOf(p.message, r)
	}
	headersKept := func(p *publishRequest) bool {
		return sameContent(p) && containsAll(headers, p.message.Headers.Without("BCC"))
	}
	identical := func(p *publishRequest) bool {
		if !sameContent(p) || !broker.Equivalent(p.message.Headers.Without("BCC"), headers) {
			return false
		}
		return toPublishing(p.message).Timestamp.Equal(r.Timestamp)
	}
	for _, matches := range []func(*publishRequest) bool{identical, headersKept, sameContent} {
		if at := slices.IndexFunc(c.inFlight, matches); at >= 0 {
			c.inFlight[at].returned = true
			return
		}
	}
}

// hasContentOf compares the fields that a broker leaves unchanged in a message that it returns.
// The one exception is a direct reply-to address, which the broker rewrites.
func hasContentOf(m *broker.Message, r amqp.Return) bool {
	return m.Exchange == r.Exchange && m.RoutingKey == r.RoutingKey &&
		m.MessageID == r.MessageId && m.CorrelationID == r.CorrelationId &&
		m.ContentType == r.ContentType && m.ContentEncoding == r.ContentEncoding &&
		m.Type == r.Type && m.AppID == r.AppId && m.Priority == r.Priority &&
		(m.ReplyTo == r.ReplyTo || m.ReplyTo == broker.DirectReplyTo) &&
		bytes.Equal(m.Body, r.Body)
}

func containsAll(table, wanted broker.Table) bool {
	for _, field := range wanted {
		if !broker.Equivalent(table.Get(field.Name), field.Value) {
			return false
		}
	}
	return true
}
