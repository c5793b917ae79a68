package filter

import (
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// property is one field of the properties section.
type property struct {
	name string
	// types are those that a property filter may give for it.
	types []string
}

var idTypes = []string{"ulong", "uuid", "binary", "string"}

// properties are in the order of the section.
var properties = []property{
	{"message-id", idTypes},
	{"user-id", []string{"binary"}},
	{"to", []string{"string"}},
	{"subject", []string{"string"}},
	{"reply-to", []string{"string"}},
	{"correlation-id", idTypes},
	{"content-type", []string{"symbol"}},
	{"content-encoding", []string{"symbol"}},
	{"absolute-expiry-time", []string{"timestamp"}},
	{"creation-time", []string{"timestamp"}},
	{"group-id", []string{"string"}},
	{"group-sequence", []string{"uint"}},
	{"reply-to-group-id", []string{"string"}},
}

// propertyIndex returns -1 for an unknown name.
func propertyIndex(name string) int {
	return slices.IndexFunc(properties, func(p property) bool { return p.name == name })
}

// defaultPriority is the standard's.
const defaultPriority = 4

// message is what filters see of one.
type message struct {
	priority int64
	// properties is a plain list, since amqp10.Properties does not tell an empty text from none, and a filter does.
	properties  amqp10.List
	application amqp10.Map
	now         time.Time
}

func readMessage(m *broker.Message, now time.Time) *message {
	seen := &message{priority: defaultPriority, now: now}
	if m.HasPriority {
		seen.priority = int64(m.Priority)
	}
	rest := bareOf(m)
	for len(rest) > 0 {
		// The descriptor is read first, so that the body is never decoded.
		descriptor, content, _ := amqp10.Decode(rest[1:])
		kind := amqp10.DescriptorOf(descriptor)
		if kind != amqp10.DescribesProperties && kind != amqp10.DescribesApplicationProperties {
			break
		}
		section, after, err := amqp10.Decode(content)
		if err != nil {
			break
		}
		if kind == amqp10.DescribesProperties {
			seen.properties, _ = section.(amqp10.List)
		} else {
			seen.application, _ = section.(amqp10.Map)
		}
		rest = after
	}
	return seen
}

// bareOf returns the bare message, perhaps without its body.
func bareOf(m *broker.Message) []byte {
	if m.Original != nil {
		return m.Original.Bare
	}
	return convert.To10(&broker.Message{Properties: m.Properties}).Bare
}

func (m *message) property(index int) value {
	if index >= len(m.properties) {
		return nil
	}
	return valueOf(m.properties[index])
}

// applicationProperty takes one that has no simple value for absent. One that is null is present.
func (m *message) applicationProperty(name string) (v value, isPresent bool) {
	for _, p := range m.application {
		if key, isString := p.Key.(amqp10.String); !isString || string(key) != name {
			continue
		}
		if v = valueOf(p.Value); v != nil || p.Value == nil {
			return v, true
		}
	}
	return nil, false
}
