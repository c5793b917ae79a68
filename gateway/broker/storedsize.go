package broker

// storedSize returns the bytes that LavinMQ writes for a message: a time, the exchange, the routing key,
// the properties in AMQP's encoding, the body's length and the body.
func (m *Message) storedSize() int {
	const timeAndLength, flags = 8 + 8, 2
	size := timeAndLength + 1 + len(m.Exchange) + 1 + len(m.RoutingKey) + flags + len(m.Body)
	texts := [...]string{
		m.ContentType, m.ContentEncoding, m.CorrelationID, m.ReplyTo, m.Expiration, m.MessageID, m.Type, m.UserID, m.AppID,
	}
	for _, text := range texts {
		if text != "" {
			size += 1 + len(text)
		}
	}
	if m.Headers != nil {
		size += encodedSize(m.Headers)
	}
	if m.DeliveryMode != 0 {
		size++
	}
	if m.HasPriority {
		size++
	}
	if m.Timestamp != 0 {
		size += 8
	}
	return size
}

// encodedSize returns the bytes of a value in AMQP's encoding, without the byte that gives its type.
func encodedSize(v Value) int {
	const length = 4
	switch v := v.(type) {
	case Bool, Int8, Uint8:
		return 1
	case Int16, Uint16:
		return 2
	case Int32, Uint32, Float32:
		return 4
	case Decimal:
		return 5
	case Int, Float, Timestamp:
		return 8
	case String:
		return length + len(v)
	case Bytes:
		return length + len(v)
	case Array:
		size := length
		for _, item := range v {
			size += 1 + encodedSize(item)
		}
		return size
	case Table:
		size := length
		for _, f := range v {
			size += 1 + len(f.Name) + 1 + encodedSize(f.Value)
		}
		return size
	}
	return 0
}
