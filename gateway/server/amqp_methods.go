package server

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqpwire"
)

// handler carries out a method on an open channel.
type handler func(*amqpChannel, *amqpwire.Call) error

// handlerOf returns nil for a method that a client may not send on an open channel.
func handlerOf(m amqpwire.Method) handler {
	switch m {
	case amqpwire.BasicPublish:
		return (*amqpChannel).beginPublish
	case amqpwire.BasicAck, amqpwire.BasicNack, amqpwire.BasicReject:
		return (*amqpChannel).settle
	case amqpwire.BasicQos:
		return (*amqpChannel).setPrefetch
	case amqpwire.BasicConsume:
		return (*amqpChannel).consume
	case amqpwire.BasicCancel:
		return (*amqpChannel).cancel
	case amqpwire.BasicCancelOK:
		return func(*amqpChannel, *amqpwire.Call) error { return nil }
	case amqpwire.BasicGet:
		return (*amqpChannel).get
	case amqpwire.BasicRecover, amqpwire.BasicRecoverAsync:
		return (*amqpChannel).recover
	case amqpwire.ExchangeDeclare:
		return (*amqpChannel).declareExchange
	case amqpwire.ExchangeDelete:
		return (*amqpChannel).deleteExchange
	case amqpwire.ExchangeBind, amqpwire.QueueBind:
		return (*amqpChannel).bind
	case amqpwire.ExchangeUnbind, amqpwire.QueueUnbind:
		return (*amqpChannel).unbind
	case amqpwire.QueueDeclare:
		return (*amqpChannel).declareQueue
	case amqpwire.QueuePurge:
		return (*amqpChannel).purgeQueue
	case amqpwire.QueueDelete:
		return (*amqpChannel).deleteQueue
	case amqpwire.ConfirmSelect:
		return (*amqpChannel).selectConfirms
	case amqpwire.TxSelect:
		return (*amqpChannel).selectTransactions
	case amqpwire.TxCommit, amqpwire.TxRollback:
		return (*amqpChannel).endTransaction
	case amqpwire.ChannelOpen:
		return (*amqpChannel).refuseSecondOpen
	case amqpwire.ChannelFlow:
		return (*amqpChannel).flow
	case amqpwire.AccessRequest:
		return (*amqpChannel).requestAccess
	}
	return nil
}

// reply sends a method's reply, unless the call has asked for none.
func (ch *amqpChannel) reply(call *amqpwire.Call, reply amqpwire.Method, fields func(buffer) buffer) {
	// queue.unbind has no no-wait field, so it is always answered.
	if call.Method == amqpwire.QueueUnbind || !call.Flag("no-wait") {
		ch.send(reply, fields)
	}
}

func (ch *amqpChannel) refuseSecondOpen(*amqpwire.Call) error {
	return broker.Refuse(broker.ChannelError, "second 'channel.open' seen")
}

func (ch *amqpChannel) flow(call *amqpwire.Call) error {
	if !call.Flag("active") {
		return broker.Refuse(broker.NotImplemented, "active=false")
	}
	ch.send(amqpwire.ChannelFlowOK, func(b buffer) buffer { return b.Flags(true) })
	return nil
}

func (ch *amqpChannel) requestAccess(*amqpwire.Call) error {
	ch.send(amqpwire.AccessRequestOK, func(b buffer) buffer { return b.Short(1) })
	return nil
}
