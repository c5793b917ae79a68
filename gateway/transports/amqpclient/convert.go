package amqpclient

import (
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// priorityZeroHeader marks a message whose priority is zero, which amqp091-go can neither send nor tell
// from no priority. Its value is a boolean, so that RabbitMQ's STOMP plugin does not pass it on.
const priorityZeroHeader = "x-stompsh-priority-zero"

func toPublishing(m *broker.Message) amqp.Publishing {
	p := amqp.Publishing{
		Headers:         toTable(m.Headers),
		ContentType:     m.ContentType,
		ContentEncoding: m.ContentEncoding,
		DeliveryMode:    m.DeliveryMode,
		Priority:        m.Priority,
		CorrelationId:   m.CorrelationID,
		ReplyTo:         m.ReplyTo,
		Expiration:      m.Expiration,
		MessageId:       m.MessageID,
		Type:            m.Type,
		UserId:          m.UserID,
		AppId:           m.AppID,
		Body:            m.Body,
	}
	if m.HasPriority && m.Priority == 0 {
		p.Headers = toTable(m.Headers.With(priorityZeroHeader, broker.Bool(true)))
	}
	if m.Timestamp != 0 {
		p.Timestamp = time.Unix(m.Timestamp, 0)
	}
	return p
}

func fromDelivery(d *amqp.Delivery) broker.Delivery {
	m := &broker.Message{
		Exchange:   d.Exchange,
		RoutingKey: d.RoutingKey,
		Body:       d.Body,
		Properties: broker.Properties{
			Headers:         fromTable(d.Headers),
			ContentType:     d.ContentType,
			ContentEncoding: d.ContentEncoding,
			DeliveryMode:    d.DeliveryMode,
			Priority:        d.Priority,
			HasPriority:     d.Priority != 0,
			CorrelationID:   d.CorrelationId,
			ReplyTo:         d.ReplyTo,
			Expiration:      d.Expiration,
			MessageID:       d.MessageId,
			Type:            d.Type,
			UserID:          d.UserId,
			AppID:           d.AppId,
		},
	}
	if d.Headers[priorityZeroHeader] != nil {
		m.HasPriority = true
		m.Headers = m.Headers.Without(priorityZeroHeader)
	}
	if !d.Timestamp.IsZero() {
		m.Timestamp = d.Timestamp.Unix()
	}
	return broker.Delivery{Message: m, Tag: d.DeliveryTag, Redelivered: d.Redelivered}
}

func toTable(t broker.Table) amqp.Table {
	if len(t) == 0 {
		return nil
	}
	table := make(amqp.Table, len(t))
	// Going backwards makes the first value of a repeated name win.
	for _, f := range slices.Backward(t) {
		table[f.Name] = toField(f.Value)
	}
	return table
}

func toField(v broker.Value) any {
	switch x := v.(type) {
	case broker.String:
		return string(x)
	case broker.Bytes:
		return []byte(x)
	case broker.Bool:
		return bool(x)
	case broker.Int8:
		return int8(x)
	case broker.Uint8:
		return uint8(x)
	case broker.Int16:
		return int16(x)
	case broker.Uint16:
		return uint16(x)
	case broker.Int32:
		return int32(x)
	case broker.Uint32:
		return uint32(x)
	case broker.Int:
		return int64(x)
	case broker.Float32:
		return float32(x)
	case broker.Float:
		return float64(x)
	case broker.Timestamp:
		return time.Unix(int64(x), 0)
	case broker.Decimal:
		return amqp.Decimal{Scale: x.Scale, Value: x.Digits}
	case broker.Table:
		return toTable(x)
	case broker.Array:
		items := make([]any, len(x))
		for i, item := range x {
			items[i] = toField(item)
		}
		return items
	}
	return nil
}

// fromTable sorts the fields by name, since amqp091-go's map has lost their order.
func fromTable(t amqp.Table) broker.Table {
	if len(t) == 0 {
		return nil
	}
	table := make(broker.Table, 0, len(t))
	for _, name := range slices.Sorted(maps.Keys(t)) {
		table = append(table, broker.Field{Name: name, Value: fromField(t[name])})
	}
	return table
}

func fromField(field any) broker.Value {
	switch x := field.(type) {
	case string:
		return broker.String(x)
	case []byte:
		return broker.Bytes(x)
	case bool:
		return broker.Bool(x)
	case int8:
		return broker.Int8(x)
	case uint8:
		return broker.Uint8(x)
	case int16:
		return broker.Int16(x)
	case uint16:
		return broker.Uint16(x)
	case int32:
		return broker.Int32(x)
	case uint32:
		return broker.Uint32(x)
	case int64:
		return broker.Int(x)
	case float32:
		return broker.Float32(x)
	case float64:
		return broker.Float(x)
	case time.Time:
		return broker.Timestamp(x.Unix())
	case amqp.Decimal:
		return broker.Decimal{Scale: x.Scale, Digits: x.Value}
	case amqp.Table:
		return fromTable(x)
	case []any:
		items := make(broker.Array, len(x))
		for i, item := range x {
			items[i] = fromField(item)
		}
		return items
	}
	return broker.Void{}
}
