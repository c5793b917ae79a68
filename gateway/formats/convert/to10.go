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
		return amqp10.Message{Header: headerOf(m), Annotations: decodeAnnotations(m.Original.Annotations), Bare: m.Original.Bare}
	}
	return amqp10.Message{Header: headerOf(m), Annotations: annotationsOf(m), Bare: bareOf(m)}
}

// Delivered returns a delivery as a consumer of 1.0 gets it, with what the broker adds.
func Delivered(d broker.Delivery) amqp10.Message {
	m := To10(d.Message)
	m.Header.FirstAcquirer = !d.Redelivered && d.Failures() == 0 && !d.Past.HasDied()
	m.Header.DeliveryCount = d.Failures()
	if d.Past != nil && d.Original == nil {
		addPast(&m, d)
	}
	m.Annotations = merge(m.Annotations,
		amqp10.Pair{Key: amqp10.Symbol(Exchange), Value: amqp10.String(d.Exchange)},
		amqp10.Pair{Key: amqp10.Symbol(RoutingKey), Value: amqp10.String(d.RoutingKey)})
	return m
}

func annotationsOf(m *broker.Message) (annotations amqp10.Map) {
	given, isGiven := givenSection(m, annotationsHeader)
	if isGiven {
		annotations = decodeAnnotations(given)
	} else if m.Type != "" {
		annotations = amqp10.Map{annotation(basicType, amqp10.String(m.Type))}
	}
	for _, f := range m.Headers {
		_, isArray := f.Value.(broker.Array)
		switch {
		case isGiven:
			if isAddedByBroker(f.Name) {
				annotations = merge(annotations, annotation(f.Name, ValueTo10(f.Value)))
			}
		case strings.HasPrefix(f.Name, "x-"):
			annotations = append(annotations, annotation(f.Name, ValueTo10(f.Value)))
		case f.Name == ccHeader && isArray:
			annotations = append(annotations, annotation(CC, ValueTo10(f.Value)))
		}
	}
	return annotations
}

func isAddedByBroker(header string) bool {
	return header == "x-delivery-count" || header == "x-acquired-count" || header == "x-stream-offset" ||
		strings.HasPrefix(header, "x-first-death-") || strings.HasPrefix(header, "x-last-death-")
}

func bareOf(m *broker.Message) []byte {
	bare := make([]byte, 0, len(m.Body)+64)
	if given, isGiven := givenSection(m, propertiesHeader); isGiven {
		bare = append(bare, given...)
	} else {
		bare = (&amqp10.Sections{Properties: propertiesOf(m)}).Append(bare)
	}
	if given, isGiven := givenSection(m, applicationHeader); isGiven {
		bare = append(bare, given...)
	} else {
		bare = (&amqp10.Sections{Application: applicationOf(m)}).Append(bare)
	}
	hasFooter := false
	if encoded, isEncoded := encodedBody(m); isEncoded {
		bare = append(bare, m.Body...)
		hasFooter = len(encoded.Footer) > 0
	} else {
		bare = amqp10.AppendData(bare, m.Body)
	}
	if given, isGiven := givenSection(m, footerHeader); isGiven && !hasFooter {
		bare = append(bare, given...)
	}
	return bare
}

func applicationOf(m *broker.Message) (application amqp10.Map) {
	for _, f := range m.Headers {
		if !strings.HasPrefix(f.Name, "x-") && !isNested(f.Value) {
			application = append(application, amqp10.Pair{Key: amqp10.String(f.Name), Value: ValueTo10(f.Value)})
		}
	}
	return application
}

func isNested(v broker.Value) bool {
	switch v.(type) {
	case broker.Array, broker.Table:
		return true
	}
	return false
}

// givenSection returns the bytes of a header that stands for a section, and whether they are exactly that section.
func givenSection(m *broker.Message, header string) (encoded []byte, isValid bool) {
	switch v := m.Headers.Get(header).(type) {
	case broker.String:
		encoded = []byte(v)
	case broker.Bytes:
		encoded = v
	default:
		return nil, false
	}
	values, err := amqp10.SectionValues(encoded)
	if err != nil || len(values) != 1 {
		return encoded, false
	}
	_, isMap := values[0].(amqp10.Map)
	if header == annotationsHeader {
		head, err := amqp10.ParseMessage(encoded)
		return encoded, err == nil && isMap && head.Bare == nil && head.Annotations != nil
	}
	s, err := amqp10.ParseSections(encoded)
	switch header {
	case propertiesHeader:
		isValid = s.Properties != nil
	case applicationHeader:
		isValid = isMap && s.BodyKind == 0 && s.Footer == nil
	case footerHeader:
		isValid = isMap && s.Footer != nil
	}
	return encoded, isValid && err == nil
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

// encodedBody returns the sections of a body that is in the encoding of 1.0, as its type says, and perhaps ends in a footer.
func encodedBody(m *broker.Message) (s amqp10.Sections, isEncoded bool) {
	if m.Type != EncodedType {
		return s, false
	}
	s, err := amqp10.ParseSections(m.Body)
	return s, err == nil && s.BodyKind != 0 && len(s.Body)+len(s.Footer) == len(m.Body)
}
