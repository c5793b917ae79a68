package adapter

import (
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// textProperty returns the string property that a header sets, or nil if it sets none.
func textProperty(p *broker.Properties, header string) *string {
	switch header {
	case "content-type":
		return &p.ContentType
	case "content-encoding":
		return &p.ContentEncoding
	case "correlation-id":
		return &p.CorrelationID
	case "expiration":
		return &p.Expiration
	case "amqp-message-id":
		return &p.MessageID
	case "type":
		return &p.Type
	case "user-id":
		return &p.UserID
	case "app-id":
		return &p.AppID
	case "reply-to":
		return &p.ReplyTo
	}
	return nil
}

// ClearProperty removes the property that a header sets, if it sets one.
func ClearProperty(p *broker.Properties, header string) {
	if property := textProperty(p, header); property != nil {
		*property = ""
	}
	switch header {
	case "persistent":
		p.DeliveryMode = 0
	case "priority":
		p.Priority, p.HasPriority = 0, false
	case "timestamp":
		p.Timestamp = 0
	}
}

// MessageOf returns the message that a SEND would publish, or that a MESSAGE with the same headers carries.
func MessageOf(r Request) (*broker.Message, error) {
	d, err := destinationOf(frames.Send, r.Headers)
	if err != nil {
		return nil, err
	}
	return r.message(d)
}

// MessageTo is MessageOf for an exchange and routing key that are known already. The destination header is ignored.
func MessageTo(exchange, key string, r Request) (*broker.Message, error) {
	return r.message(destination{form: formExchange, exchange: exchange, key: key})
}

func (r Request) message(d destination) (*broker.Message, error) {
	m := &broker.Message{Exchange: d.exchange, RoutingKey: d.key, Body: r.Body}
	if r.Exact != nil {
		m.Properties = r.Exact.Properties
		m.Original = r.Exact.Original
		if err := convert.Amend(m); err != nil {
			return nil, refuse("Processing error", "%v", err)
		}
		return m, nil
	}
	const manyHeaders = 16 // Beyond this, searching the table for each header costs more than an index.
	typed := r.Typed.Get
	if len(r.Typed) > manyHeaders {
		typed = r.Typed.Index()
	}
	for _, h := range r.Headers.Distinct() {
		classicAddress := d.form == formClassic && (h.Name == "exchange" || h.Name == "routing_key")
		if h.Name == "destination" || classicAddress {
			continue
		}
		if err := mapHeader(m, h, typed(h.Name)); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// mapHeader stores a STOMP header in m, as a property or as an AMQP header. typed is the header's value if
// that is not text, and otherwise nil.
func mapHeader(m *broker.Message, h frames.Header, typed broker.Value) error {
	if property := textProperty(&m.Properties, h.Name); property != nil {
		*property = h.Value
		return nil
	}
	switch h.Name {
	case "message-id":
		return refuse("Invalid header",
			"'message-id' is not allowed on 'SEND': the broker sets it. Yours goes in amqp-message-id")
	case "persistent":
		if persistent, _ := ParseFlag(h.Value); persistent {
			m.DeliveryMode = broker.Persistent
		}
	case "priority":
		n, err := strconv.ParseUint(h.Value, 10, 8)
		if err != nil {
			return refuse("Processing error", "priority must be a whole number from 0 to 255, not '%s'", h.Value)
		}
		m.Priority = uint8(n)
		m.HasPriority = true
	case "timestamp":
		n, err := strconv.ParseUint(h.Value, 10, 63)
		if err != nil {
			return badNumber(h.Name, h.Value)
		}
		m.Timestamp = int64(n)
	default:
		if h.Name == "content-length" && !isLength(h.Value, len(m.Body)) {
			return refuse("Invalid header", "content-length is '%s' but the body has %d bytes", h.Value, len(m.Body))
		}
		if typed == nil {
			typed = broker.String(h.Value)
		}
		m.Headers = append(m.Headers, broker.Field{Name: h.Name, Value: typed})
	}
	return nil
}

// isLength reports whether text is the decimal number n, ignoring leading spaces and zeros.
func isLength(text string, n int) bool {
	return strings.TrimLeft(text, " 0") == strings.TrimLeft(strconv.Itoa(n), "0")
}

// HeaderSize estimates how many bytes of memory the headers take.
func HeaderSize(headers frames.Headers) (bytes int) {
	const overhead = 48
	for _, h := range headers {
		bytes += len(h.Name) + len(h.Value) + overhead
	}
	return bytes
}
