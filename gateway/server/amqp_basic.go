package server

import (
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqpwire"
)

func (ch *amqpChannel) setPrefetch(call *amqpwire.Call) error {
	if call.Number("prefetch-size") != 0 {
		return broker.Refuse(broker.NotImplemented, "prefetch_size!=0")
	}
	count := int(call.Number("prefetch-count"))
	perConsumer := !call.Flag("global")
	if !perConsumer {
		err := ch.channel.LimitPrefetch(count)
		// RabbitMQ 4.3 has no global prefetch, and applies the count to each consumer instead.
		perConsumer = errors.Is(err, engine.ErrNoGlobalPrefetch)
		if err != nil && !perConsumer {
			return err
		}
	}
	if perConsumer {
		ch.prefetch = count
		ch.describe()
	}
	ch.send(amqpwire.BasicQosOK, nil)
	return nil
}

// settle handles basic.ack, basic.nack and basic.reject.
func (ch *amqpChannel) settle(call *amqpwire.Call) error {
	tag := call.Number("delivery-tag")
	multiple := call.Method != amqpwire.BasicReject && call.Flag("multiple")
	verdict := broker.Reject
	switch {
	case call.Method == amqpwire.BasicAck:
		verdict = broker.Ack
	case call.Flag("requeue") && call.Method == amqpwire.BasicReject:
		verdict = broker.Fail
	case call.Flag("requeue"):
		verdict = broker.Requeue
	case call.Method == amqpwire.BasicReject:
		verdict = broker.RejectFailed
	}
	if ch.transactional {
		return ch.channel.Postpone(tag, multiple, verdict)
	}
	return ch.channel.Settle(tag, multiple, verdict)
}

// recover handles basic.recover and basic.recover-async, which requeue every unacknowledged delivery.
func (ch *amqpChannel) recover(call *amqpwire.Call) error {
	if !call.Flag("requeue") {
		return broker.Refuse(broker.NotImplemented, "requeue=false")
	}
	if call.Method == amqpwire.BasicRecover {
		ch.send(amqpwire.BasicRecoverOK, nil)
	}
	return ch.channel.Settle(0, true, broker.Requeue)
}

func (ch *amqpChannel) consume(call *amqpwire.Call) error {
	queue, err := ch.resolveQueue(call.Text("queue"))
	if err != nil {
		return err
	}
	spec := broker.Consumption{
		Queue:     queue,
		Tag:       call.Text("consumer-tag"),
		Prefetch:  ch.prefetch,
		Exclusive: call.Flag("exclusive"),
		Arguments: call.Table("arguments"),
	}
	if spec.Tag == "" {
		spec.Tag = fmt.Sprint("amq.ctag-", ch.conn.server.lastID.Add(1))
	}
	// The reply is sent from the callback, so that it goes out before the first delivery.
	return ch.channel.Consume(spec, call.Flag("no-ack"), func() {
		ch.reply(call, amqpwire.BasicConsumeOK, func(b buffer) buffer { return b.ShortString(spec.Tag) })
	})
}

func (ch *amqpChannel) cancel(call *amqpwire.Call) error {
	tag := call.Text("consumer-tag")
	if err := ch.channel.Cancel(tag); err != nil {
		return err
	}
	ch.reply(call, amqpwire.BasicCancelOK, func(b buffer) buffer { return b.ShortString(tag) })
	return nil
}

func (ch *amqpChannel) get(call *amqpwire.Call) error {
	queue, err := ch.resolveQueue(call.Text("queue"))
	if err != nil {
		return err
	}
	got, remaining, err := ch.channel.Get(queue, call.Flag("no-ack"))
	if err != nil {
		return err
	}
	if got == nil {
		ch.send(amqpwire.BasicGetEmpty, func(b buffer) buffer { return b.ShortString("") })
		return nil
	}
	ch.sendContent(amqpwire.BasicGetOK, got.Message, func(b buffer) buffer {
		b = b.LongLong(got.Tag).Flags(got.Redelivered)
		return b.ShortString(got.Exchange).ShortString(got.RoutingKey).Long(uint32(remaining))
	})
	return nil
}

func (ch *amqpChannel) sendContent(m amqpwire.Method, message *broker.Message, fields func(buffer) buffer) {
	ch.add(func(b buffer) buffer {
		return b.Method(ch.id, m, fields).Content(ch.id, message, ch.conn.frameMax)
	})
}
