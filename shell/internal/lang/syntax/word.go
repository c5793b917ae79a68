// Package syntax turns the shell's language into steps. It knows the shape of frames and words, but
// not what any command means.
package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxValue limits a word or body once its variables are expanded. It is RabbitMQ's limit on a message.
const MaxValue = 16 << 20

// Word is text with variables in it. Its parts remember how they were quoted, so that a value is
// never split or parsed again.
type Word []Part

// Part is a run of text, or a variable's name.
type Part struct {
	Text     string
	Variable bool
	Quoted   bool
	// Verbatim is true of text in single quotes, in which the lexer has not looked for variables.
	Verbatim bool
	// InJSONString is true of a variable whose value is escaped for JSON.
	InJSONString bool
	// Default is nil unless the part is a variable that has one.
	Default *Default
}

// Plain returns a word that is exactly text.
func Plain(text string) Word { return Word{{Text: text}} }

// Verbatim returns a word as if it had been written in single quotes.
func Verbatim(text string) Word { return Word{{Text: text, Quoted: true, Verbatim: true}} }

// Literal returns the word's text, and false if it holds a variable.
func (w Word) Literal() (string, bool) {
	if len(w) == 1 && !w[0].Variable {
		return w[0].Text, true
	}
	var out strings.Builder
	literal := true
	for _, p := range w {
		if p.Variable {
			literal = false
			out.WriteString(p.Reference())
		} else {
			out.WriteString(p.Text)
		}
	}
	return out.String(), literal
}

// Written returns a command's word as it could be typed, though perhaps with other quotes than it had.
func (w Word) Written() string {
	var out strings.Builder
	for _, p := range w {
		switch {
		case p.Variable:
			out.WriteString(p.Reference())
		case !p.Quoted:
			out.WriteString(strings.ReplaceAll(p.Text, "${", "$${"))
		case p.Text != "" || len(w) == 1:
			out.WriteString(Quote(p.Text))
		}
	}
	return out.String()
}

// String returns the word with its variables unexpanded.
func (w Word) String() string {
	text, _ := w.Literal()
	return text
}

// Bare returns the unquoted text that the word starts with.
func (w Word) Bare() string {
	if len(w) == 0 || w[0].Variable || w[0].Quoted {
		return ""
	}
	return w[0].Text
}

// Lookup returns a variable's value.
type Lookup func(name string) (string, error)

// Expand replaces variables by their values.
func (w Word) Expand(lookup Lookup) (string, error) {
	text, _, err := w.expand(lookup)
	return text, err
}

// expand also returns the index of the part at which it failed.
func (w Word) expand(lookup Lookup) (_ string, failed int, _ error) {
	if len(w) == 1 && !w[0].Variable {
		return w[0].Text, 0, nil
	}
	var out strings.Builder
	for i, p := range w {
		text := p.Text
		if p.Variable {
			value, err := p.Value(lookup)
			if err != nil {
				return "", i, err
			}
			text = value
		}
		if p.InJSONString {
			text = EscapeJSON(text)
		}
		if out.Len()+len(text) > MaxValue {
			return "", i, fmt.Errorf("with its variables expanded, a word or body is longer than the limit of %d MiB",
				MaxValue>>20)
		}
		out.WriteString(text)
	}
	return out.String(), 0, nil
}

// Pair is name:value, name=value or name:=JSON.
type Pair struct {
	Name, Value Word
	JSON        bool
}

// Split cuts a word at its first separator, which is one byte, or at := if that comes no later. Only the text
// as written is searched, never a variable's value.
func (w Word) Split(separator string) (Pair, bool) {
	for i, p := range w {
		at := strings.Index(p.Text, separator)
		if p.Variable || at < 0 {
			continue
		}
		end := at + 1
		jsonAt := strings.Index(p.Text, ":=")
		isJSON := jsonAt >= 0 && jsonAt <= at
		if isJSON {
			at = jsonAt
			end = jsonAt + len(":=")
		}
		before, after := p, p
		before.Text, after.Text = p.Text[:at], p.Text[end:]
		name := append(slices.Clone(w[:i]), before)
		value := append(Word{after}, w[i+1:]...)
		return Pair{Name: name, Value: value, JSON: isJSON}, true
	}
	return Pair{}, false
}

// Quote returns a word that reads back as exactly text, on one line and with nothing that a terminal would act on.
func Quote(text string) string {
	unprintable := !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
	switch {
	case unprintable || strings.Contains(text, "'") || strings.Contains(text, "^@"):
		return quoteEscaped(text)
	case text == "" || strings.ContainsAny(text, ` "\$|>`+typographic) ||
		strings.ContainsAny(text[:1], "-{[=!") || strings.Contains(text, ":="):
		return "'" + text + "'"
	}
	return text
}

func quoteEscaped(text string) string {
	out := []byte("$'")
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if at := strings.IndexRune(escapedBytes, r); at >= 0 {
			out = append(out, '\\', escapeLetters[at])
		} else if r != utf8.RuneError && unicode.IsPrint(r) && !strings.HasPrefix(text, "^@") {
			out = append(out, text[:size]...)
		} else {
			for _, b := range []byte(text[:size]) {
				out = fmt.Appendf(out, `\x%02x`, b)
			}
		}
		text = text[size:]
	}
	return string(append(out, '\''))
}
