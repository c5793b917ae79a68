package amqpwire

import (
	"encoding/binary"

	"stompsh/gateway/broker"
)

// The flags that say which basic properties follow, in this order.
const (
	hasContentType = 0x8000 >> iota
	hasContentEncoding
	hasHeaders
	hasDeliveryMode
	hasPriority
	hasCorrelationID
	hasReplyTo
	hasExpiration
	hasMessageID
	hasTimestamp
	hasType
	hasUserID
	hasAppID
)

// Properties reads a message's basic properties. The reserved cluster-id, which would be last, is left unread.
func (d *Decoder) Properties(p *broker.Properties) {
	flags := d.Short()
	text := func(flag uint16) string {
		if flags&flag == 0 {
			return ""
		}
		return d.ShortString()
	}
	p.ContentType, p.ContentEncoding = text(hasContentType), text(hasContentEncoding)
	if flags&hasHeaders != 0 {
		if p.Headers = d.Table(); p.Headers == nil {
			p.Headers = broker.Table{} // empty, but present
		}
	}
	if flags&hasDeliveryMode != 0 {
		p.DeliveryMode = d.Octet()
	}
	if p.HasPriority = flags&hasPriority != 0; p.HasPriority {
		p.Priority = d.Octet()
	}
	p.CorrelationID, p.ReplyTo, p.Expiration, p.MessageID = text(hasCorrelationID), text(hasReplyTo), text(hasExpiration), text(hasMessageID)
	if flags&hasTimestamp != 0 {
		p.Timestamp = int64(d.LongLong())
	}
	p.Type, p.UserID, p.AppID = text(hasType), text(hasUserID), text(hasAppID)
}

// Properties appends a message's basic properties.
func (b Buffer) Properties(p *broker.Properties) Buffer {
	at := len(b)
	b = b.Short(0)
	var flags uint16
	present := func(flag uint16, is bool) bool {
		if is {
			flags |= flag
		}
		return is
	}
	text := func(flag uint16, value string) {
		if present(flag, value != "") {
			b = b.ShortString(value)
		}
	}
	text(hasContentType, p.ContentType)
	text(hasContentEncoding, p.ContentEncoding)
	if present(hasHeaders, p.Headers != nil) {
		b = b.Table(p.Headers)
	}
	if present(hasDeliveryMode, p.DeliveryMode != 0) {
		b = b.Octet(p.DeliveryMode)
	}
	if present(hasPriority, p.HasPriority) {
		b = b.Octet(p.Priority)
	}
	text(hasCorrelationID, p.CorrelationID)
	text(hasReplyTo, p.ReplyTo)
	text(hasExpiration, p.Expiration)
	text(hasMessageID, p.MessageID)
	if present(hasTimestamp, p.Timestamp != 0) {
		b = b.LongLong(uint64(p.Timestamp))
	}
	text(hasType, p.Type)
	text(hasUserID, p.UserID)
	text(hasAppID, p.AppID)
	binary.BigEndian.PutUint16(b[at:], flags)
	return b
}
