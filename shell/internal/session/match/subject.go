package match

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/message/sections"
	"stompsh/shell/internal/output/event"
)

// subject is a message that is being tested. Its body is decoded once, and only if that is needed.
type subject struct {
	event.Message
	// frame is set if the message is the content of another program's frame.
	frame *event.Frame
	// isValue is true if its body is a variable's value.
	isValue   bool
	decoded   *body.Decoded
	decodeErr error
	// unread is why a condition could not read it, or nil.
	unread error
}

// text returns the decoded body, or the body as far as it could be decoded.
func (s *subject) text() []byte {
	if s.decoded == nil {
		decoded, err := s.Decode()
		s.decoded = &decoded
		s.decodeErr = err
	}
	return s.decoded.Bytes
}

// isJSON reports whether the body could be decoded, and is then JSON.
func (s *subject) isJSON() bool {
	text := s.text()
	return s.decodeErr == nil && json.Valid(text)
}

// markUnreadUnlessJSON records that a condition could not read the message, unless its body is JSON.
func (s *subject) markUnreadUnlessJSON() {
	if s.isJSON() {
		return
	}
	s.unread = s.decodeErr
	if s.unread == nil {
		s.unread = body.ErrNotJSON
	}
}

// document is what an expression sees: the message as -o json prints it, and a few fields beside.
func (s *subject) document() map[string]jq.Value {
	text := s.text()
	// The body is left out here and added below, to save encoding it only to read it again.
	headersOnly := s.Message
	headersOnly.Frame.Body = nil
	headersOnly.Codec = body.Codec{Forced: body.None}
	var printed event.Event = headersOnly
	if s.frame != nil {
		frame := *s.frame
		frame.Content = headersOnly
		printed = frame
	}
	document := documentOf(printed)
	if utf8.Valid(text) {
		document["body"] = string(text)
	} else {
		delete(document, "body")
		document["body_base64"] = base64.StdEncoding.EncodeToString(text)
	}
	document["json"] = nil
	if s.decodeErr == nil {
		document["json"] = parseJSON(text)
	}
	source := s.Source
	if source == nil {
		source = msgfile.FromFrame(s.Frame).Message
	}
	document["exchange"] = source.Exchange
	document["routing_key"] = source.RoutingKey
	document["death"] = deathOf(source)
	if named := sections.Of(source); named != nil {
		document["sections"] = parseJSON(body.AppendAMQP10AsJSON(nil, named))
	}
	return document
}

func deathOf(m *broker.Message) jq.Value {
	latest, dead := death.Latest(m)
	if !dead {
		return nil
	}
	text, _ := latest.MarshalJSON() // A table always marshals.
	return parseJSON(text)
}

// parseJSON returns nil for text that is not JSON. Numbers keep all their digits.
func parseJSON(text []byte) jq.Value {
	if !json.Valid(text) {
		return nil
	}
	var value jq.Value
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The text is valid.
	return value
}

// Document returns a message as an expression sees it.
func Document(m event.Message) map[string]jq.Value { return (&subject{Message: m}).document() }
