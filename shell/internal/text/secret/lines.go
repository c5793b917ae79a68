package secret

import "strings"

// overLines returns a value's span, made longer if a quote or a bracket takes the value into the next lines.
// enclosing is the quote that was opened before the value's name: ', " or $', or none.
func overLines(text string, s Span, enclosing string) Span {
	if !strings.Contains(text[s.End:], "\n") {
		return s
	}
	var quote byte
	if enclosing != "" {
		quote = enclosing[len(enclosing)-1]
	}
	escapes, depth := enclosing == "$'", 0
	for i := s.Start; i < len(text); i++ {
		c := text[i]
		switch {
		case quote == 0 && depth == 0 && i >= s.End && (c == ' ' || c == '\t' || c == '\r' || c == '\n'):
			return Span{s.Start, i}
		case c == '\\' && (quote != '\'' || escapes):
			i++
		case c == quote && enclosing != "":
			return Span{s.Start, max(i, s.End)}
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"', c == '\'' && depth == 0:
			quote, escapes = c, strings.HasSuffix(text[:i], "$")
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth = max(0, depth-1)
		}
	}
	// What is never closed is a mistake, which history keeps too. In a frame's body, though, a quote is a plain character.
	if isOpen := quote != 0 || depth > 0; isOpen && typedFrame().MatchString(text) {
		return s
	}
	return Span{s.Start, len(text)}
}
