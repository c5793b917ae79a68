package convert

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// FurtherKeys returns the routing keys that the header CC or the annotation x-cc adds, or nil.
// An application property that is called CC adds none.
func FurtherKeys(m *broker.Message) broker.Value {
	keys := m.Headers.Get(ccHeader)
	if keys != nil && m.Original != nil && decodeAnnotations(m.Original.Annotations).Get(CC) == nil {
		return nil
	}
	return keys
}

// RoutingHeaders returns what a headers exchange compares with its bindings. Of a message of 1.0 those are the application properties
// and annotations that hold a number or a text, and the properties that hold a boolean or null. A time is a number of milliseconds.
func RoutingHeaders(m *broker.Message) (headers broker.Table) {
	if m.Original == nil {
		return m.Headers
	}
	sections, _ := amqp10.ParseSections(m.Original.Bare) // From10 has checked them.
	for i, p := range append(sections.Application, decodeAnnotations(m.Original.Annotations)...) {
		name, isText := amqp10.Name(p.Key)
		value, isCompared := simplified(p.Value)
		switch value.(type) {
		case amqp10.Float, amqp10.Double:
			isCompared = true
		case amqp10.Bool, nil:
			isCompared = i < len(sections.Application)
		}
		if isText && isCompared {
			headers = append(headers, broker.Field{Name: name, Value: ValueFrom10(value)})
		}
	}
	return headers
}
