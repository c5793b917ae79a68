package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// Crashes says why RabbitMQ would close the connection of a consumer in the other protocol, at every delivery of a message,
// or returns "". The other protocols are 0-9-1 and STOMP if the message has an Original, and otherwise 1.0.
// The reason is a phrase, such as `the application property "id" holds a uuid`.
func Crashes(m *broker.Message) string {
	if m.Original != nil {
		return crashesFrom10(m.Original)
	}
	return crashesTo10(m)
}

// MayCrash is false if Crashes is sure to find nothing in a message of 0-9-1 or STOMP that has these encoded properties or headers.
// It is for those who see many messages pass, and decodes nothing. Only a head that isTyped, as in 0-9-1, can hold a decimal.
func MayCrash(head []byte, isTyped bool) bool {
	const decimalCode = 'D'
	// STOMP may escape the prefix's colons. The headers that hold sections have the encoded type in their names.
	return isTyped && bytes.IndexByte(head, decimalCode) >= 0 || bytes.Contains(head, []byte("uuid")) || bytes.Contains(head, []byte(EncodedType))
}

// CrashesOwn is Crashes for a consumer of 1.0, of a message that was published over 1.0. It is that consumer's session which ends.
func CrashesOwn(m *broker.Message) string {
	if m.Original == nil {
		return ""
	}
	for _, p := range decodeAnnotations(m.Original.Annotations) {
		if name, _ := amqp10.Name(p.Key); p.Value == nil && name != Exchange && name != RoutingKey {
			return fmt.Sprintf("the annotation %q holds null", name)
		}
	}
	return ""
}

func crashesFrom10(o *broker.Original) string {
	for _, p := range decodeAnnotations(o.Annotations) {
		name, _ := amqp10.Name(p.Key)
		if name == Deaths && !areDeathsReadable(p.Value) {
			return "the annotation x-opt-deaths has other keys, types or order than RabbitMQ writes"
		}
		isHeader := name == CC || isPlainAnnotation(name) && len(name) <= maxShort
		if what := unconvertible(p.Value, inTable); isHeader && what != "" {
			return fmt.Sprintf("the annotation %q holds %s", name, what)
		}
	}
	sections, _ := amqp10.ParseSections(o.Bare) // From10 has checked them.
	for _, p := range sections.Application {
		name, isString := p.Key.(amqp10.String)
		if what := unconvertible(p.Value, inTable); isString && len(name) <= maxShort && what != "" {
			return fmt.Sprintf("the application property %q holds %s", name, what)
		}
	}
	p := sections.Properties
	switch {
	case p == nil:
	case !isID(p.MessageID):
		return "the message-id has the type " + p.MessageID.Type()
	case !isID(p.CorrelationID):
		return "the correlation-id has the type " + p.CorrelationID.Type()
	case len(p.ContentType) > maxShort || len(p.ContentEncoding) > maxShort:
		return "the content-type or content-encoding is longer than 255 bytes"
	}
	return ""
}

func isID(v amqp10.Value) bool {
	switch v.(type) {
	case nil, amqp10.UUID, amqp10.Ulong, amqp10.Binary, amqp10.String:
		return true
	}
	return false
}

// place is where a value of 1.0 lies. RabbitMQ can convert less the deeper that is.
type place int

const (
	inTable place = iota
	inList
	// inNestedList is a list that is itself in a list, and inNestedTable a map that is.
	inNestedList
	inNestedTable
)

// unconvertible names the first part of a value that RabbitMQ cannot make a field of, or returns "".
func unconvertible(v amqp10.Value, at place) string {
	isElement := at == inList || at == inNestedList
	switch x := v.(type) {
	case amqp10.UUID, amqp10.Char:
		return "a " + v.Type()
	case amqp10.Described:
		return "a described value"
	case amqp10.Ulong:
		if isElement {
			return "a ulong in a list"
		}
	case amqp10.Decimal32, amqp10.Decimal64, amqp10.Decimal128:
		if at == inNestedList || at == inNestedTable {
			return "a decimal in a list or map within a list"
		}
	case amqp10.Array:
		if isElement {
			return "an array in a list"
		}
		return firstUnconvertible(x, inList)
	case amqp10.List:
		if isElement {
			return firstUnconvertible(x, inNestedList)
		}
		return firstUnconvertible(x, inList)
	case amqp10.Map:
		return unconvertibleEntry(x, isElement)
	}
	return ""
}

