package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// EscapeJSON returns text as it is written between the quotes of a JSON string. It changes only what JSON requires.
// encoding/json would also put U+FFFD in place of bytes that are not UTF-8, and so lose them.
func EscapeJSON(text string) string {
	const escaped, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return text
	}
	var out []byte
	for _, c := range []byte(text) {
		if i := strings.IndexByte(escaped, c); i >= 0 {
			out = append(out, '\\', letters[i])
		} else if c < ' ' {
			out = fmt.Appendf(out, `\u%04x`, c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// asJSONBody returns a frame's body with the variables inside its strings marked, if the body is JSON.
// It is taken for JSON if it starts with a bracket, and has only literals and variables between its strings and its punctuation.
func (w Word) asJSONBody() Word {
	if !slices.ContainsFunc(w, func(p Part) bool { return p.Variable }) {
		return w
	}
	// In the outline each variable is one NUL, which no typed text can hold.
	var outline strings.Builder
	var variables []int
	for i, p := range w {
		if p.Variable {
			outline.WriteByte(0)
			variables = append(variables, i)
		} else {
			outline.WriteString(p.Text)
		}
	}
	text := strings.TrimSpace(outline.String())
	if text[0] != '{' && text[0] != '[' {
		return w
	}
	marked := slices.Clone(w)
	for text != "" {
		token := jsonToken(text)
		text = text[len(token):]
		inString := token[0] == '"'
		if !inString && !isJSONPunctuation(token[0]) && !isJSONLiteral(strings.ReplaceAll(token, "\x00", "0")) {
			return w
		}
		for range strings.Count(token, "\x00") {
			marked[variables[0]].InJSONString = inString
			variables = variables[1:]
		}
	}
	return marked
}
