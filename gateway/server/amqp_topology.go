package server

import (
	"cmp"
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqpwire"
)

// resolveQueue returns name or, if name is empty, the queue that the channel declared last.
func (ch *amqpChannel) resolveQueue(name string) (string, error) {
	name = cmp.Or(name, ch.lastQueue)
	if name == "" {
		return "", broker.Refuse(broker.NotFound, "no previously declared queue")
	}
	return name, nil
}

func (ch *amqpChannel) declareExchange(call *amqpwire.Call) error {
	x := broker.Exchange{
		Name:       call.Text("exchange"),
		Type:       broker.ExchangeType(call.Text("type")),
		Durable:    call.Flag("durable"),
		AutoDelete: call.Flag("auto-delete"),
		Internal:   call.Flag("internal"),
		Arguments:  call.Table("arguments"),
	}
	var err error
	if call.Flag("passive") {
		err = ch.conn.engineConn.CheckExchange(x.Name)
	} else {
		_, err = ch.conn.engineConn.DeclareExchange(ch.conn.ctx, x)
	}
	if err != nil {
		return err
	}
	ch.reply(call, amqpwire.ExchangeDeclareOK, nil)
	return nil
}

func (ch *amqpChannel) deleteExchange(call *amqpwire.Call) error {
	condition := broker.Condition{IfUnused: call.Flag("if-unused")}
	if err := ch.conn.engineConn.DeleteExchange(ch.conn.ctx, call.Text("exchange"), condition); err != nil {
		return err
	}
	ch.reply(call, amqpwire.ExchangeDeleteOK, nil)
	return nil
}

func (ch *amqpChannel) declareQueue(call *amqpwire.Call) error {
	status, err := ch.declareOrCheck(call)
	ch.lastQueue = status.Name
	if err != nil {
		return err
	}
	ch.reply(call, amqpwire.QueueDeclareOK, func(b buffer) buffer {
		return b.ShortString(status.Name).Long(uint32(status.Ready)).Long(uint32(status.Consumers))
	})
	return nil
}

// declareOrCheck declares a queue, or only checks that it exists if the declare is passive.
// As in RabbitMQ, declaring a direct reply-to address is always passive.
func (ch *amqpChannel) declareOrCheck(call *amqpwire.Call) (broker.QueueStatus, error) {
	q := broker.Queue{
		Name:       call.Text("queue"),
		Durable:    call.Flag("durable"),
		Exclusive:  call.Flag("exclusive"),
		AutoDelete: call.Flag("auto-delete"),
		Arguments:  call.Table("arguments"),
	}
	if !call.Flag("passive") && !strings.HasPrefix(q.Name, broker.DirectReplyTo) {
		return ch.conn.engineConn.DeclareQueue(ch.conn.ctx, q)
	}
	name, err := ch.resolveQueue(q.Name)
	if err != nil {
		return broker.QueueStatus{}, err
	}
	return ch.conn.engineConn.CheckQueue(ch.conn.ctx, name)
}

func (ch *amqpChannel) purgeQueue(call *amqpwire.Call) error {
	name, err := ch.resolveQueue(call.Text("queue"))
	if err != nil {
		return err
	}
	count, err := ch.conn.engineConn.PurgeQueue(ch.conn.ctx, name)
	if err != nil {
		return err
	}
	ch.reply(call, amqpwire.QueuePurgeOK, func(b buffer) buffer { return b.Long(uint32(count)) })
	return nil
}

func (ch *amqpChannel) deleteQueue(call *amqpwire.Call) error {
	name, err := ch.resolveQueue(call.Text("queue"))
	if err != nil {
		return err
	}
	condition := broker.Condition{IfUnused: call.Flag("if-unused"), IfEmpty: call.Flag("if-empty")}
	count, err := ch.conn.engineConn.DeleteQueue(ch.conn.ctx, name, condition)
	if err != nil {
		return err
	}
	ch.reply(call, amqpwire.QueueDeleteOK, func(b buffer) buffer { return b.Long(uint32(count)) })
	return nil
}

var bindingReplies = map[amqpwire.Method]amqpwire.Method{
	amqpwire.ExchangeBind:   amqpwire.ExchangeBindOK,
	amqpwire.ExchangeUnbind: amqpwire.ExchangeUnbindOK,
	amqpwire.QueueBind:      amqpwire.QueueBindOK,
	amqpwire.QueueUnbind:    amqpwire.QueueUnbindOK,
}

func (ch *amqpChannel) bind(call *amqpwire.Call) error {
	return ch.changeBinding(call, ch.conn.engineConn.Bind)
}

func (ch *amqpChannel) unbind(call *amqpwire.Call) error {
	return ch.changeBinding(call, ch.conn.engineConn.Unbind)
}

func (ch *amqpChannel) changeBinding(call *amqpwire.Call, change func(context.Context, broker.Binding) error) error {
	b, err := ch.bindingOf(call)
	if err != nil {
		return err
	}
	if err := change(ch.conn.ctx, b); err != nil {
		return err
	}
	ch.reply(call, bindingReplies[call.Method], nil)
	return nil
}

func (ch *amqpChannel) bindingOf(call *amqpwire.Call) (broker.Binding, error) {
	b := broker.Binding{
		Source:      call.Text("source"),
		Destination: call.Text("destination"),
		To:          broker.KindExchange,
		Key:         call.Text("routing-key"),
		Arguments:   call.Table("arguments"),
	}
	if call.Method != amqpwire.QueueBind && call.Method != amqpwire.QueueUnbind {
		return b, nil
	}
	b.To = broker.KindQueue
	// If the queue and the routing key are both empty, AMQP uses the last declared queue's name for both.
	if b.Destination == "" && b.Key == "" {
		b.Key = ch.lastQueue
	}
	var err error
	b.Destination, err = ch.resolveQueue(b.Destination)
	return b, err
}
