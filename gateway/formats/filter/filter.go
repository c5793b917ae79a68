// Package filter reads the filters that a receiver of AMQP 1.0 puts on a stream, and applies them to messages, as RabbitMQ does.
// It may change in any release.
package filter

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// The descriptors of filters.
const (
	DescribesOffset          amqp10.Symbol = "rabbitmq:stream-offset-spec"
	DescribesValues          amqp10.Symbol = "rabbitmq:stream-filter"
	DescribesMatchUnfiltered amqp10.Symbol = "rabbitmq:stream-match-unfiltered"
	DescribesProperties      amqp10.Symbol = "amqp:properties-filter"
	DescribesApplication     amqp10.Symbol = "amqp:application-properties-filter"
	DescribesSQL             amqp10.Symbol = "amqp:sql-filter"
)

// SQLName is the name that an SQL filter must have. The others may have any.
const SQLName amqp10.Symbol = "sql-filter"

// The numbers that the standard's filters have besides their descriptors.
const (
	sqlCode         amqp10.Ulong = 0x120
	propertiesCode  amqp10.Ulong = 0x173
	applicationCode amqp10.Ulong = 0x174
)

// Set is what a broker makes of a source's filters.
type Set struct {
	// Accepted holds those that are in force, for the broker's attach.
	Accepted amqp10.Map
	// Arguments and Filter are for the broker.Consumption. Filter is nil if there is no SQL or property filter.
	Arguments broker.Table
	Filter    broker.Filter
}

// Parse reads a source's filters, and leaves out those that are bad or unknown.
// SQL does not mix with property filters, and a section has one filter at most. Of those that conflict, the last is kept.
func Parse(desired amqp10.Map) (s Set) {
	if desired != nil {
		s.Accepted = amqp10.Map{}
	}
	for _, p := range slices.Backward(desired) {
		name, isSymbol := p.Key.(amqp10.Symbol)
		f, isDescribed := p.Value.(amqp10.Described)
		if !isDescribed && strings.HasPrefix(string(name), "rabbitmq:stream-") {
			f = amqp10.Described{Descriptor: name, Value: p.Value} // Older clients leave the descriptor out.
		}
		if isSymbol && s.add(name, f) {
			s.Accepted = append(s.Accepted, amqp10.Pair{Key: name, Value: f})
		}
	}
	slices.Reverse(s.Accepted)
	slices.Reverse(s.Arguments)
	return s
}

// add reports whether the filter is accepted.
func (s *Set) add(name amqp10.Symbol, f amqp10.Described) bool {
	if argument := argumentOf(f); argument.Value != nil {
		s.Arguments = append(s.Arguments, argument)
		return true
	}
	if name == SQLName {
		return s.addSQL(f)
	}
	return s.addProperties(f)
}

func (s *Set) addSQL(f amqp10.Described) bool {
	text, isString := f.Value.(amqp10.String)
	if s.Filter != nil || !isString || !isKind(f, DescribesSQL, sqlCode) {
		return false
	}
	expression, err := ParseSQL(string(text))
	if err != nil {
		return false
	}
	s.Filter = expression
	return true
}

func (s *Set) addProperties(f amqp10.Described) bool {
	all, mixes := s.Filter.(propertyFilter)
	if s.Filter != nil && !mixes {
		return false
	}
	entries, _ := f.Value.(amqp10.Map)
	var added []wanted
	switch {
	case all.properties == nil && isKind(f, DescribesProperties, propertiesCode):
		added = parseEntries(entries, wantedProperty)
		all.properties = added
	case all.application == nil && isKind(f, DescribesApplication, applicationCode):
		added = parseEntries(entries, wantedApplicationProperty)
		all.application = added
	}
	if added == nil {
		return false
	}
	s.Filter = all
	return true
}

func isKind(f amqp10.Described, descriptor amqp10.Symbol, code amqp10.Ulong) bool {
	return f.Descriptor == amqp10.Value(descriptor) || f.Descriptor == amqp10.Value(code)
}

// argumentOf returns one of RabbitMQ's own filters as a consumer's argument. For any other filter, the value is nil.
func argumentOf(f amqp10.Described) broker.Field {
	switch descriptor, _ := f.Descriptor.(amqp10.Symbol); descriptor {
	case DescribesOffset:
		return broker.Field{Name: "x-stream-offset", Value: offsetOf(f.Value)}
	case DescribesValues:
		return broker.Field{Name: "x-stream-filter", Value: filterValuesOf(f.Value)}
	case DescribesMatchUnfiltered:
		if matches, isBool := f.Value.(amqp10.Bool); isBool {
			return broker.Field{Name: "x-stream-match-unfiltered", Value: broker.Bool(matches)}
		}
	}
	return broker.Field{}
}

func offsetOf(v amqp10.Value) broker.Value {
	if at, isTime := v.(amqp10.Timestamp); isTime {
		return broker.Timestamp(at / 1000)
	}
	if word, isText := amqp10.Name(v); isText {
		return broker.String(word)
	}
	if n, isUlong := v.(amqp10.Ulong); isUlong {
		return broker.Int(min(n, 1<<63-1)) // No stream reaches either.
	}
	if n, isInteger := amqp10.Integer(v); isInteger && n >= 0 {
		return broker.Int(n)
	}
	return nil
}

func filterValuesOf(v amqp10.Value) broker.Value {
	switch v := v.(type) {
	case amqp10.String:
		return broker.String(v)
	case amqp10.List:
		values := broker.Array{}
		for _, item := range v {
			if text, isString := item.(amqp10.String); isString {
				values = append(values, broker.String(text))
			}
		}
		return values
	}
	return nil
}
