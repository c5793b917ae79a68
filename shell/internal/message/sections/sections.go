// Package sections gives what a message of AMQP 1.0 holds beside its body, for people and filters to read.
package sections

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/text/secret"
)

// Of returns the sections of a message by the standard's names, each as a map. It returns nil unless the message is one of 1.0.
// Values that are secret by their names are hidden.
func Of(m *broker.Message) (named amqp10.Map) {
	if m == nil || m.Original == nil {
		return nil
	}
	add := func(kind amqp10.Descriptor, fields amqp10.Map) {
		if len(fields) > 0 {
			named = append(named, amqp10.Pair{Key: amqp10.Symbol(kind.String()), Value: masked(fields, "", secret.HideNamed)})
		}
	}
	whole := convert.To10(m)
	parts, _ := amqp10.ParseSections(whole.Bare) // They were checked when the message came in.
	add(amqp10.DescribesHeader, amqp10.Fields(&whole.Header))
	add(amqp10.DescribesMessageAnnotations, whole.Annotations)
	if parts.Properties != nil {
		add(amqp10.DescribesProperties, amqp10.Fields(parts.Properties))
	}
	add(amqp10.DescribesApplicationProperties, parts.Application)
	footers, _ := amqp10.SectionValues(parts.Footer) // One that cannot be read is left out.
	for _, footer := range footers {
		fields, _ := footer.(amqp10.Map)
		add(amqp10.DescribesFooter, fields)
	}
	if named == nil {
		return amqp10.Map{}
	}
	return named
}

// Subject returns a message's subject, which the other protocols do not see, or "".
func Subject(m *broker.Message) string {
	if m == nil || m.Original == nil {
		return ""
	}
	parts, _ := amqp10.ParseSections(m.Original.Bare) // They were checked when the message came in.
	if parts.Properties == nil {
		return ""
	}
	return parts.Properties.Subject
}

// Masked returns a message's sections with all their text passed through mask. It returns o itself if that changes nothing.
// body, unless it is nil, takes the place of the body.
func Masked(o *broker.Original, mask func(string) string, body []byte) *broker.Original {
	if o == nil {
		return nil
	}
	isSafe := func(encoded []byte) bool { return mask(string(encoded)) == string(encoded) }
	if body == nil && isSafe(o.Annotations) && isSafe(o.Bare) {
		return o
	}
	bare := o.Bare
	if body != nil {
		parts, _ := amqp10.ParseSections(bare) // They were checked when the message came in.
		parts.Body = amqp10.AppendData(nil, body)
		bare = parts.Append(nil)
	}
	return &broker.Original{Annotations: maskedSections(o.Annotations, mask), Bare: maskedSections(bare, mask)}
}

// maskedSections leaves out what it cannot read, since that may hold a secret.
func maskedSections(encoded []byte, mask func(string) string) (out []byte) {
	for len(encoded) > 0 {
		section, rest, err := amqp10.Decode(encoded)
		if err != nil {
			break
		}
		out = amqp10.Append(out, masked(section, "", func(_, text string) string { return mask(text) }))
		encoded = rest
	}
	return out
}

// masked passes each text in a value through mask, with the name of the key that it stands under.
func masked(v amqp10.Value, name string, mask func(name, text string) string) amqp10.Value {
	switch x := v.(type) {
	case amqp10.String:
		return amqp10.String(mask(name, string(x)))
	case amqp10.Symbol:
		return amqp10.Symbol(mask(name, string(x)))
	case amqp10.Binary:
		return amqp10.Binary(mask(name, string(x)))
	case amqp10.Described:
		return amqp10.Described{Descriptor: x.Descriptor, Value: masked(x.Value, name, mask)}
	case amqp10.List:
		return amqp10.List(maskedItems(x, name, mask))
	case amqp10.Array:
		return amqp10.Array(maskedItems(x, name, mask))
	case amqp10.Map:
		pairs := make(amqp10.Map, len(x))
		for i, p := range x {
			inner := name
			if key, isText := amqp10.Name(p.Key); isText && !secret.IsName(name) {
				inner = key
			}
			pairs[i] = amqp10.Pair{Key: masked(p.Key, "", mask), Value: masked(p.Value, inner, mask)}
		}
		return pairs
	case nil, amqp10.Bool:
		return v
	}
	if secret.IsName(name) {
		return amqp10.String(secret.Mask) // A number can be a secret too.
	}
	return v
}

func maskedItems(items []amqp10.Value, name string, mask func(name, text string) string) []amqp10.Value {
	out := make([]amqp10.Value, len(items))
	for i, item := range items {
		out[i] = masked(item, name, mask)
	}
	return out
}
