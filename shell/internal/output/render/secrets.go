package render

import (
	"bytes"
	"encoding/json"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/message/sections"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// withoutSecrets returns an event as the printer may show it. Every event that is printed passes through here.
func (p *Printer) withoutSecrets(e event.Event) event.Event {
	switch known := e.(type) {
	case event.Help, event.Document:
		return e // A document is a file's content, which must keep its bytes.
	case event.Message:
		if known.Part != nil && p.format != Raw {
			known.Part = maskPart(known.Part, p.secrets.Text)
			e = known
		}
		switch {
		case p.format == Raw, p.format == JSON && p.Records:
			return e
		case p.format == JSON && p.secrets.KnowsAny():
			// Only this run's own secrets go, since the program that reads the message may need a token in it.
			return maskMessage(known, p.secrets.Known)
		case p.format == JSON, !p.secrets.KnowsAny() && !bytes.Contains(known.Frame.Body, []byte("://")):
			return e // The text of a message masks its headers anyway.
		}
		return maskMessage(known, p.secrets.Text)
	case event.Frame:
		content := known.Content
		known.Content = event.Message{}
		known = secret.Without(p.secrets, known)
		isWhole := len(content.Frame.Body) >= known.Size
		known.Content = maskMessage(content, p.secrets.Text)
		if isWhole && p.format != JSON {
			known.Size = len(known.Content.Frame.Body) // A body that masking has shortened is still whole.
		}
		return known
	}
	if p.secrets.IsPlain(e) {
		return e
	}
	return secret.Without(p.secrets, e)
}

// maskMessage passes a message's headers and body through mask. An encoded body that holds a secret gives way to its masked text.
func maskMessage(m event.Message, mask func(string) string) event.Message {
	m.Connection = mask(m.Connection)
	m.Subscription = mask(m.Subscription)
	m.Pattern = mask(m.Pattern)
	decoded, _ := m.Decode() // What cannot be decoded is masked as it is.
	var maskedBody []byte
	if text := string(decoded.Bytes); mask(text) != text {
		maskedBody = []byte(mask(text))
		m.Frame.Body = maskedBody
		m.Codec = body.Codec{Forced: body.None}
	}
	if m.Source != nil && m.Source.Original != nil {
		source := *m.Source
		source.Original = sections.Masked(source.Original, mask, maskedBody)
		m.Source = &source
	}
	changes := func(h frames.Header) bool { return mask(h.Value) != h.Value }
	if !slices.ContainsFunc(m.Frame.Headers, changes) && len(typedHeaders(m)) == 0 {
		return m // Most messages have no secret, and are spared the copies.
	}
	m.Frame.Headers = slices.Clone(m.Frame.Headers)
	for i, h := range m.Frame.Headers {
		m.Frame.Headers[i] = frames.Header{Name: h.Name, Value: mask(h.Value)}
	}
	if m.Source != nil {
		source := *m.Source
		source.Headers, _ = maskValue(source.Headers, mask).(broker.Table)
		m.Source = &source
	}
	return m
}

// maskPart masks JSON. If that leaves it invalid, it becomes a string.
func maskPart(part json.RawMessage, mask func(string) string) json.RawMessage {
	masked := mask(string(part))
	if json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	return appendString(nil, masked)
}

// WithoutSecretHeaders hides the headers that are secret by their names. A part that is taken from it no longer has those names.
func WithoutSecretHeaders(m event.Message) event.Message {
	headers := slices.Clone(m.Frame.Headers)
	for i, h := range headers {
		headers[i].Value = shownHeader(m, h)
	}
	m.Frame.Headers = headers
	if m.Source != nil {
		source := *m.Source
		source.Headers = secret.Without(nil, source.Headers)
		m.Source = &source
	}
	return m
}

func maskValue(value broker.Value, mask func(string) string) broker.Value {
	switch value := value.(type) {
	case broker.String:
		return broker.String(mask(string(value)))
	case broker.Table:
		value = slices.Clone(value)
		for i, field := range value {
			value[i].Value = maskValue(field.Value, mask)
		}
		return value
	case broker.Array:
		value = slices.Clone(value)
		for i, item := range value {
			value[i] = maskValue(item, mask)
		}
		return value
	}
	return value
}

// shownHeader returns a header's value for the text of a message, which may end up in an error or a report.
func shownHeader(m event.Message, h frames.Header) string {
	if m.Source != nil {
		switch nested := m.Source.Headers.Get(h.Name).(type) {
		case broker.Table, broker.Array:
			h.Value = broker.Text(secret.Without(nil, nested))
		}
	}
	return secret.HideNamed(h.Name, h.Value)
}

// WholeMessage returns the lines that show prints of a message below its first, without their secrets.
func WholeMessage(m event.Message, secrets *secret.Masker) []string {
	m.Full = true
	return Lines(maskMessage(m, secrets.Text))[1:]
}
