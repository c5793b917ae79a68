package engine

import (
	"strings"

	"stompsh/gateway/broker"
)

// matcher indexes one exchange's bindings. It is all that differs between exchange types.
type matcher interface {
	// add refuses a binding that is not valid for the type.
	add(b *binding) error
	remove(b *binding)
	// match appends the bindings that match, in any order.
	match(key string, headers broker.Table, found []*binding) []*binding
}

// newMatcher returns nil for an unknown type.
func newMatcher(kind broker.ExchangeType) matcher {
	switch kind {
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

func (m directMatcher) add(b *binding) error {
	set := m[b.Key]
	set.add(b)
	m[b.Key] = set
	return nil
}

func (m directMatcher) remove(b *binding) {
	if delete(m[b.Key], b.serial); len(m[b.Key]) == 0 {
		delete(m, b.Key)
	}
}

func (m directMatcher) match(key string, _ broker.Table, found []*binding) []*binding {
	return m[key].appendTo(found)
}

type fanoutMatcher struct{ all bindingSet }

func (m *fanoutMatcher) add(b *binding) error {
	m.all.add(b)
	return nil
}

func (m *fanoutMatcher) remove(b *binding) { delete(m.all, b.serial) }

func (m *fanoutMatcher) match(_ string, _ broker.Table, found []*binding) []*binding {
	return m.all.appendTo(found)
}

type headersMatcher struct{ fanoutMatcher }

func (m *headersMatcher) add(b *binding) error {
	switch mode := b.Arguments.Get("x-match"); mode.(type) {
	case nil:
	case broker.String:
		if base := strings.TrimSuffix(broker.Text(mode), "-with-x"); base != "all" && base != "any" {
			return broker.Refuse(broker.PreconditionFailed, "Invalid x-match field value %q; expected all, any, all-with-x, or any-with-x", broker.Text(mode))
		}
	default:
		return broker.Refuse(broker.PreconditionFailed, "Invalid x-match field type %s (value %s); expected longstr", mode.Type(), broker.Text(mode))
	}
	return m.fanoutMatcher.add(b)
}

func (m *headersMatcher) match(_ string, headers broker.Table, found []*binding) []*binding {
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
	for _, f := range wanted {
		if f.Name == "x-match" || !withX && strings.HasPrefix(f.Name, "x-") {
			continue
		}
		got := headers.Get(f.Name)
		if _, presenceOnly := f.Value.(broker.Void); got != nil && (presenceOnly || broker.Equivalent(f.Value, got)) {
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
