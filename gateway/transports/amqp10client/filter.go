package amqp10client

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/formats/filter"
)

// filterOf returns the filter that stands for an argument of a consumer.
func filterOf(argument broker.Field) (amqp10.Pair, error) {
	var name amqp10.Symbol
	switch argument.Name {
	case "x-stream-offset":
		name = filter.DescribesOffset
	case "x-stream-filter":
		name = filter.DescribesValues
	case "x-stream-match-unfiltered":
		name = filter.DescribesMatchUnfiltered
	default:
		return amqp10.Pair{}, cannot("has nothing for the consumer's argument %s", argument.Name)
	}
	return amqp10.Pair{Key: name, Value: amqp10.Described{Descriptor: name, Value: convert.ValueTo10(argument.Value)}}, nil
}

func sqlFilter(expression string) amqp10.Pair {
	return amqp10.Pair{Key: filter.SQLName, Value: amqp10.Described{Descriptor: filter.DescribesSQL, Value: amqp10.String(expression)}}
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
	return broker.RefuseFilter(queue, q.kind)
}

// checkEchoed fails if the broker has left a filter out of its attach, which is all that it does about one that it cannot read.
func checkEchoed(asked, applied amqp10.Map) error {
	for _, p := range asked {
		if name, _ := amqp10.Name(p.Key); applied.Get(name) == nil {
			described, _ := p.Value.(amqp10.Described)
			return broker.Refuse(broker.PreconditionFailed, "the broker has left out the filter %s = %s, which it cannot read or does not have, "+
				"and would deliver as if there were none", name, amqp10.Text(described.Value))
		}
	}
	return nil
}
