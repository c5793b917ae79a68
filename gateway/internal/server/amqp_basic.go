package server

import (
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/amqpwire"
)

func (ch *amqpChannel) parseBasic(m amqpwire.Method, d *amqpwire.Decoder) action {
	switch m {
	case amqpwire.BasicPublish:
		return ch.beginPublish(d)
	case amqpwire.BasicAck, amqpwire.BasicNack, amqpwire.BasicReject:
		return ch.settle(m, d)
	case amqpwire.BasicQos:
		size, count, global := d.Long(), int(d.Number("prefetch-count", uint64(d.Short()))), d.Flag("global")
		return func() error {
			err := unimplemented(size != 0, "prefetch_size!=0")
			if err == nil && global {
				err = ch.channel.LimitPrefetch(count)
			} else {
				ch.prefetch = count
			}
			return ch.answer(err, false, amqpwire.BasicQosOK, nil)
		}
	case amqpwire.BasicConsume:
		return ch.consume(d)
	case amqpwire.BasicCancel:
		tag, noWait := d.Name("consumer-tag"), d.Flag("no-wait")
		return func() error {
			return ch.answer(ch.channel.Cancel(tag), noWait, amqpwire.BasicCancelOK, func(b buffer) buffer { return b.ShortString(tag) })
		}
	case amqpwire.BasicCancelOK:
		return func() error { return nil }
	case amqpwire.BasicGet:
		return ch.get(d)
	case amqpwire.BasicRecover, amqpwire.BasicRecoverAsync:
		requeue := d.Flag("requeue")
		return func() error {
			if err := ch.answer(unimplemented(!requeue, "requeue=false"), m == amqpwire.BasicRecoverAsync, amqpwire.BasicRecoverOK, nil); err != nil {
				return err
			}
			return ch.channel.Settle(0, true, broker.Requeue)
		}
	}
	return ch.parseModes(m, d)
}

func (ch *amqpChannel) settle(m amqpwire.Method, d *amqpwire.Decoder) action {
	tag, verdict := d.Number("delivery-tag", d.LongLong()), broker.Ack
	multiple := m != amqpwire.BasicReject && d.Flag("multiple")
	if m != amqpwire.BasicAck {
		if verdict = broker.Reject; d.Flag("requeue") {
			verdict = broker.Requeue
		}
	}
	return func() error {
		if ch.transactional {
			return ch.channel.Postpone(tag, multiple, verdict)
		}
		return ch.channel.Settle(tag, multiple, verdict)
	}
}

func (ch *amqpChannel) consume(d *amqpwire.Decoder) action {
	d.Short()
	spec := broker.Consumption{Queue: d.Name("queue"), Tag: d.Name("consumer-tag"), Prefetch: ch.prefetch}
	_, autoAck, exclusive, noWait := d.Flag("no-local"), d.Flag("no-ack"), d.Flag("exclusive"), d.Flag("no-wait")
	spec.Exclusive, spec.Arguments = exclusive, d.Arguments()
	return func() (err error) {
		if spec.Queue, err = ch.queueNamed(spec.Queue); err != nil {
			return err
		}
		if spec.Tag == "" {
			spec.Tag = fmt.Sprint("amq.ctag-", ch.conn.server.sessions.Add(1))
		}
		return ch.channel.Consume(spec, autoAck, func() {
			_ = ch.answer(nil, noWait, amqpwire.BasicConsumeOK, func(b buffer) buffer { return b.ShortString(spec.Tag) })
		})
	}
}

func (ch *amqpChannel) get(d *amqpwire.Decoder) action {
	_, name, autoAck := d.Short(), d.Name("queue"), d.Flag("no-ack")
	return func() error {
		name, err := ch.queueNamed(name)
		if err != nil {
			return err
		}
		got, left, err := ch.channel.Get(name, autoAck)
		if got == nil {
			return ch.answer(err, false, amqpwire.BasicGetEmpty, func(b buffer) buffer { return b.ShortString("") })
		}
		ch.sendContent(amqpwire.BasicGetOK, got.Message, func(b buffer) buffer {
			return b.LongLong(got.Tag).Flags(got.Redelivered).ShortString(got.Exchange).ShortString(got.RoutingKey).Long(uint32(left))
		})
		return nil
	}
}

func (ch *amqpChannel) sendContent(m amqpwire.Method, message *broker.Message, fields func(buffer) buffer) {
	ch.add(func(b buffer) buffer { return b.Method(ch.id, m, fields).Content(ch.id, message, ch.conn.frameMax) })
}
