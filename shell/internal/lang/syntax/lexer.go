package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Inside $'…', escapedBytes[i] is written as a backslash followed by escapeLetters[i].
const (
	escapedBytes  = "\n\r\t\x1b\\'"
	escapeLetters = `nrte\'`
)

const blanks = " \t"

// lexer reads the words of one line.
type lexer struct {
	rest string
	word Word
	text []byte // the part being read
	// jsonValue is true for the word after --json, where PATH=[…] and PATH={…} keep their quotes.
	jsonValue bool
}

// template reads text in which only variables are special.
func template(text string) (Word, error) {
	l := lexer{rest: text}
	for l.rest != "" {
		if err := l.character(true); err != nil {
			return nil, err
		}
	}
	l.endPart(true)
	return l.word, nil
}

// endPart adds the text read so far to the word. An empty part is kept only if it was quoted.
func (l *lexer) endPart(quoted bool) {
	if len(l.text) > 0 || quoted {
		l.word = append(l.word, Part{Text: string(l.text), Quoted: quoted})
		l.text = l.text[:0]
	}
}

// take moves n bytes of input to the current part.
func (l *lexer) take(n int) {
	l.text = append(l.text, l.rest[:n]...)
	l.rest = l.rest[n:]
}

func (l *lexer) skip(prefix string) bool {
	var found bool
	l.rest, found = strings.CutPrefix(l.rest, prefix)
	return found
}

// character reads one byte, or a variable.
func (l *lexer) character(quoted bool) error {
	switch {
	case l.skip("$${"):
		l.text = append(l.text, "${"...)
	case l.skip("${"):
		name, rest, closed := strings.Cut(l.rest, "}")
		if !closed || name == "" || strings.Contains(name, "\n") {
			return errors.New("${ starts a variable, such as ${name}; write $${ for a plain ${")
		}
		l.endPart(quoted)
		l.word = append(l.word, Part{Text: name, Variable: true})
		l.rest = rest
	default:
		l.take(1)
	}
	return nil
}

// more skips blanks and reports whether a word follows.
func (l *lexer) more() bool {
	l.rest = strings.TrimLeft(l.rest, blanks)
	return l.rest != ""
}

func (l *lexer) atBlank() bool { return l.rest == "" || l.rest[0] == ' ' || l.rest[0] == '\t' }

// next reads one word. The input must not be empty.
func (l *lexer) next() (word Word, err error) {
	l.word = nil
	if l.rest[0] == '{' || l.rest[0] == '[' {
		err = l.json()
	}
	for err == nil && !l.atBlank() {
		err = l.element()
	}
	l.endPart(false)
	return l.word, err
}

