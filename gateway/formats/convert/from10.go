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
	// Of headers with one name the first stays, so the order of these steps matters.
	readAnnotations(view, m.Annotations)
	readHeader(view, m.Header)
	if sections.Properties != nil {
		readProperties(view, sections.Properties)
	}
	for _, p := range sections.Application {
		if name, isString := p.Key.(amqp10.String); isString {
			addHeader(view, string(name), p.Value)
		}
	}
	view.Headers = withoutRepeats(view.Headers)
	readBody(view, &sections)
	if sections.BodyKind != amqp10.DescribesData {
		view.Type = EncodedType
	}
	return view, nil
}

// Restore gives a message whose other fields were stored its Original, and the Body that is in that. It does not copy the bytes.
func Restore(m *broker.Message, annotations, bare []byte) error {
	sections, err := amqp10.ParseSections(bare)
	if err != nil {
		return err
	}
	m.Original = &broker.Original{Bare: bare}
	if len(annotations) > 0 {
		m.Original.Annotations = annotations
	}
	readBody(m, &sections)
	return nil
}

func readBody(view *broker.Message, sections *amqp10.Sections) {
	o := view.Original
	if sections.BodyKind != amqp10.DescribesData {
		view.Body = o.Bare[len(o.Bare)-len(sections.Body)-len(sections.Footer):]
		o.HoldsBody = true
		return
	}
	view.Body = sections.Data()
	o.HoldsBody = len(view.Body) == 0 || &view.Body[len(view.Body)-1] == &sections.Body[len(sections.Body)-1]
}

// ErrNoBody is the refusal of a message that has no body section.
var ErrNoBody = &amqp10.Error{Condition: amqp10.DecodeError, Description: "the message has no body"}

func readHeader(view *broker.Message, h amqp10.Header) {
	if h.Durable {
		view.DeliveryMode = broker.Persistent
	}
	if h.Priority.Present {
		view.Priority, view.HasPriority = h.Priority.Value, true
	}
	if h.TTL.Present {
		view.Expiration = strconv.FormatUint(uint64(h.TTL.Value), 10)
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
		case basicMode:
			mode, _ := p.Value.(amqp10.Ubyte)
			view.DeliveryMode = uint8(mode)
		case basicPriority:
			if n, isInteger := amqp10.Integer(p.Value); isInteger {
				view.Priority, view.HasPriority = uint8(n), true
			}
		case basicExpiration:
			view.Expiration = ifShort(text)
		case CC:
			addHeader(view, ccHeader, p.Value)
		case Deaths:
			if deaths := deathsAsTables(p.Value); deaths != nil {
				view.Headers = append(view.Headers, broker.Field{Name: deathHeader, Value: deaths})
			}
		case receivedTime:
			if at, isTime := p.Value.(amqp10.Timestamp); isTime {
				addHeader(view, "timestamp_in_ms", amqp10.Long(at))
			} else {
				addHeader(view, receivedTime, p.Value)
			}
		default:
			if isPlainAnnotation(string(name)) {
				addHeader(view, string(name), p.Value)
			}
		}
	}
}

// isPlainAnnotation reports whether an annotation becomes the header of the same name.
func isPlainAnnotation(name string) bool {
	switch name {
	case Exchange, RoutingKey, CC, Deaths, deathHeader:
		return false
	}
	return strings.HasPrefix(name, "x-") && !strings.HasPrefix(name, "x-basic-")
}

func readProperties(view *broker.Message, p *amqp10.Properties) {
	view.MessageID = readID(view, p.MessageID, "x-message-id")
	view.CorrelationID = readID(view, p.CorrelationID, "x-correlation-id")
	if isText(string(p.UserID)) {
		view.UserID = ifShort(string(p.UserID))
	}
	view.Original.HidesUser = len(view.UserID) != len(p.UserID)
	view.ReplyTo = ifShort(p.ReplyTo)
	if queue, isQueue := strings.CutPrefix(view.ReplyTo, queuesPrefix); isQueue {
		view.ReplyTo = unescape(queue)
	}
	view.ContentType = ifShort(string(p.ContentType))
	view.ContentEncoding = ifShort(string(p.ContentEncoding))
	view.Timestamp = p.CreationTime.Value / 1000
	view.AppID = ifShort(p.GroupID)
}

// unescape decodes a segment of a path. It returns "" for what is none, which RabbitMQ too leaves out.
func unescape(segment string) string {
	if strings.ContainsFunc(segment, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"#/<>?[\\]^`{|}", r) }) {
		return ""
	}
	name, _ := url.PathUnescape(segment)
	return name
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
