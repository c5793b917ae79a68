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
	p.ContentType = text(hasContentType)
	p.ContentEncoding = text(hasContentEncoding)
	if flags&hasHeaders != 0 {
		p.Headers = d.Table()
		if p.Headers == nil {
			p.Headers = broker.Table{} // empty, but present
		}
	}
	if flags&hasDeliveryMode != 0 {
		p.DeliveryMode = d.Octet()
	}
	p.HasPriority = flags&hasPriority != 0
	if p.HasPriority {
		p.Priority = d.Octet()
	}
	p.CorrelationID = text(hasCorrelationID)
	p.ReplyTo = text(hasReplyTo)
	p.Expiration = text(hasExpiration)
	p.MessageID = text(hasMessageID)
	if flags&hasTimestamp != 0 {
		p.Timestamp = int64(d.LongLong())
	}
	p.Type = text(hasType)
	p.UserID = text(hasUserID)
	p.AppID = text(hasAppID)
}

// Properties appends a message's basic properties.
func (b Buffer) Properties(p *broker.Properties) Buffer {
	flagsAt := len(b)
	b = b.Short(0) // filled in at the end, when the flags are known
	var flags uint16
	text := func(flag uint16, value string) {
		if value != "" {
			flags |= flag
			b = b.ShortString(value)
		}
	}
	text(hasContentType, p.ContentType)
	text(hasContentEncoding, p.ContentEncoding)
	if p.Headers != nil {
		flags |= hasHeaders
		b = b.Table(p.Headers)
	}
	if p.DeliveryMode != 0 {
		flags |= hasDeliveryMode
		b = b.Octet(p.DeliveryMode)
	}
	if p.HasPriority {
		flags |= hasPriority
		b = b.Octet(p.Priority)
	}
	text(hasCorrelationID, p.CorrelationID)
	text(hasReplyTo, p.ReplyTo)
	text(hasExpiration, p.Expiration)
	text(hasMessageID, p.MessageID)
	if p.Timestamp != 0 {
		flags |= hasTimestamp
		b = b.LongLong(uint64(p.Timestamp))
	}
	text(hasType, p.Type)
	text(hasUserID, p.UserID)
	text(hasAppID, p.AppID)
	binary.BigEndian.PutUint16(b[flagsAt:], flags)
	return b
}

// CheckPresent refuses an expiration or a user-id that is there but empty, which Properties cannot tell from none.
// flags are the first two bytes that it read.
func CheckPresent(flags uint16, p *broker.Properties) error {
	switch {
	case flags&hasExpiration != 0 && p.Expiration == "":
		return broker.Refuse(broker.PreconditionFailed,
			"invalid expiration '': it must be a whole number of milliseconds")
	case flags&hasUserID != 0 && p.UserID == "":
		return broker.Refuse(broker.PreconditionFailed,
			"user_id property set to '', which is not the authenticated user")
	}
	return nil
}
