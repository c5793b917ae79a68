package server

import (
	"sync/atomic"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqpwire"
	"stompsh/gateway/formats/mgmt"
)

// amqpChannel is one channel of an AMQP client. It implements engine.Outlet.
// Only the connection's reading goroutine changes its fields, except for closing.
type amqpChannel struct {
	conn    *amqpConn
	id      uint16
	channel *engine.Channel
	// closing is set once channel.close has been sent or received. No frames are sent after that.
	closing atomic.Bool

	// lastQueue is the queue declared last, which an empty queue name stands for.
	lastQueue string
	// publishCall is the latest basic.publish. It is reused so that consecutive publishes share their strings.
	publishCall amqpwire.Call
	// prefetch applies to each consumer started from now on.
	prefetch int
	// incoming is the message whose content frames are being read, or nil.
	incoming *incomingMessage

	// confirming is set by confirm.select, and published counts the publishes since then.
	confirming bool
	published  uint64
	// transactional is set by tx.select, and uncommitted holds the publishes that wait for tx.commit.
	transactional bool
	uncommitted   []*incomingMessage
}

func (c *amqpConn) openChannel(id uint16) error {
	ch := &amqpChannel{conn: c, id: id}
	channel, err := c.engineConn.Channel(ch)
	if err != nil {
		return err
	}
	ch.channel = channel
	c.channels[id] = ch
	ch.describe()
	ch.send(amqpwire.ChannelOpenOK, func(b buffer) buffer { return b.LongString("") })
	return nil
}

// describe tells the engine what the client has chosen, for the management API.
func (ch *amqpChannel) describe() {
	ch.channel.Describe(mgmt.ChannelSettings{
		Number:        int(ch.id),
		Confirm:       ch.confirming,
		Transactional: ch.transactional,
		Prefetch:      ch.prefetch,
	})
}

// checkNames refuses a name or a key that is not UTF-8. As in RabbitMQ, a publish is not checked.
// An ack has no names, and is skipped only to save time.
func checkNames(call *amqpwire.Call) error {
	if call.Method == amqpwire.BasicPublish || call.Method == amqpwire.BasicAck {
		return nil
	}
	for _, f := range call.Fields() {
		if text, isText := f.Value.(broker.String); isText && !utf8.ValidString(string(text)) {
			return broker.Refuse(broker.FrameError, "Malformed UTF-8 in shortstr %s", f.Name)
		}
	}
	return nil
}

// add queues frames unless the channel is closing. It checks that under the writer's lock,
// so that no frame can follow channel.close.
func (ch *amqpChannel) add(frames func(buffer) buffer) {
	ch.conn.out.add(func(b buffer) buffer {
		if ch.closing.Load() {
			return b
		}
		return frames(b)
	})
}

func (ch *amqpChannel) send(m amqpwire.Method, fields func(buffer) buffer) {
	ch.add(func(b buffer) buffer { return b.Method(ch.id, m, fields) })
}

// handleFrame handles a frame on this channel. A channel error closes the channel here;
// only an error that must close the whole connection is returned.
func (ch *amqpChannel) handleFrame(f amqpwire.Frame) error {
	d := amqpwire.NewDecoder(f.Payload)
	isMethod := f.Type == amqpwire.MethodFrame
	m := amqpwire.BasicPublish // an error in a content frame is reported against its basic.publish
	if isMethod {
		m = amqpwire.Method(d.Long())
	}
	if m == amqpwire.ChannelClose || m == amqpwire.ChannelCloseOK {
		ch.handleClose(m)
		return nil
	}
	if ch.closing.Load() {
		return nil // the client sent this frame before it saw channel.close
	}

	var err error
	expectsContent := ch.incoming != nil
	switch {
	case isMethod && !expectsContent:
		err = ch.handleMethod(m, &d)
	case !isMethod && expectsContent:
		err = ch.handleContent(f.Type, &d)
	default:
		err = broker.Refuse(broker.UnexpectedFrame,
			"content must follow basic.publish, and nothing else may come between")
	}
	if err == nil {
		return nil
	}
	return ch.fail(m, err)
}

