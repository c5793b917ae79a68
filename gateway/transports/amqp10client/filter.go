package amqp10client

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// filterOf returns the filter that stands for an argument of a consumer.
func filterOf(argument broker.Field) (amqp10.Pair, error) {
	var name amqp10.Symbol
	switch argument.Name {
	case "x-stream-offset":
		name = "rabbitmq:stream-offset-spec"
	case "x-stream-filter":
		name = "rabbitmq:stream-filter"
	case "x-stream-match-unfiltered":
		name = "rabbitmq:stream-match-unfiltered"
	default:
		return amqp10.Pair{}, cannot("has nothing for the consumer's argument %s", argument.Name)
	}
	return amqp10.Pair{Key: name, Value: amqp10.Described{Descriptor: name, Value: convert.ValueTo10(argument.Value)}}, nil
}

// checkFilters refuses filters on what is no stream. RabbitMQ would say that it applies some of them, and then deliver everything.
func (c *conn) checkFilters(ctx context.Context, queue string, filters amqp10.Map) error {
	if len(filters) == 0 {
		return nil
	}
	q, err := c.describe(ctx, queue)
	if err != nil || q.kind == broker.Stream {
		return err
	}
	return broker.Refuse(broker.PreconditionFailed, "only a stream has offsets and filters, and '%s' is a %s queue", queue, q.kind)
}

// checkEchoed fails if the broker has left a filter out of its attach, which is all that it does about one that it cannot read.
func checkEchoed(asked, applied amqp10.Map) error {
	for _, p := range asked {
		if name, _ := amqp10.Name(p.Key); applied.Get(name) == nil {
			filter, _ := p.Value.(amqp10.Described)
			return broker.Refuse(broker.PreconditionFailed, "the broker has left out the filter %s = %s, which it cannot read or does not have, "+
				"and would deliver as if there were none", name, amqp10.Text(filter.Value))
		}
	}
	return nil
}
