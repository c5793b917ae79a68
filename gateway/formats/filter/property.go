package filter

import (
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// maxEntries is RabbitMQ's limit on one property filter.
const maxEntries = 16

// partSize is about the memory that one part of a filter takes beyond its text.
const partSize = 128

// wanted is one entry of a property filter.
type wanted struct {
	isMet func(*message) bool
	size  int
}

// propertyFilter passes a message that meets all its entries.
type propertyFilter struct{ properties, application []wanted }

func (f propertyFilter) Passes(m *broker.Message, now time.Time) bool {
	seen := readMessage(m, now)
	isUnmet := func(w wanted) bool { return !w.isMet(seen) }
	return !slices.ContainsFunc(f.properties, isUnmet) && !slices.ContainsFunc(f.application, isUnmet)
}

func (f propertyFilter) Size() (size int) {
	for _, w := range slices.Concat(f.properties, f.application) {
		size += w.size
	}
	return size
}

// parseEntries returns nil if there are none or too many, or if parse returns nil for one.
func parseEntries(entries amqp10.Map, parse func(amqp10.Pair) func(*message) bool) (all []wanted) {
	if len(entries) > maxEntries {
		return nil
	}
	for _, entry := range entries {
		isMet := parse(entry)
		if isMet == nil {
			return nil
		}
		all = append(all, wanted{isMet, partSize + len(amqp10.Append(nil, amqp10.Map{entry}))})
	}
	return all
}

func wantedProperty(entry amqp10.Pair) func(*message) bool {
	name, _ := entry.Key.(amqp10.Symbol)
	index := propertyIndex(string(name))
	matches := matcherOf(entry.Value)
	if index < 0 || matches == nil || !slices.Contains(properties[index].types, amqp10.TypeOf(entry.Value)) {
		return nil
	}
	return func(m *message) bool { return matches(m.property(index)) }
}

func wantedApplicationProperty(entry amqp10.Pair) func(*message) bool {
	name, isString := entry.Key.(amqp10.String)
	matches := matcherOf(entry.Value)
	if !isString || matches == nil {
		return nil
	}
	return func(m *message) bool {
		v, isPresent := m.applicationProperty(string(name))
		return isPresent && matches(v)
	}
}

// matcherOf returns nil for a string that starts with & but with none of &p: (a prefix), &s: (a suffix) and && (a plain &).
func matcherOf(reference amqp10.Value) func(value) bool {
	want := valueOf(reference)
	s, _ := reference.(amqp10.String)
	switch text := string(s); {
	case reference == nil:
		return func(value) bool { return true }
	case strings.HasPrefix(text, "&p:"):
		return textMatcher(strings.HasPrefix, text[3:])
	case strings.HasPrefix(text, "&s:"):
		return textMatcher(strings.HasSuffix, text[3:])
	case strings.HasPrefix(text, "&&"):
		want = text[1:]
	case strings.HasPrefix(text, "&"):
		return nil
	}
	return func(v value) bool { return equal(want, v) }
}

func textMatcher(has func(text, part string) bool, part string) func(value) bool {
	return func(v value) bool {
		text, isText := v.(string)
		return isText && has(text, part)
	}
}
