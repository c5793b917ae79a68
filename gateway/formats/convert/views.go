package convert

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// A delivery does not tell in which protocol its message was published. This file finds that out, as far as it matters.

// Whole is given a message as RabbitMQ delivers it over each protocol. It returns the one that, if it is published again,
// looks the same to readers of both. Where either would do, that is the one of 0-9-1.
func Whole(over10, over091 *broker.Message) *broker.Message {
	if Proves10(over10) || difference(over10, over091) == "" && !isAsConverted(over10) {
		return over10
	}
	return over091
}

// isAsConverted reports whether a reader of 1.0 would get the same bytes without the Original, but for the order of a map.
func isAsConverted(m *broker.Message) bool {
	if m.Headers.Get(deathHeader) != nil || Loses(m) {
		return false
	}
	s, _ := amqp10.ParseSections(m.Original.Bare)
	if s.BodyKind == amqp10.DescribesData {
		s.Body = amqp10.AppendData(nil, m.Body)
	}
	return bytes.Equal(s.Append(nil), m.Original.Bare)
}

// Proves10 reports whether a delivery over 1.0 has something that no conversion gives, and so was published over 1.0.
func Proves10(m *broker.Message) bool {
	s, err := amqp10.ParseSections(m.Original.Bare)
	if err != nil {
		return true
	}
	// With these, a publisher of 0-9-1 can write any section.
	isGiven := slices.ContainsFunc(m.Headers, func(f broker.Field) bool { return strings.HasPrefix(f.Name, "x-amqp-1.0-") })
	if isGiven || m.Type == EncodedType && decodeAnnotations(m.Original.Annotations).Get(basicType) != nil {
		return false
	}
	if s.BodyKind != amqp10.DescribesData || len(s.Footer) > 0 || !m.Original.HoldsBody {
		return true
	}
	for _, p := range s.Application {
		switch p.Value.(type) {
		case amqp10.Symbol, amqp10.Ulong, amqp10.UUID, amqp10.Char, amqp10.List, amqp10.Array, amqp10.Map:
			return true
		}
	}
	p := s.Properties
	if p == nil {
		return false
	}
	for _, id := range [...]amqp10.Value{p.MessageID, p.CorrelationID} {
		switch id.(type) {
		case amqp10.Ulong, amqp10.Binary:
			return true
		}
	}
	return p.To+p.Subject+p.ReplyToGroupID != "" || p.AbsoluteExpiryTime.Present || p.GroupSequence.Present || p.CreationTime.Value%1000 != 0
}

// Loses reports whether a reader of 1.0 would miss a value or a type, if a message were published without its Original.
// Deaths do not count, since the header x-death tells of them.
func Loses(m *broker.Message) bool {
	if m.Original == nil {
		return false
	}
	kept, err := amqp10.ParseSections(m.Original.Bare)
	if err != nil {
		return true
	}
	if kept.BodyKind == amqp10.DescribesData && (len(kept.Footer) > 0 || !m.Original.HoldsBody) {
		return true
	}
	encode := func(p *amqp10.Properties) []byte {
		if p == nil {
			p = &amqp10.Properties{}
		}
		return (&amqp10.Sections{Properties: p}).Append(nil)
	}
	return !bytes.Equal(encode(kept.Properties), encode(propertiesOf(m))) ||
		!hasAll(applicationOf(m), kept.Application) ||
		!hasAll(annotationsOf(m), decodeAnnotations(m.Original.Annotations), Exchange, RoutingKey, Deaths)
}

// hasAll reports whether a map has the entries of another, but for some names.
func hasAll(m, wanted amqp10.Map, except ...string) bool {
	entries := make(map[string]bool, len(m))
	for _, p := range m {
		entries[string(amqp10.Append(amqp10.Append(nil, p.Key), p.Value))] = true
	}
	for _, p := range wanted {
		name, _ := amqp10.Name(p.Key)
		if !slices.Contains(except, name) && !entries[string(amqp10.Append(amqp10.Append(nil, p.Key), p.Value))] {
			return false
		}
	}
	return true
}

// difference names the first field in which two views differ, or returns "". It disregards the address, the order of headers,
// and a priority of zero, which the client of 0-9-1 cannot tell from none.
func difference(a, b *broker.Message) string {
	for _, field := range [...]struct {
		name   string
		isSame bool
	}{
		{"the body", bytes.Equal(a.Body, b.Body)},
		{"content-type", a.ContentType == b.ContentType},
		{"content-encoding", a.ContentEncoding == b.ContentEncoding},
		{"correlation-id", a.CorrelationID == b.CorrelationID},
		{"reply-to", a.ReplyTo == b.ReplyTo},
		{"expiration", a.Expiration == b.Expiration},
		{"message-id", a.MessageID == b.MessageID},
		{"type", a.Type == b.Type},
		{"user-id", a.UserID == b.UserID},
		{"app-id", a.AppID == b.AppID},
		{"timestamp", a.Timestamp == b.Timestamp},
		{"the delivery mode", a.DeliveryMode == b.DeliveryMode},
		{"priority", a.Priority == b.Priority},
	} {
		if !field.isSame {
			return field.name
		}
	}
	if name, differs := differentField(a.Headers, b.Headers); differs {
		return "the header " + name
	}
	return ""
}

func differentField(a, b broker.Table) (name string, differs bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) == 0 {
		return "", false
	}
	inB := b.Index()
	for _, f := range a {
		if !sameValue(f.Value, inB(f.Name)) {
			return f.Name, true
		}
	}
	return "", false
}

func sameValue(a, b broker.Value) bool {
	if a == nil || b == nil || a.Type() != b.Type() {
		return false
	}
	switch x := a.(type) {
	case broker.Table:
		y, _ := b.(broker.Table)
		_, differs := differentField(x, y)
		return !differs
	case broker.Array:
		y, _ := b.(broker.Array)
		return slices.EqualFunc(x, y, sameValue)
	case broker.Float, broker.Float32, broker.Bytes:
		return broker.Text(a) == broker.Text(b) // NaN is not equal to itself.
	}
	return reflect.DeepEqual(a, b)
}