// element reads the next element of a word: a JSON value, a quoted string, an escape, a variable or one byte.
func (l *lexer) element() error {
	startsWord := len(l.word) == 0 && len(l.text) == 0
	startsValue := len(l.text) > 0 && strings.IndexByte(":=", l.text[len(l.text)-1]) >= 0
	if err := checkTypography(l.rest, startsWord || startsValue); err != nil {
		return err
	}
	switch {
	case l.skip(":="):
		l.text = append(l.text, ":="...)
		return l.json()
	case l.startsJSONValue():
		l.take(1)
		return l.json()
	case l.skip("$'"):
		return l.quoted("'", l.escapedCharacter)
	case l.skip("'"):
		return l.quoted("'", l.literalCharacter)
	case l.skip(`"`):
		return l.quoted(`"`, l.doubleQuotedCharacter)
	case l.skip(`\`):
		if l.rest == "" {
			return errors.New(`a backslash ends the line; a step is one line, and \\ is a plain backslash`)
		}
		l.endPart(false)
		l.take(1)
		l.endPart(true)
		return nil
	}
	return l.character(false)
}

// startsJSONValue reports whether the value of --json is next, and is a whole JSON array or object.
func (l *lexer) startsJSONValue() bool {
	if !strings.HasPrefix(l.rest, "=[") && !strings.HasPrefix(l.rest, "={") {
		return false
	}
	if !l.jsonValue && !strings.HasPrefix(string(l.text), "--json=") {
		return false
	}
	ahead := lexer{rest: l.rest[1:]}
	if ahead.json() != nil {
		return false
	}
	ahead.endPart(false)
	text, _ := ahead.word.Expand(func(string) (string, error) { return "0", nil })
	return json.Valid([]byte(text))
}

func (l *lexer) quoted(closing string, read func() error) error {
	l.endPart(false)
	for !l.skip(closing) {
		if l.rest == "" {
			return fmt.Errorf(`a %s is never closed; close it, or write \%[1]s for a plain one`, closing)
		}
		if err := read(); err != nil {
			return err
		}
	}
	l.endPart(true)
	l.word[len(l.word)-1].Verbatim = closing == "'"
	return nil
}

func (l *lexer) literalCharacter() error {
	l.take(1)
	return nil
}

func (l *lexer) doubleQuotedCharacter() error {
	if len(l.rest) > 1 && l.rest[0] == '\\' && strings.IndexByte("\"\\$`", l.rest[1]) >= 0 {
		l.rest = l.rest[1:]
		l.take(1)
		if l.text[len(l.text)-1] == '$' {
			l.endPart(true) // So that Lookalikes does not take it for the start of a variable.
		}
		return nil
	}
	return l.character(true)
}

func (l *lexer) escapedCharacter() error {
	if !l.skip(`\`) {
		l.take(1)
		return nil
	}
	if l.rest != "" {
		if at := strings.IndexByte(escapeLetters, l.rest[0]); at >= 0 {
			l.text = append(l.text, escapedBytes[at])
			l.rest = l.rest[1:]
			return nil
		}
	}
	if len(l.rest) >= 3 && l.rest[0] == 'x' {
		if b, err := strconv.ParseUint(l.rest[1:3], 16, 8); err == nil {
			l.text = append(l.text, byte(b))
			l.rest = l.rest[3:]
			return nil
		}
	}
	return errors.New(`in $'…' a backslash must start \n, \r, \t, \e, \\, \' or \xHH`)
}

// json reads the rest of the word as JSON. Quotes are kept, and a blank does not end the word while a
// bracket or a string is open.
func (l *lexer) json() error {
	depth := 0
	inString := false
	for l.rest != "" && (depth > 0 || inString || !l.atBlank()) {
		switch c := l.rest[0]; {
		case inString && c == '\\' && len(l.rest) > 1:
			l.take(2)
			continue
		case c == '"':
			inString = !inString
		case !inString && (c == '{' || c == '['):
			depth++
		case !inString && (c == '}' || c == ']'):
			depth--
		}
		if err := l.character(false); err != nil {
			return err
		}
	}
	return nil
}

// typographic holds what web pages and word processors put in place of the language's own characters.
const typographic = "\u00a0\u202f\u200b\ufeff‘’“”–—"

// checkTypography returns an error if text starts with a typographic character. Quotes and dashes are
// errors only when opening is true, at the start of a word or value; elsewhere they are ordinary prose.
func checkTypography(text string, opening bool) error {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == '\u00a0' || r == '\u202f':
		return fmt.Errorf("a no-break space (%U) stands where a plain space should; "+
			"retype it, or quote it if it is meant", r)
	case r == '\u200b' || r == '\ufeff':
		return fmt.Errorf("there is an invisible zero-width space (%U) here; retype the line", r)
	case opening && strings.ContainsRune("‘’“”", r):
		return fmt.Errorf(`a curly quote %c (%U) stands where a straight one should; retype it as ' or "`, r, r)
	case opening && strings.ContainsRune("–—", r) && len(text) > size && text[size] != ' ':
		return fmt.Errorf("a long dash %c (%U) stands where - or -- should; retype it", r, r)
	}
	return nil
}
