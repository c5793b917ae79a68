package syntax

import (
	"strings"
	"unicode"
)

// Span is a run of a text's bytes that the prompt may colour.
type Span struct {
	Start, End int
	Kind       SpanKind
}

// SpanKind says what a span is.
type SpanKind int

// The kinds of span. CommandName is a command's first word, or defer.
const (
	CommandName SpanKind = iota
	FrameVerb
	Flag
	HeaderName
	Quoted
	Variable
	JSONKey
	JSONString
	JSONLiteral
	Comment
	Connection
	Terminator
)

// IsFlag reports whether a word that starts with this unquoted text is a flag. "-" and negative numbers are arguments.
func IsFlag(bare string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(bare, "-"), "-")
	return name != bare && name != "" && unicode.IsLetter(rune(name[0]))
}

// marks collects spans as the text is read. A nil one collects nothing.
type marks struct {
	// Variables lie within the other spans, and so are kept apart until the end.
	spans, variables []Span
	// limit is the end of the line being read. The ^@ that stands for a NUL would reach beyond it.
	limit int
}

func (m *marks) endAt(limit int) {
	if m != nil {
		m.limit = limit
	}
}

func (m *marks) add(start, end int, kind SpanKind) {
	if m != nil {
		m.spans = appendSpan(m.spans, Span{start, min(end, m.limit), kind})
	}
}

func (m *marks) addText(start int, text string, kind SpanKind) { m.add(start, start+len(text), kind) }

func (m *marks) addVariable(start, end int) {
	if m != nil {
		m.variables = appendSpan(m.variables, Span{start, min(end, m.limit), Variable})
	}
}

// appendSpan adds the part of a span that lies beyond the others, if there is one.
func appendSpan(spans []Span, s Span) []Span {
	if len(spans) > 0 {
		s.Start = max(s.Start, spans[len(spans)-1].End)
	}
	if s.Start >= s.End {
		return spans
	}
	return append(spans, s)
}

// addJSON marks a line of JSON, or part of one, that starts outside any string.
func (m *marks) addJSON(start int, text string) {
	for m != nil && text != "" {
		token := jsonToken(text)
		text = text[len(token):]
		switch {
		case token[0] == '"' && strings.HasPrefix(strings.TrimLeft(text, blanks), ":"):
			m.addText(start, token, JSONKey)
		case token[0] == '"':
			m.addText(start, token, JSONString)
		case isJSONLiteral(token):
			m.addText(start, token, JSONLiteral)
		}
		start += len(token)
	}
}

func isJSONPunctuation(c byte) bool {
	switch c {
	case '{', '}', '[', ']', ',', ':', ' ', '\t', '\r', '\n':
		return true
	}
	return false
}

// jsonToken returns the string, the run of punctuation or the bare word that text starts with.
func jsonToken(text string) string {
	n := 1
	if text[0] != '"' {
		for n < len(text) && text[n] != '"' && isJSONPunctuation(text[n]) == isJSONPunctuation(text[0]) {
			n++
		}
		return text[:n]
	}
	for ; n < len(text) && text[n] != '"'; n++ {
		if text[n] == '\\' {
			n++
		}
	}
	return text[:min(n+1, len(text))]
}

func isJSONLiteral(token string) bool {
	if c := token[0]; c == '-' || '0' <= c && c <= '9' {
		return strings.Trim(token, "0123456789+-.eE") == ""
	}
	return token == "true" || token == "false" || token == "null"
}

// merged returns all the spans in order, with the others cut around the variables.
func (m *marks) merged() []Span {
	if len(m.variables) == 0 {
		return m.spans
	}
	variables := m.variables
	all := make([]Span, 0, len(m.spans)+2*len(variables))
	for _, s := range m.spans {
		for ; len(variables) > 0 && variables[0].Start < s.End; variables = variables[1:] {
			all = appendSpan(all, Span{s.Start, variables[0].Start, s.Kind})
			all = appendSpan(all, variables[0])
		}
		all = appendSpan(all, s)
	}
	return append(all, variables...)
}
