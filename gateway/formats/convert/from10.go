package convert

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// From10 returns a message with its Original, and with what the other protocols see of it. It keeps m.Bare, and does not copy it.
// The exchange and the key are those that a delivery's annotations name. The error is an *amqp10.Error.
func From10(m amqp10.Message) (*broker.Message, error) {
	sections, err := amqp10.ParseSections(m.Bare)
	if err != nil {
		return nil, err
	}
	if sections.BodyKind == 0 {
		return nil, ErrNoBody
	}
	both := &struct {
		view     broker.Message
		original broker.Original
	}{}
	view := &both.view
	view.Original = &both.original
	view.Original.Bare = m.Bare
	if len(m.Annotations) > 0 {
		view.Original.Annotations = amqp10.AppendSection(nil, amqp10.DescribesMessageAnnotations, m.Annotations)
	}
	readHeader(view, m)
	readAnnotations(view, m.Annotations)
	for _, p := range sections.Application {
		if name, isString := p.Key.(amqp10.String); isString {
			addHeader(view, string(name), p.Value)
		}
	}
	if sections.Properties != nil {
		readProperties(view, sections.Properties)
	}
	if sections.BodyKind == amqp10.DescribesData {
		view.Body = sections.Data()
	} else {
		view.Body = m.Bare[len(m.Bare)-len(sections.Body)-len(sections.Footer):]
		view.Type = EncodedType
	}
	view.Headers = withoutRepeats(view.Headers)
	return view, nil
}

// ErrNoBody is the refusal of a message that has no body section.
var ErrNoBody = &amqp10.Error{Condition: amqp10.DecodeError, Description: "the message has no body"}

func readHeader(view *broker.Message, m amqp10.Message) {
	if m.Header.Durable {
		view.DeliveryMode = broker.Persistent
	}
	view.Priority = m.Header.Priority.Value
	view.HasPriority = m.Header.Priority.Present
	if m.Header.TTL.Present {
		view.Expiration = strconv.FormatUint(uint64(m.Header.TTL.Value), 10)
	}
}

func readAnnotations(view *broker.Message, annotations amqp10.Map) {
	for _, p := range annotations {
		name, _ := p.Key.(amqp10.Symbol)
		text, _ := amqp10.Name(p.Value)
		switch name {
		case Exchange:
			view.Exchange = text
		case RoutingKey:
			view.RoutingKey = text
		case basicType:
			view.Type = ifShort(text)
		case CC:
			addHeader(view, "CC", p.Value)
		case Deaths:
			if deaths := deathsAsTables(p.Value); deaths != nil {
				view.Headers = append(view.Headers, broker.Field{Name: "x-death", Value: deaths})
			}
		case receivedTime:
			if at, isTime := p.Value.(amqp10.Timestamp); isTime {
				addHeader(view, "timestamp_in_ms", amqp10.Long(at))
			}
		default:
			if strings.HasPrefix(string(name), "x-") && !strings.HasPrefix(string(name), "x-basic-") && name != "x-death" {
				addHeader(view, string(name), p.Value)
			}
		}
	}
}

func readProperties(view *broker.Message, p *amqp10.Properties) {
	view.MessageID = readID(view, p.MessageID, "x-message-id")
	view.CorrelationID = readID(view, p.CorrelationID, "x-correlation-id")
	if isText(string(p.UserID)) {
		view.UserID = ifShort(string(p.UserID))
	}
	view.ReplyTo = ifShort(p.ReplyTo)
	if queue, isQueue := strings.CutPrefix(view.ReplyTo, queuesPrefix); isQueue {
		view.ReplyTo, _ = url.QueryUnescape(queue) // RabbitMQ too leaves out one that cannot be decoded.
	}
	view.ContentType = ifShort(string(p.ContentType))
	view.ContentEncoding = ifShort(string(p.ContentEncoding))
	view.Timestamp = p.CreationTime.Value / 1000
	view.AppID = ifShort(p.GroupID)
}

// readID returns an id as a short string. One that cannot be that becomes a header.
func readID(view *broker.Message, id amqp10.Value, header string) string {
	switch id := id.(type) {
	case amqp10.UUID:
		return uuidPrefix + id.String()
	case amqp10.Ulong:
		return strconv.FormatUint(uint64(id), 10)
	case amqp10.Binary:
		view.Headers = append(view.Headers, broker.Field{Name: header, Value: broker.Bytes(id)})
		return ""
	}
	if text, isText := amqp10.Name(id); isText && len(text) <= maxShort {
		return text
	}
	if id != nil {
		addHeader(view, header, id)
	}
	return ""
}

func ifShort(text string) string {
	if len(text) > maxShort {
		return ""
	}
	return text
}

// addHeader leaves out what 0-9-1 cannot hold.
func addHeader(view *broker.Message, name string, v amqp10.Value) {
	if value := ValueFrom10(v); value != nil && len(name) <= maxShort {
		view.Headers = append(view.Headers, broker.Field{Name: name, Value: value})
	}
}

// withoutRepeats sorts headers by name, and keeps the first of each.
func withoutRepeats(headers broker.Table) broker.Table {
	slices.SortStableFunc(headers, func(a, b broker.Field) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(headers, func(a, b broker.Field) bool { return a.Name == b.Name })
}

// deathsAsTables turns x-opt-deaths into x-death, or returns nil if it is no array.
func deathsAsTables(v amqp10.Value) (tables broker.Array) {
	deaths, _ := v.(amqp10.Array)
	for _, item := range deaths {
		death, _ := item.(amqp10.Map)
		var table broker.Table
		if ttl, hasTTL := amqp10.Integer(death.Get("ttl")); hasTTL {
			table = append(table, broker.Field{Name: "original-expiration", Value: broker.String(strconv.FormatInt(ttl, 10))})
		}
		for _, name := range [...]string{"count", "reason", "queue", "first-time", "exchange", "routing-keys"} {
			if value := ValueFrom10(death.Get(name)); value != nil && death.Get(name) != nil {
				table = append(table, broker.Field{Name: strings.TrimPrefix(name, "first-"), Value: value})
			}
		}
		tables = append(tables, table)
	}
	return tables
}
