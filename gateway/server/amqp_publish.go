package server

import (
	"cmp"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqpwire"
)

// maxBuffered limits the bytes of a connection's partly read and uncommitted messages.
// Each message counts as the size of its frames plus messageOverhead.
const (
	maxBuffered     = 256 << 20
	messageOverhead = 512
)

// maxUncommitted is maxBuffered, or less if the engine's messages may take less. In gateway mode it is the least.
func (s *Server) maxUncommitted() int {
	const least = 16 << 20
	if s.engine == nil {
		return least
	}
	return min(maxBuffered, max(least, s.engine.MaxMemory()))
}

// incomingMessage is a message from the time of its basic.publish until it is passed to the engine.
type incomingMessage struct {
	message   *broker.Message
	mandatory bool
	// bodySize is the size that the content header gave, or -1 until the header has arrived.
	bodySize int
	// buffered is this message's share of amqpConn.buffered.
	buffered int
}

// beginPublish handles basic.publish. The message's header and body follow in frames of their own.
func (ch *amqpChannel) beginPublish(call *amqpwire.Call) error {
	message := &broker.Message{Exchange: call.Text("exchange"), RoutingKey: call.Text("routing-key")}
	ch.incoming = &incomingMessage{message: message, mandatory: call.Flag("mandatory"), bodySize: -1}
	if call.Flag("immediate") {
		return broker.Refuse(broker.NotImplemented, "immediate=true")
	}
	return nil
}

// unbuffer stops counting messages against maxBuffered.
func (ch *amqpChannel) unbuffer(messages ...*incomingMessage) {
	for _, in := range messages {
		ch.conn.buffered -= in.buffered
	}
}

// handleContent handles a header or body frame. Once the message is complete it is published or,
// in a transaction, kept for tx.commit.
func (ch *amqpChannel) handleContent(kind amqpwire.FrameType, d *amqpwire.Decoder) error {
	in := ch.incoming
	m := in.message
	maxBody := ch.conn.server.engine.MaxBody()
	size := len(d.Rest())
	isHeader := kind == amqpwire.HeaderFrame
	expectsHeader := in.bodySize < 0
	switch {
	case isHeader != expectsHeader:
		return broker.Refuse(broker.UnexpectedFrame, "content must be one header frame, and then its body frames")
	case isHeader:
		if err := in.readHeader(d, maxBody); err != nil {
			return err
		}
		size += messageOverhead
	case len(m.Body)+size > in.bodySize:
		return broker.Refuse(broker.FrameError, "the body is longer than its header said")
	default:
		in.addToBody(d.Rest())
	}

	in.buffered += size
	ch.conn.buffered += size
	if limit := max(ch.conn.server.maxUncommitted(), maxBody+frameMax); ch.conn.buffered > limit {
		return broker.Refuse(broker.ResourceError,
			"unfinished and uncommitted messages are beyond the limit of %d MiB", limit>>20)
	}
	if len(m.Body) < in.bodySize {
		return nil
	}

	ch.incoming = nil
	if ch.transactional {
		ch.uncommitted = append(ch.uncommitted, in)
		return ch.conn.engineConn.CheckPublish(m)
	}
	ch.unbuffer(in)
	return ch.publishWithRepeats(in)
}

// addToBody lets the body grow as its bytes arrive, so that a header alone cannot claim memory.
// It doubles, up to the exact size. Left to append, a large body would leave four times its size as garbage.
func (in *incomingMessage) addToBody(piece []byte) {
	m := in.message
	if needed := len(m.Body) + len(piece); len(m.Body) > 0 && needed > cap(m.Body) {
		grown := make([]byte, len(m.Body), min(2*needed, in.bodySize))
		copy(grown, m.Body)
		m.Body = grown
	}
	m.Body = append(m.Body, piece...)
}

// readHeader decodes a content header frame.
func (in *incomingMessage) readHeader(d *amqpwire.Decoder, maxBody int) error {
	d.Short() // class id
	d.Short() // weight, which is unused
	size := d.LongLong()
	peek := *d
	d.Properties(&in.message.Properties)
	if err := cmp.Or(d.Err, amqpwire.CheckPresent(peek.Short(), &in.message.Properties)); err != nil {
		return err
	}
	if size > uint64(maxBody) {
		return broker.Refuse(broker.PreconditionFailed,
			"message size %d is larger than configured max size %d", size, maxBody)
	}
	in.bodySize = int(size)
	return nil
}

