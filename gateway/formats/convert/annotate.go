package convert

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// WithHeaders returns a copy of a message with headers that a broker adds, whose names begin with x-.
// In its Original they are annotations.
func WithHeaders(m *broker.Message, headers ...broker.Field) *broker.Message {
	changed := withView(m, headers)
	if m.Original != nil {
		changed.Original = annotated(m.Original, TableTo10(headers))
	}
	return changed
}

// withView returns a copy of a message in which a few headers are set. It leaves the Original to the caller.
func withView(m *broker.Message, headers broker.Table) *broker.Message {
	changed := *m
	changed.Headers = make(broker.Table, 0, len(m.Headers)+len(headers))
	for _, f := range m.Headers {
		if headers.Get(f.Name) == nil {
			changed.Headers = append(changed.Headers, f)
		}
	}
	changed.Headers = append(changed.Headers, headers...)
	return &changed
}

func annotated(o *broker.Original, added amqp10.Map) *broker.Original {
	changed := *o
	changed.Annotations = EncodeAnnotations(merge(decodeAnnotations(o.Annotations), added...))
	return &changed
}

// Modify returns a copy of a message with the annotations of the outcome modified. As in RabbitMQ, integers and times become longs,
// all text becomes strings, and only those and booleans are also headers.
// earlier is the encoded section of those that consumers have added so far, as broker.Past keeps it. all is that with the new ones.
func Modify(m *broker.Message, earlier []byte, annotations amqp10.Map) (_ *broker.Message, all []byte) {
	var added amqp10.Map
	for _, p := range annotations {
		if name, _ := amqp10.Name(p.Key); strings.HasPrefix(name, "x-") && name != Deaths {
			value, _ := simplified(p.Value)
			added = append(added, annotation(name, value))
		}
	}
	modifications := decodeAnnotations(earlier)
	oldHeader := headersOfModified(modifications).Index()
	modifications = merge(modifications, added...)
	changed := *m
	// An earlier header goes if its annotation now holds what no header can.
	kept := slices.DeleteFunc(slices.Clone(m.Headers), func(f broker.Field) bool { return oldHeader(f.Name) != nil })
	changed.Headers = kept.WithAll(headersOfModified(modifications))
	if m.Original != nil {
		changed.Original = annotated(m.Original, added)
	}
	return &changed, EncodeAnnotations(modifications)
}

func headersOfModified(annotations amqp10.Map) (headers broker.Table) {
	for _, p := range annotations {
		name, _ := amqp10.Name(p.Key)
		if _, isSimple := simplified(p.Value); isSimple && isPlainAnnotation(name) && len(name) <= maxShort {
			headers = append(headers, broker.Field{Name: name, Value: ValueFrom10(p.Value)})
		}
	}
	return headers
}

// simplified returns a value as RabbitMQ keeps it once it has dropped its type.
func simplified(v amqp10.Value) (_ amqp10.Value, isSimple bool) {
	if n, isInteger := amqp10.Integer(v); isInteger {
		return amqp10.Long(n), true
	}
	switch x := v.(type) {
	case amqp10.Bool, amqp10.String:
		return v, true
	case amqp10.Timestamp:
		return amqp10.Long(x), true
	case amqp10.Char:
		return amqp10.Long(x), true
	case amqp10.Symbol:
		return amqp10.String(x), true
	case amqp10.Binary:
		return amqp10.String(x), true
	case amqp10.UUID:
		return amqp10.String(x[:]), true
	}
	return v, false
}

// EncodeAnnotations returns a section of message annotations, or nil if there are none.
func EncodeAnnotations(annotations amqp10.Map) []byte {
	if len(annotations) == 0 {
		return nil
	}
	return amqp10.AppendSection(nil, amqp10.DescribesMessageAnnotations, annotations)
}

// decodeAnnotations is for a section that is known to be sound.
func decodeAnnotations(section []byte) amqp10.Map {
	if len(section) == 0 {
		return nil
	}
	m, _ := amqp10.ParseMessage(section)
	return m.Annotations
}

func annotation(name string, v amqp10.Value) amqp10.Pair {
	return amqp10.Pair{Key: amqp10.Symbol(name), Value: v}
}

// merge sets annotations, whose keys are symbols, in a map that it may change.
func merge(annotations amqp10.Map, added ...amqp10.Pair) amqp10.Map {
	const few = 8
	isAdded := func(key amqp10.Symbol) bool {
		return slices.ContainsFunc(added, func(p amqp10.Pair) bool { return p.Key == key })
	}
	if len(added) > few {
		keys := make(map[amqp10.Value]bool, len(added))
		for _, p := range added {
			keys[p.Key] = true
		}
		isAdded = func(key amqp10.Symbol) bool { return keys[key] }
	}
	annotations = slices.DeleteFunc(annotations, func(p amqp10.Pair) bool {
		key, isSymbol := p.Key.(amqp10.Symbol)
		return isSymbol && isAdded(key)
	})
	return append(annotations, added...)
}