func firstUnconvertible(items []amqp10.Value, at place) string {
	for _, item := range items {
		if what := unconvertible(item, at); what != "" {
			return what
		}
	}
	return ""
}

func unconvertibleEntry(m amqp10.Map, isElement bool) string {
	at := inTable
	if isElement {
		at = inNestedTable
	}
	for _, p := range m {
		if at == inTable && (isDecimal(p.Key) || isDecimal(p.Value)) {
			continue // A decimal is left out with its partner.
		}
		name, isText := amqp10.Name(p.Key)
		if bytes, isBinary := p.Key.(amqp10.Binary); isBinary {
			name, isText = string(bytes), true
		}
		if !isText || len(name) > maxShort {
			return "a map with a key that is no short text"
		}
		if what := unconvertible(p.Value, at); what != "" {
			return what
		}
	}
	return ""
}

func isDecimal(v amqp10.Value) bool { return strings.HasPrefix(amqp10.TypeOf(v), "decimal") }

// areDeathsReadable is also true of what is no array of maps, which RabbitMQ ignores.
func areDeathsReadable(v amqp10.Value) bool {
	deaths, _ := v.(amqp10.Array)
	for _, item := range deaths {
		death, isMap := item.(amqp10.Map)
		if !isMap {
			return true
		}
		var shape []string
		for _, p := range death {
			name, _ := p.Key.(amqp10.Symbol)
			shape = append(shape, string(name)+":"+amqp10.TypeOf(p.Value))
		}
		const known = "queue:string reason:symbol count:ulong first-time:timestamp last-time:timestamp exchange:string routing-keys:array"
		keys, _ := death.Get("routing-keys").(amqp10.Array)
		if strings.TrimPrefix(strings.Join(shape, " "), "ttl:uint ") != known || len(keys) > 0 && amqp10.TypeOf(keys[0]) != "string" {
			return false
		}
	}
	return true
}

func crashesTo10(m *broker.Message) string {
	givesAnnotations, _ := givenSection(m, annotationsHeader)
	givesApplication, _ := givenSection(m, applicationHeader)
	for _, f := range m.Headers {
		isConverted := givesApplication == nil && !isNested(f.Value)
		if strings.HasPrefix(f.Name, "x-") || f.Name == ccHeader {
			isConverted = givesAnnotations == nil
		}
		if isConverted && hasDecimal(f.Value) {
			return fmt.Sprintf("the header %q holds a decimal", f.Name)
		}
	}
	for _, header := range [...]string{annotationsHeader, propertiesHeader, applicationHeader, footerHeader} {
		if encoded, isValid := givenSection(m, header); encoded != nil && !isValid {
			return "the header " + header + " is not that section of AMQP 1.0"
		}
	}
	if _, isEncoded := encodedBody(m); m.Type == EncodedType && !isEncoded && len(m.Body) > 0 {
		return "its type is amqp-1.0, but its body is not in that encoding"
	}
	if !utf8.ValidString(m.ReplyTo) {
		return "the reply-to is not UTF-8"
	}
	for _, id := range [...]string{m.MessageID, m.CorrelationID} {
		const uuidLength = 36
		if _, isUUID := idOf(id).(amqp10.UUID); !isUUID && strings.HasPrefix(id, uuidPrefix) && len(id) == len(uuidPrefix)+uuidLength {
			return "the id " + strconv.Quote(id) + " looks like a uuid, but is none"
		}
	}
	return ""
}

func hasDecimal(v broker.Value) bool {
	switch x := v.(type) {
	case broker.Decimal:
		return true
	case broker.Array:
		return slices.ContainsFunc(x, hasDecimal)
	case broker.Table:
		return slices.ContainsFunc(x, func(f broker.Field) bool { return hasDecimal(f.Value) })
	}
	return false
}
