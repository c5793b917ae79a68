package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"stompsh/shell/internal/event"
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
	dst = appendString(append(dst, `{"type":`...), e.Type())
	return append(appendShowable(append(dst, ','), fields[1:]), '\n')
}

// ShowableJSON returns JSON that means the same, and that a terminal will only show.
func ShowableJSON(text []byte) string { return string(appendShowable(nil, text)) }

// appendShowable escapes what JSON allows as it is, but a terminal would obey.
func appendShowable(dst, text []byte) []byte {
	for _, r := range string(text) {
		if unsafe(r) && r != '\n' { // a line break is never within a JSON string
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
			return appendShowable(dst, quoted)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// appendMessage is written by hand because headers keep their order, and because it runs for every message.
func appendMessage(dst []byte, m event.Message) []byte {
	dst = strconv.AppendInt(append(dst, `{"type":"message","n":`...), int64(m.N), 10)
	dst = appendString(append(dst, `,"connection":`...), m.Connection)
	dst = appendString(append(dst, `,"subscription":`...), m.Subscription)
	dst = append(dst, `,"headers":{`...)
	for i, h := range m.Frame.Headers.Distinct() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, h.Name), ':'), h.Value)
	}
	dst = append(dst, '}')
	if typed := hidden(m); len(typed) > 0 {
		fields, _ := typed.MarshalJSON() // a table always marshals
		dst = appendShowable(append(dst, `,"typed_headers":`...), fields)
	}
	if body := m.Frame.Body; utf8.Valid(body) {
		dst = appendString(append(dst, `,"body":`...), string(body))
	} else {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"body_base64":"`...), body), '"')
	}
	return append(dst, "}\n"...)
}
