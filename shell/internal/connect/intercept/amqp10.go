package intercept

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// AsAMQP10 has a connection to the engine in this process publish and receive messages as a client of AMQP 1.0 would.
type AsAMQP10 struct{ Messaging }

// Publish implements Messaging.
func (a AsAMQP10) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	// The engine puts a direct reply's address in the message, which it may not do to one of 1.0.
	if m.Original != nil || m.ReplyTo == broker.DirectReplyTo {
		a.Messaging.Publish(ctx, m, confirm)
		return
	}
	sent, err := asPublished(m)
	if err != nil {
		confirm(broker.Outcome{Message: m, Err: err})
		return
	}
	a.Messaging.Publish(ctx, sent, func(o broker.Outcome) {
		o.Message = m
		confirm(o)
	})
}

func asPublished(m *broker.Message) (*broker.Message, error) {
	encoded, err := convert.Published(m)
	if err != nil {
		return nil, err
	}
	sent, err := convert.From10(encoded)
	if err != nil {
		return nil, err
	}
	sent.Exchange = m.Exchange
	sent.RoutingKey = m.RoutingKey
	return sent, nil
}

// Consume implements Messaging.
func (a AsAMQP10) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	return a.Messaging.Consume(ctx, spec, amqp10Receiver{to})
}

type amqp10Receiver struct{ broker.Receiver }

func (r amqp10Receiver) Deliver(d broker.Delivery) {
	if seen, err := convert.From10(convert.Delivered(d)); err == nil {
		d.Message = seen
	}
	r.Receiver.Deliver(d)
}