// handleClose handles channel.close and channel.close-ok. Either frees the channel's number.
func (ch *amqpChannel) handleClose(m amqpwire.Method) {
	ch.release()
	delete(ch.conn.channels, ch.id)
	ch.closing.Store(true)
	if m == amqpwire.ChannelClose {
		ch.conn.out.method(ch.id, amqpwire.ChannelCloseOK, nil)
	}
}

// fail closes the channel because method m failed, or returns the error if it must close the connection.
func (ch *amqpChannel) fail(m amqpwire.Method, err error) error {
	code := broker.CodeOf(err)
	if code == broker.ChannelError && ch.closing.Load() {
		return nil // the engine closed the channel meanwhile, and the client has been told
	}
	if code == 0 || code.ClosesConnection() {
		return methodError{m, err}
	}
	ch.release()
	ch.Closed(methodError{m, err})
	return nil
}

// release closes the engine's channel, and drops the messages that were not yet published.
func (ch *amqpChannel) release() {
	ch.channel.Close()
	ch.unbuffer(ch.uncommitted...)
	ch.uncommitted = nil
	if ch.incoming != nil {
		ch.unbuffer(ch.incoming)
		ch.incoming = nil
	}
}

// handleMethod decodes a method's fields, reports it to the observer, and then runs its handler.
func (ch *amqpChannel) handleMethod(m amqpwire.Method, d *amqpwire.Decoder) error {
	handle := handlerOf(m)
	if handle == nil {
		return broker.Refuse(broker.CommandInvalid, "%s cannot come on an open channel", m)
	}
	call := &ch.conn.call
	if m == amqpwire.BasicPublish {
		call = &ch.publishCall
	}
	if err := call.Read(m, d); err != nil {
		return err
	}
	if err := checkNames(call); err != nil {
		return err
	}
	if observer := ch.conn.server.observer.Load(); observer != nil {
		(*observer)(Activity{Client: ch.conn.name, Inbound: true, Name: m.String(), Fields: call.Fields()})
	}
	return handle(ch, call)
}

// Deliver queues a basic.deliver. It returns false to stall the channel's deliveries until the writer resumes them.
func (ch *amqpChannel) Deliver(consumerTag string, d broker.Delivery) bool {
	if observer := ch.conn.server.observer.Load(); observer != nil {
		fields := broker.Table{
			{Name: "consumer-tag", Value: broker.String(consumerTag)},
			{Name: "delivery-tag", Value: broker.Int(d.Tag)},
			{Name: "routing-key", Value: broker.String(d.RoutingKey)},
		}
		(*observer)(Activity{Client: ch.conn.name, Name: amqpwire.BasicDeliver.String(), Fields: fields, Body: d.Body})
	}
	return ch.conn.out.deliver(ch.channel, func(b buffer) buffer {
		b, mark := b.Begin(amqpwire.MethodFrame, ch.id)
		b = b.Long(uint32(amqpwire.BasicDeliver))
		b = b.ShortString(consumerTag).LongLong(d.Tag).Flags(d.Redelivered)
		b = b.ShortString(d.Exchange).ShortString(d.RoutingKey)
		b = b.End(mark)
		return b.Content(ch.id, d.Message, ch.conn.frameMax)
	})
}

func (ch *amqpChannel) Overflowing() bool { return ch.conn.out.full() }

func (ch *amqpChannel) Cancelled(consumerTag, _ string) {
	if ch.conn.supportsCancelNotify {
		ch.send(amqpwire.BasicCancel, func(b buffer) buffer { return b.ShortString(consumerTag).Flags(true) })
	}
}

func (ch *amqpChannel) HearsCancels() bool { return ch.conn.supportsCancelNotify }

func (ch *amqpChannel) Closed(cause error) {
	if !ch.closing.Swap(true) {
		ch.conn.out.method(ch.id, amqpwire.ChannelClose, closeFields(cause))
	}
}
