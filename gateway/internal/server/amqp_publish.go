package server

import (
	"cmp"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/amqpwire"
)

// maxHeld limits a connection's half-read and uncommitted messages. Each counts heldOverhead more than its frames.
const (
	maxHeld      = 256 << 20
	heldOverhead = 512
)

// content is a message on its way in.
type content struct {
	message   *broker.Message
	mandatory bool
	// size is the body's, and -1 until the header has come.
	size int
	held int
}

type address struct{ exchange, key string }

func (ch *amqpChannel) beginPublish(d *amqpwire.Decoder) action {
	d.Short()
	// A run of messages to one address shares its strings.
	if to := (address{d.Name("exchange"), d.Name("routing-key")}); to != ch.lastAddress {
		ch.lastAddress = to
	}
	in := &content{message: &broker.Message{Exchange: ch.lastAddress.exchange, RoutingKey: ch.lastAddress.key}, mandatory: d.Flag("mandatory"), size: -1}
	immediate := d.Flag("immediate")
	return func() error {
		ch.incoming = in
		return unimplemented(immediate, "immediate=true")
	}
}

func (ch *amqpChannel) discard(all ...*content) {
	for _, in := range all {
		if in != nil {
			ch.conn.held -= in.held
		}
	}
}

func (ch *amqpChannel) takeContent(kind amqpwire.FrameType, d *amqpwire.Decoder) error {
	in, limit := ch.incoming, ch.conn.server.engine.MaxBody()
	m, bytes := in.message, len(d.Rest())
	switch {
	case (kind == amqpwire.HeaderFrame) != (in.size < 0):
		return broker.Refuse(broker.UnexpectedFrame, "content must be one header frame, and then its body frames")
	case kind == amqpwire.HeaderFrame:
		_, _, size := d.Short(), d.Short(), d.LongLong()
		if d.Properties(&m.Properties); d.Err != nil || size > uint64(limit) {
			return cmp.Or(d.Err, broker.Refuse(broker.PreconditionFailed, "message size %d is larger than configured max size %d", size, limit))
		}
		in.size, bytes = int(size), bytes+heldOverhead
	case len(m.Body)+bytes > in.size:
		return broker.Refuse(broker.FrameError, "the body is longer than its header said")
	default:
		m.Body = append(m.Body, d.Rest()...) // it grows as the bytes come, not as the header claims
	}
	if in.held, ch.conn.held = in.held+bytes, ch.conn.held+bytes; ch.conn.held > max(maxHeld, 2*limit) {
		return broker.Refuse(broker.ResourceError, "unfinished and uncommitted messages are beyond the limit of %d MiB", maxHeld>>20)
	}
	if len(m.Body) < in.size {
		return nil
	}
	if ch.incoming = nil; ch.transactional {
		ch.uncommitted = append(ch.uncommitted, in)
		return ch.conn.conn.CheckPublish(m)
	}
	ch.discard(in)
	return ch.publish(in)
}

func (ch *amqpChannel) publish(in *content) error {
	if !ch.confirming && !in.mandatory {
		return ch.channel.Publish(ch.conn.ctx, in.message, func(broker.Outcome) {})
	}
	var number uint64
	if ch.confirming {
		ch.published++
		number = ch.published
	}
	return ch.channel.Publish(ch.conn.ctx, in.message, func(o broker.Outcome) {
		ch.returnIfUnrouted(in, o)
		reply := amqpwire.BasicAck
		if o.Err != nil {
			reply = amqpwire.BasicNack
		}
		_ = ch.answer(nil, number == 0, reply, func(b buffer) buffer { return b.LongLong(number).Flags() })
	})
}

func (ch *amqpChannel) returnIfUnrouted(in *content, o broker.Outcome) {
	if m := in.message; in.mandatory && !o.Routed && o.Err == nil {
		ch.sendContent(amqpwire.BasicReturn, m, func(b buffer) buffer {
			return b.Short(uint16(broker.NoRoute)).ShortString("NO_ROUTE").ShortString(m.Exchange).ShortString(m.RoutingKey)
		})
	}
}

func refuseIf(wrong bool, reason string) error {
	if wrong {
		return broker.Refuse(broker.PreconditionFailed, "%s", reason)
	}
	return nil
}

func (ch *amqpChannel) parseModes(m amqpwire.Method, d *amqpwire.Decoder) action {
	switch m {
	case amqpwire.ConfirmSelect:
		noWait := d.Flag("no-wait")
		return func() error {
			ch.confirming = true
			return ch.answer(refuseIf(ch.transactional, "cannot switch from tx to confirm mode"), noWait, amqpwire.ConfirmSelectOK, nil)
		}
	case amqpwire.TxSelect:
		return func() error {
			ch.transactional = true
			return ch.answer(refuseIf(ch.confirming, "cannot switch from confirm to tx mode"), false, amqpwire.TxSelectOK, nil)
		}
	case amqpwire.TxCommit, amqpwire.TxRollback:
		return func() error {
			held := ch.uncommitted
			ch.discard(held...)
			if ch.uncommitted = nil; !ch.transactional {
				return refuseIf(true, "channel is not transactional")
			}
			if m == amqpwire.TxRollback {
				return ch.answer(ch.channel.Rollback(), false, amqpwire.TxRollbackOK, nil)
			}
			return ch.answer(ch.commit(held), false, amqpwire.TxCommitOK, nil)
		}
	}
	return nil
}

// commit returns once the messages are on disk, if they are to be.
func (ch *amqpChannel) commit(held []*content) (failure error) {
	outcomes := make(chan error, len(held))
	for _, in := range held {
		if err := ch.channel.Publish(ch.conn.ctx, in.message, func(o broker.Outcome) {
			ch.returnIfUnrouted(in, o)
			outcomes <- o.Err
		}); err != nil {
			return err
		}
	}
	for range held {
		failure = cmp.Or(failure, <-outcomes)
	}
	return cmp.Or(ch.channel.Commit(), refuseIf(failure != nil, "partial tx completion"))
}
