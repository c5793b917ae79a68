package adapter

import (
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// textProperties are the STOMP headers that map unchanged to AMQP string properties.
// Their order must match the values in addProperties.
var textProperties = []string{
	"content-type", "content-encoding", "correlation-id", "expiration",
	"amqp-message-id", "type", "user-id", "app-id",
}

// frameBuilder builds MESSAGE frames. It reuses its storage, so a frame's headers are valid only until the next.
type frameBuilder struct {
	list frames.Headers
	id   []byte
	// destination caches Destination(exchange, key), since those seldom change from one message to the next.
	exchange, key, destination string
}

// FrameOf returns the MESSAGE frame for a message that no subscription received.
func FrameOf(d broker.Delivery) frames.Frame {
	var b frameBuilder
	return b.frame(nil, d)
}

func (b *frameBuilder) frame(sub *subscription, d broker.Delivery) frames.Frame {
	b.list = b.list[:0]
	if sub != nil && sub.hasID {
		b.list.Add("subscription", sub.ID)
	}
	if sub != nil && sub.Classic {
		b.list.Add("exchange", d.Exchange)
		b.list.Add("destination", d.RoutingKey)
	} else {
		if b.destination == "" || b.exchange != d.Exchange || b.key != d.RoutingKey {
			b.exchange = d.Exchange
			b.key = d.RoutingKey
			b.destination = Destination(d.Exchange, d.RoutingKey)
		}
		b.list.Add("destination", b.destination)
	}
	if sub != nil {
		b.id = append(b.id[:0], sub.idPrefix...)
		b.id = strconv.AppendUint(b.id, d.Tag, 10)
		id := string(b.id)
		b.list.Add("message-id", id)
		if sub.hasAckHeader {
			b.list.Add("ack", id)
		}
	}
	b.list.Add("redelivered", strconv.FormatBool(d.Redelivered))
	b.addProperties(&d.Properties)
	b.addCustom(d.Headers)
	if len(d.Body) > 0 {
		b.list.Add("content-length", strconv.Itoa(len(d.Body)))
	}
	return frames.Frame{Command: frames.Message, Headers: b.list, Body: d.Body}
}

func (b *frameBuilder) addProperties(p *broker.Properties) {
	values := [...]string{
		p.ContentType, p.ContentEncoding, p.CorrelationID, p.Expiration,
		p.MessageID, p.Type, p.UserID, p.AppID,
	}
	for i, value := range values {
		if value != "" {
			b.list.Add(textProperties[i], value)
		}
	}
	if p.ReplyTo != "" {
		if looksLikeDestination(p.ReplyTo) {
			b.list.Add("reply-to", p.ReplyTo)
		} else {
			b.list.Add("reply-to", string(formReply)+p.ReplyTo)
		}
	}
	if p.DeliveryMode == broker.Persistent {
		b.list.Add("persistent", "true")
	} else if p.DeliveryMode != 0 {
		b.list.Add("persistent", strconv.Itoa(int(p.DeliveryMode)))
	}
	if p.HasPriority {
		b.list.Add("priority", strconv.Itoa(int(p.Priority)))
	}
	if p.Timestamp != 0 {
		b.list.Add("timestamp", strconv.FormatInt(p.Timestamp, 10))
	}
}

// looksLikeDestination is also true of the addresses of AMQP 1.0, such as /exchanges/E, which RabbitMQ passes on as they are.
func looksLikeDestination(text string) bool {
	return slices.ContainsFunc(prefixes, func(f form) bool { return strings.HasPrefix(text, string(f)) }) ||
		strings.HasPrefix(text, "/exchanges/") || strings.HasPrefix(text, "/queues/")
}

// addCustom adds the message's own headers. As in RabbitMQ, only strings and 32- and 64-bit signed
// integers are passed on. Headers that the broker sets are skipped, so that a sender cannot forge them.
func (b *frameBuilder) addCustom(headers broker.Table) {
	standard := b.list
	for _, f := range headers {
		switch f.Value.(type) {
		case broker.String, broker.Int, broker.Int32:
			reserved := f.Name == "content-length" || f.Name == "subscription" || f.Name == "ack"
			if !reserved && !standard.Has(f.Name) {
				b.list.Add(f.Name, broker.Text(f.Value))
			}
		}
	}
}