// publishWithRepeats publishes a message together with those behind it that have arrived and differ only in their
// bodies. These need no decoding, and share one turn at the engine's lock.
func (ch *amqpChannel) publishWithRepeats(in *incomingMessage) error {
	const maxBatch = 128
	c := ch.conn
	batch := c.batch[:0]
	batch = append(batch, in.message)
	// An observer must be told of each basic.publish.
	for len(batch) < maxBatch && c.server.observer.Load() == nil {
		body, ok := c.reader.ReadRepeat(ch.id)
		if !ok {
			break
		}
		repeat := *in.message
		repeat.Body = body
		batch = append(batch, &repeat)
	}
	err := ch.publish(batch, in.mandatory)
	clear(batch) // The slice is reused, and must not keep the messages alive.
	c.batch = batch
	return err
}

func (ch *amqpChannel) publish(batch []*broker.Message, mandatory bool) error {
	if !ch.confirming && !mandatory {
		return ch.channel.Publish(ch.conn.ctx, batch, func(broker.Outcome) {})
	}
	confirming := ch.confirming
	deliveryTag := ch.published
	if confirming {
		ch.published += uint64(len(batch))
	}
	return ch.channel.Publish(ch.conn.ctx, batch, func(o broker.Outcome) {
		deliveryTag++ // Outcomes come in the order of the batch.
		if mandatory {
			ch.returnIfUnrouted(o)
		}
		switch {
		case !confirming:
		case o.Err != nil:
			ch.send(amqpwire.BasicNack, func(b buffer) buffer { return b.LongLong(deliveryTag).Flags() })
		default:
			ch.add(func(b buffer) buffer { return ch.conn.out.appendConfirm(b, ch.id, deliveryTag) })
		}
	})
}

// returnIfUnrouted sends basic.return for a mandatory message that reached no queue.
func (ch *amqpChannel) returnIfUnrouted(o broker.Outcome) {
	if o.Routed || o.Err != nil {
		return
	}
	m := o.Message
	ch.sendContent(amqpwire.BasicReturn, m, func(b buffer) buffer {
		b = b.Short(uint16(broker.NoRoute)).ShortString("NO_ROUTE")
		return b.ShortString(m.Exchange).ShortString(m.RoutingKey)
	})
}

func (ch *amqpChannel) selectConfirms(call *amqpwire.Call) error {
	if ch.transactional {
		return broker.Refuse(broker.PreconditionFailed, "cannot switch from tx to confirm mode")
	}
	ch.confirming = true
	ch.describe()
	ch.reply(call, amqpwire.ConfirmSelectOK, nil)
	return nil
}

func (ch *amqpChannel) selectTransactions(*amqpwire.Call) error {
	if ch.confirming {
		return broker.Refuse(broker.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	ch.transactional = true
	ch.describe()
	ch.send(amqpwire.TxSelectOK, nil)
	return nil
}

// endTransaction handles tx.commit and tx.rollback.
func (ch *amqpChannel) endTransaction(call *amqpwire.Call) error {
	if !ch.transactional {
		return broker.Refuse(broker.PreconditionFailed, "channel is not transactional")
	}
	messages := ch.uncommitted
	ch.uncommitted = nil
	ch.unbuffer(messages...)
	if call.Method == amqpwire.TxRollback {
		if err := ch.channel.Rollback(); err != nil {
			return err
		}
		ch.send(amqpwire.TxRollbackOK, nil)
		return nil
	}
	if err := ch.commit(messages); err != nil {
		return err
	}
	ch.send(amqpwire.TxCommitOK, nil)
	return nil
}

// commit publishes a transaction's messages and applies its acknowledgements. It waits for every
// publish to be confirmed, so the messages that must be stored are on disk when it returns.
func (ch *amqpChannel) commit(messages []*incomingMessage) error {
	results := make(chan error, len(messages))
	for _, in := range messages {
		err := ch.channel.Publish(ch.conn.ctx, []*broker.Message{in.message}, func(o broker.Outcome) {
			if in.mandatory {
				ch.returnIfUnrouted(o)
			}
			results <- o.Err
		})
		if err != nil {
			return err
		}
	}
	anyFailed := false
	for range messages {
		if err := <-results; err != nil {
			anyFailed = true
		}
	}
	if err := ch.channel.Commit(); err != nil {
		return err
	}
	if anyFailed {
		return broker.Refuse(broker.PreconditionFailed, "partial tx completion")
	}
	return nil
}
