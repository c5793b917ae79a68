package jq

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// Builder puts an expression together from code and values, so that no value can become code.
type Builder struct {
	text []byte
	// open holds what has not been closed yet, innermost last: a quote, a parenthesis, or the # of a comment.
	open []byte
	// escaped is true after a backslash in a string or a comment.
	escaped bool
}

func (b *Builder) inside(opening byte) bool {
	return len(b.open) > 0 && b.open[len(b.open)-1] == opening
}

// InString reports whether what is added next stands inside a string literal.
func (b *Builder) InString() bool { return b.inside('"') }

// AfterComparison reports whether what is added next starts the right side of a comparison.
func (b *Builder) AfterComparison() bool {
	code := bytes.TrimSpace(b.text)
	return len(code) > 0 && strings.IndexByte("=<>", code[len(code)-1]) >= 0
}

// Code adds part of the expression as it is. It returns the text of that part which lies inside string literals.
func (b *Builder) Code(code string) (inStrings string) {
	b.text = append(b.text, code...)
	var found []byte
	for _, c := range []byte(code) {
		if b.InString() {
			found = append(found, c)
		}
		b.read(c)
	}
	return string(found)
}

// read follows jq's lexer far enough to know where strings and comments end.
func (b *Builder) read(c byte) {
	inCode := !b.InString() && !b.inside('#')
	wasEscaped := b.escaped
	b.escaped = !inCode && !wasEscaped && c == '\\'
	switch {
	case inCode && (c == '"' || c == '(' || c == '#'), b.InString() && wasEscaped && c == '(':
		b.open = append(b.open, c)
	case wasEscaped:
	case b.InString() && c == '"', b.inside('(') && c == ')', b.inside('#') && (c == '\n' || c == '\r'):
		b.open = b.open[:len(b.open)-1]
	}
}

// Value adds a value. Inside a string literal it is that much more text, and after a dot it names a field.
// Anywhere else it is what it spells in JSON or, if it is not JSON, a string.
func (b *Builder) Value(value string) error {
	quoted := Marshal(value)
	switch {
	case !utf8.ValidString(value):
		return errors.New("its value is not UTF-8, which jq needs")
	case b.inside('#'):
	case b.escaped:
		return errors.New("it follows a backslash, which would escape the start of its value")
	case b.InString():
		b.text = append(b.text, quoted[1:len(quoted)-1]...)
	case bytes.HasSuffix(b.text, []byte(".")) || !json.Valid([]byte(value)):
		b.text = append(b.text, quoted...)
	default:
		b.addJSON(value)
	}
	return nil
}

// addJSON adds JSON, all of which is jq too. Parentheses keep it from joining the word or operator before it.
func (b *Builder) addJSON(value string) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(value)) // It is valid.
	if len(b.text) == 0 || strings.IndexByte(" \t\n([,;:=<>|", b.text[len(b.text)-1]) >= 0 {
		b.text = append(b.text, compact.Bytes()...)
		return
	}
	b.text = append(b.text, "("+compact.String()+")"...)
}

// Len returns the length of the expression so far.
func (b *Builder) Len() int { return len(b.text) }

func (b *Builder) String() string { return string(b.text) }
