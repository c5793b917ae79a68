package server

import (
	"cmp"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/amqpwire"
)

// action carries out a method whose fields have been read.
type action func() error

// parse returns nil for a method that a client may not send on an open channel.
func (ch *amqpChannel) parse(m amqpwire.Method, d *amqpwire.Decoder) action {
	switch m {
	case amqpwire.ExchangeDeclare:
		return ch.declareExchange(d)
	case amqpwire.ExchangeDelete:
		_, name, only, noWait := d.Short(), d.Name("exchange"), broker.Condition{IfUnused: d.Flag("if-unused")}, d.Flag("no-wait")
		return func() error {
			return ch.answer(ch.conn.conn.DeleteExchange(ch.conn.ctx, name, only), noWait, amqpwire.ExchangeDeleteOK, nil)
		}
	case amqpwire.ExchangeBind, amqpwire.ExchangeUnbind, amqpwire.QueueBind, amqpwire.QueueUnbind:
		return ch.rebind(m, d)
	case amqpwire.QueueDeclare:
		return ch.declareQueue(d)
	case amqpwire.QueuePurge:
		_, name, noWait := d.Short(), d.Name("queue"), d.Flag("no-wait")
		return ch.counting(name, noWait, amqpwire.QueuePurgeOK, func(name string) (int, error) { return ch.conn.conn.PurgeQueue(ch.conn.ctx, name) })
	case amqpwire.QueueDelete:
		_, name, only, noWait := d.Short(), d.Name("queue"), broker.Condition{IfUnused: d.Flag("if-unused"), IfEmpty: d.Flag("if-empty")}, d.Flag("no-wait")
		return ch.counting(name, noWait, amqpwire.QueueDeleteOK, func(name string) (int, error) { return ch.conn.conn.DeleteQueue(ch.conn.ctx, name, only) })
	case amqpwire.ChannelOpen:
		return func() error { return broker.Refuse(broker.ChannelError, "second 'channel.open' seen") }
	case amqpwire.ChannelFlow:
		active := d.Flag("active")
		return func() error {
			return ch.answer(unimplemented(!active, "active=false"), false, amqpwire.ChannelFlowOK, func(b buffer) buffer { return b.Flags(true) })
		}
	case amqpwire.AccessRequest:
		return func() error {
			return ch.answer(nil, false, amqpwire.AccessRequestOK, func(b buffer) buffer { return b.Short(1) })
		}
	}
	return ch.parseBasic(m, d)
}

func unimplemented(asked bool, what string) error {
	if asked {
		return broker.Refuse(broker.NotImplemented, "%s", what)
	}
	return nil
}

// answer sends a method's reply, unless it has failed or none is wanted.
func (ch *amqpChannel) answer(err error, noWait bool, reply amqpwire.Method, fields func(buffer) buffer) error {
	if err == nil && !noWait {
		ch.send(reply, fields)
	}
	return err
}

// queueNamed takes an empty name for the channel's last declared queue.
func (ch *amqpChannel) queueNamed(name string) (string, error) {
	if name = cmp.Or(name, ch.lastQueue); name == "" {
		return "", broker.Refuse(broker.NotFound, "no previously declared queue")
	}
	return name, nil
}

func (ch *amqpChannel) counting(name string, noWait bool, reply amqpwire.Method, operation func(string) (int, error)) action {
	return func() error {
		name, err := ch.queueNamed(name)
		if err != nil {
			return err
		}
		count, err := operation(name)
		return ch.answer(err, noWait, reply, func(b buffer) buffer { return b.Long(uint32(count)) })
	}
}

func (ch *amqpChannel) declareExchange(d *amqpwire.Decoder) action {
	_, name, kind, passive := d.Short(), d.Name("exchange"), d.Name("type"), d.Flag("passive")
	x := broker.Exchange{Name: name, Type: broker.ExchangeType(kind), Durable: d.Flag("durable"), AutoDelete: d.Flag("auto-delete"), Internal: d.Flag("internal")}
	noWait := d.Flag("no-wait")
	x.Arguments = d.Arguments()
	return func() (err error) {
		if passive {
			err = ch.conn.conn.CheckExchange(name)
		} else {
			_, err = ch.conn.conn.DeclareExchange(ch.conn.ctx, x)
		}
		return ch.answer(err, noWait, amqpwire.ExchangeDeclareOK, nil)
	}
}

func (ch *amqpChannel) declareQueue(d *amqpwire.Decoder) action {
	_, name, passive := d.Short(), d.Name("queue"), d.Flag("passive")
	q := broker.Queue{Name: name, Durable: d.Flag("durable"), Exclusive: d.Flag("exclusive"), AutoDelete: d.Flag("auto-delete")}
	noWait := d.Flag("no-wait")
	q.Arguments = d.Arguments()
	return func() (err error) {
		var status broker.QueueStatus
		if !passive && !strings.HasPrefix(name, broker.DirectReplyTo) {
			status, err = ch.conn.conn.DeclareQueue(ch.conn.ctx, q)
		} else if name, err = ch.queueNamed(name); err == nil {
			status, err = ch.conn.conn.CheckQueue(ch.conn.ctx, name)
		}
		ch.lastQueue = status.Name
		return ch.answer(err, noWait, amqpwire.QueueDeclareOK, func(b buffer) buffer {
			return b.ShortString(status.Name).Long(uint32(status.Ready)).Long(uint32(status.Consumers))
		})
	}
}

var bindingReplies = map[amqpwire.Method]amqpwire.Method{
	amqpwire.ExchangeBind: amqpwire.ExchangeBindOK, amqpwire.ExchangeUnbind: amqpwire.ExchangeUnbindOK,
	amqpwire.QueueBind: amqpwire.QueueBindOK, amqpwire.QueueUnbind: amqpwire.QueueUnbindOK,
}

func (ch *amqpChannel) rebind(m amqpwire.Method, d *amqpwire.Decoder) action {
	d.Short()
	b := broker.Binding{Destination: d.Name("destination"), Source: d.Name("source"), Key: d.Name("routing-key"), To: broker.KindExchange}
	noWait := m != amqpwire.QueueUnbind && d.Flag("no-wait")
	b.Arguments = d.Arguments()
	return func() (err error) {
		if m == amqpwire.QueueBind || m == amqpwire.QueueUnbind {
			// With neither queue nor key, both are the last declared queue.
			if b.To = broker.KindQueue; b.Destination == "" && b.Key == "" {
				b.Key = ch.lastQueue
			}
			if b.Destination, err = ch.queueNamed(b.Destination); err != nil {
				return err
			}
		}
		change := ch.conn.conn.Unbind
		if m == amqpwire.QueueBind || m == amqpwire.ExchangeBind {
			change = ch.conn.conn.Bind
		}
		return ch.answer(change(ch.conn.ctx, b), noWait, bindingReplies[m], nil)
	}
}
