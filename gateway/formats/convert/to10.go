package convert

import (
	"math"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// To10 returns a message as a publisher of 1.0 would send it: its Original if it has one, and otherwise its conversion.
func To10(m *broker.Message) amqp10.Message {
	if m.Original != nil {
		kept, _ := amqp10.ParseMessage(m.Original.Annotations) // From10 has encoded them.
		return amqp10.Message{Header: headerOf(m), Annotations: kept.Annotations, Bare: m.Original.Bare}
	}
	converted := amqp10.Message{Header: headerOf(m)}
	sections := amqp10.Sections{Properties: propertiesOf(m)}
	if m.Type != "" {
		converted.Annotations = amqp10.Map{{Key: amqp10.Symbol(basicType), Value: amqp10.String(m.Type)}}
	}
	for _, f := range m.Headers {
		_, isArray := f.Value.(broker.Array)
		_, isTable := f.Value.(broker.Table)
		switch {
		case strings.HasPrefix(f.Name, "x-"):
			converted.Annotations = append(converted.Annotations, amqp10.Pair{Key: amqp10.Symbol(f.Name), Value: ValueTo10(f.Value)})
		case f.Name == "CC" && isArray:
			converted.Annotations = append(converted.Annotations, amqp10.Pair{Key: amqp10.Symbol(CC), Value: ValueTo10(f.Value)})
		case !isArray && !isTable:
			sections.Application = append(sections.Application, amqp10.Pair{Key: amqp10.String(f.Name), Value: ValueTo10(f.Value)})
		}
	}
	converted.Bare = sections.Append(make([]byte, 0, len(m.Body)+64))
	if m.Type == EncodedType && isEncodedBody(m.Body) {
		converted.Bare = append(converted.Bare, m.Body...)
	} else {
		converted.Bare = amqp10.AppendData(converted.Bare, m.Body)
	}
	return converted
}

// Delivered returns a delivery as a consumer of 1.0 gets it, with what the broker adds.
func Delivered(d broker.Delivery) amqp10.Message {
	m := To10(d.Message)
	m.Header.FirstAcquirer = !d.Redelivered
	m.Annotations = m.Annotations.With(Exchange, amqp10.String(d.Exchange)).With(RoutingKey, amqp10.String(d.RoutingKey))
	return m
}

func headerOf(m *broker.Message) amqp10.Header {
	h := amqp10.Header{Durable: m.DeliveryMode == broker.Persistent}
	if m.HasPriority {
		h.Priority = amqp10.Some(m.Priority)
	}
	if m.Expiration != "" {
		if ttl, err := strconv.ParseUint(m.Expiration, 10, 64); err == nil {
			h.TTL = amqp10.Some(uint32(min(ttl, math.MaxUint32)))
		}
	}
	return h
}

// propertiesOf returns nil if there are none.
func propertiesOf(m *broker.Message) *amqp10.Properties {
	if m.MessageID+m.UserID+m.ReplyTo+m.CorrelationID+m.ContentType+m.ContentEncoding+m.AppID == "" && m.Timestamp == 0 {
		return nil
	}
	p := &amqp10.Properties{
		MessageID:       idOf(m.MessageID),
		CorrelationID:   idOf(m.CorrelationID),
		ContentType:     amqp10.Symbol(m.ContentType),
		ContentEncoding: amqp10.Symbol(m.ContentEncoding),
		GroupID:         m.AppID,
	}
	if m.UserID != "" {
		p.UserID = []byte(m.UserID)
	}
	if m.ReplyTo != "" {
		p.ReplyTo = amqp10.QueueAddress(m.ReplyTo)
	}
	if m.Timestamp != 0 {
		p.CreationTime = amqp10.Some(m.Timestamp * 1000)
	}
	return p
}

func idOf(text string) amqp10.Value {
	if text == "" {
		return nil
	}
	if strings.HasPrefix(text, uuidPrefix) {
		if id, err := uuid.Parse(text); err == nil {
			return amqp10.UUID(id)
		}
	}
	return amqp10.String(text)
}

// isEncodedBody reports whether bytes are a body's sections, and perhaps a footer.
func isEncodedBody(body []byte) bool {
	s, err := amqp10.ParseSections(body)
	return err == nil && s.BodyKind != 0 && len(s.Body)+len(s.Footer) == len(body)
}
