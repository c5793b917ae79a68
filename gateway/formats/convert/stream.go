package convert

import (
	"strings"

	"stompsh/gateway/broker"
)

// Streamed returns a message as it comes out of a RabbitMQ stream, with the header of its offset.
// A stream keeps what a consumer of 1.0 would have got, whatever the publisher's protocol, and converts that again for the others.
func Streamed(d broker.Delivery, offset broker.Field) *broker.Message {
	m := d.Message
	if d.Past != nil || m.Original == nil && !survivesStream(m) {
		if converted, err := From10(Delivered(d)); err == nil {
			m = converted
		}
	}
	// The stream writes a header of its own, unless the message comes straight from a publisher who wrote one.
	hasOwnHeader := d.Original != nil && d.Past == nil && (m.HasPriority || m.Expiration != "")
	m = WithHeaders(m, offset)
	if m.DeliveryMode != broker.Persistent && !hasOwnHeader {
		m.DeliveryMode = transient
	}
	return m
}

// transient is the delivery mode of a header that says that the message is not durable.
const transient = 1

// survivesStream reports whether a message is sure to be the same after its conversion to 1.0 and back, which can then be spared.
func survivesStream(m *broker.Message) bool {
	for _, f := range m.Headers {
		switch f.Value.(type) {
		case broker.Array, broker.Table, broker.Bytes, broker.Decimal:
			return false
		}
		if strings.HasPrefix(f.Name, "x-") && (!isPlainAnnotation(f.Name) || f.Name == receivedTime || strings.HasPrefix(f.Name, "x-amqp-1.0-")) {
			return false
		}
	}
	const maxPlainTTL = 9 // digits, which fit 32 bits
	return m.Type != EncodedType && isPlainID(m.MessageID) && isPlainID(m.CorrelationID) && isText(m.UserID) &&
		len(queuesPrefix)+3*len(m.ReplyTo) <= maxShort && len(m.Expiration) <= maxPlainTTL && (m.Expiration == "" || m.Expiration[0] > '0')
}

func isPlainID(id string) bool { return !strings.HasPrefix(id, uuidPrefix) }
