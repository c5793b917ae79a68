package engine

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// matcher indexes one exchange's bindings. It is all that differs between exchange types.
type matcher interface {
	add(b *binding)
	remove(b *binding)
	// match appends the bindings that match any of the keys, each once and in any order.
	// It is called only if there is a binding.
	match(s *subject, found []*binding) []*binding
}

// subject is a message that is being routed.
type subject struct {
	*broker.Message
	// keys are its routing key, and those of CC and BCC.
	keys []string
	// number counts the messages that were routed before it.
	number uint64
}

// routingType returns the type whose matching rules an exchange uses. For a delayed-message exchange
// that is its x-delayed-type.
func routingType(x broker.Exchange) broker.ExchangeType {
	if x.Type == delayedMessage {
		inner, _ := x.Arguments.Text("x-delayed-type")
		return broker.ExchangeType(inner)
	}
	return x.Type
}

// newMatcher returns nil for a type that the flavor lacks.
func (f *flavor) newMatcher(x broker.Exchange) matcher {
	if (picksOne(x.Type) || x.Type == delayedMessage) && !f.has(x.Type) {
		return nil
	}
	switch routingType(x) {
	case consistentHash:
		return newHashMatcher(x.Arguments)
	case random, localRandom:
		return &randomMatcher{}
	case modulusHash:
		return &modulusMatcher{}
	case broker.Direct:
		return directMatcher{}
	case broker.Fanout:
		return &fanoutMatcher{}
	case broker.Topic:
		return &topicMatcher{}
	case broker.Headers:
		return &headersMatcher{}
	}
	return nil
}

type directMatcher map[string]bindingSet

func (m directMatcher) add(b *binding) {
	set := m[b.Key]
	set.add(b)
	m[b.Key] = set
}

func (m directMatcher) remove(b *binding) {
	delete(m[b.Key], b.serial)
	if len(m[b.Key]) == 0 {
		delete(m, b.Key)
	}
}

func (m directMatcher) match(s *subject, found []*binding) []*binding {
	keys := s.keys
	if len(keys) > 1 {
		keys = distinct(keys)
	}
	for _, key := range keys {
		found = m[key].appendTo(found)
	}
	return found
}

func distinct(keys []string) []string { return slices.Compact(slices.Sorted(slices.Values(keys))) }

type fanoutMatcher struct{ all bindingSet }

func (m *fanoutMatcher) add(b *binding) {
	m.all.add(b)
}

func (m *fanoutMatcher) remove(b *binding) { delete(m.all, b.serial) }

func (m *fanoutMatcher) match(_ *subject, found []*binding) []*binding {
	return m.all.appendTo(found)
}

type headersMatcher struct{ fanoutMatcher }

func (m *headersMatcher) match(s *subject, found []*binding) []*binding {
	headers := convert.RoutingHeaders(s.Message)
	for _, b := range m.all {
		if matched, _ := compareHeaders(b.Arguments, headers); matched {
			found = append(found, b)
		}
	}
	return found
}

// compareHeaders reports whether a binding matches, and which of its fields the message fails.
func compareHeaders(wanted, headers broker.Table) (matched bool, failed broker.Table) {
	mode, _ := wanted.Text("x-match")
	mode, withX := strings.CutSuffix(mode, "-with-x")
	passed := 0
	valueOf := headers.Get
	if len(wanted) > 16 {
		valueOf = headers.Index()
	}
	for _, f := range wanted {
		if f.Name == "x-match" || !withX && strings.HasPrefix(f.Name, "x-") {
			continue
		}
		got := valueOf(f.Name)
		_, presenceOnly := f.Value.(broker.Void)
		if got != nil && (presenceOnly || broker.Equivalent(asText(f.Value), asText(got))) {
			passed++
		} else {
			failed = append(failed, f)
		}
	}
	if mode == "any" {
		return passed > 0, failed
	}
	return len(failed) == 0, failed
}

// asText makes a string of a byte array, since RabbitMQ does not tell them apart when it compares headers.
func asText(v broker.Value) broker.Value {
	if bytes, ok := v.(broker.Bytes); ok {
		return broker.String(bytes)
	}
	return v
}
