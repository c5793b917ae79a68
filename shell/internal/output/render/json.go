package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"stompsh/shell/internal/output/event"
)

// appendJSON appends an event's line, or a listing's lines.
func appendJSON(dst []byte, e event.Event) []byte {
	switch e := e.(type) {
	case event.Listing:
		for _, row := range e.Rows {
			dst = appendJSON(dst, row)
		}
		return dst
	case event.Message:
		return appendMessage(dst, e)
	}
	fields, err := json.Marshal(e)
	if err != nil {
		return appendJSON(dst, event.Error{Text: err.Error()})
	}
	dst = append(dst, `{"type":`...)
	dst = appendString(dst, e.Type())
	if string(fields) != "{}" {
		dst = append(dst, ',')
	}
	dst = appendSafeJSON(dst, fields[1:]) // without its opening brace
	if f, isFrame := e.(event.Frame); isFrame {
		return appendContent(dst[:len(dst)-len("}")], f.Content)
	}
	return append(dst, '\n')
}

// ShowableJSON returns equivalent JSON that is safe to print on a terminal.
func ShowableJSON(text []byte) string { return string(appendSafeJSON(nil, text)) }

// appendSafeJSON escapes the characters that JSON allows unescaped but that a terminal would act on.
func appendSafeJSON(dst, text []byte) []byte {
	for _, r := range string(text) {
		if isUnsafe(r) && r != '\n' { // a line break is never within a JSON string
			dst = fmt.Appendf(dst, `\u%04x`, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always marshals
			return appendSafeJSON(dst, quoted)
		}
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

// appendMessage is written by hand because headers keep their order, and because it runs for every message.
func appendMessage(dst []byte, m event.Message) []byte {
	dst = append(dst, `{"type":"message","n":`...)
	dst = strconv.AppendInt(dst, int64(m.N), 10)
	dst = append(dst, `,"connection":`...)
	dst = appendString(dst, m.Connection)
	dst = append(dst, `,"subscription":`...)
	dst = appendString(dst, m.Subscription)
	if m.Part != nil {
		dst = appendSafeJSON(append(dst, `,"shown":`...), m.Part)
	}
	return appendContent(dst, m)
}

// appendContent ends an object with a message's headers and body.
func appendContent(dst []byte, m event.Message) []byte {
	dst = append(dst, `,"headers":{`...)
	for i, h := range m.Frame.Headers.Distinct() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(dst, h.Name)
		dst = append(dst, ':')
		dst = appendString(dst, h.Value)
	}
	dst = append(dst, '}')
	if typed := typedHeaders(m); len(typed) > 0 {
		fields, _ := typed.MarshalJSON() // a table always marshals
		dst = append(dst, `,"typed_headers":`...)
		dst = appendSafeJSON(dst, fields)
	}
	if body := m.Frame.Body; utf8.Valid(body) {
		dst = append(dst, `,"body":`...)
		dst = appendString(dst, string(body))
	} else {
		dst = append(dst, `,"body_base64":"`...)
		dst = base64.StdEncoding.AppendEncode(dst, body)
		dst = append(dst, '"')
	}
	// body keeps the exact bytes, so that the output can be replayed.
	decoded, err := m.Decode()
	if err != nil {
		dst = appendString(append(dst, `,"not_decoded":`...), err.Error())
	} else if decoded.From != "" && utf8.Valid(decoded.Bytes) {
		dst = appendString(append(dst, `,"decoded":`...), string(decoded.Bytes))
	}
	return append(dst, "}\n"...)
}

// JSONOf returns an event as -o json prints it.
func JSONOf(e event.Event) []byte { return appendJSON(nil, e) }
