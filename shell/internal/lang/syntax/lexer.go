package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Inside $'…', escapedBytes[i] is written as a backslash followed by escapeLetters[i].
const (
	escapedBytes  = "\n\r\t\x1b\\'"
	escapeLetters = `nrte\'`
)

const blanks = " \t"

// lexer reads the words of a step, a line at a time.
type lexer struct {
	rest string
	// end is the offset in the whole text at which rest ends.
	end   int
	marks *marks
	// goesOn lets a word go on over the next lines, and open says what such a word is waiting for.
	goesOn bool
	open   opening

	word Word
	text []byte // the part being read
	// jsonValue is true for the word after --json, where PATH=[…] and PATH={…} keep their quotes.
	jsonValue bool
}

// opening is a quote or a bracket that is not yet closed.
type opening struct {
	// quote is ', " or $' in a quoted string, and " in a string of JSON's.
	quote   string
	quoteAt int
	// inJSON is true in a JSON value, in which depth brackets are open. The first of them is at bracketAt.
	inJSON    bool
	depth     int
	bracketAt int
}

// errOpen says that the line has ended in the middle of a word. Given the next line, the lexer goes on with that word.
var errOpen = errors.New("the word goes on in the next line")

// offset returns the place in the whole text of the next byte.
func (l *lexer) offset() int { return l.end - len(l.rest) }

// shorten drops the end of the input, so that only its start is left.
func (l *lexer) shorten(start string) {
	l.end -= len(l.rest) - len(start)
	l.rest = start
}

// template reads text in which only variables are special. start is its offset.
func template(text string, start int, m *marks) (Word, error) {
	l := lexer{rest: text, end: start + len(text), marks: m}
	for l.takeUntil("$"); l.rest != ""; l.takeUntil("$") {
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

// takeUntil takes the input up to the first of some bytes, or all of it.
func (l *lexer) takeUntil(special string) {
	n := strings.IndexAny(l.rest, special)
	if n < 0 {
		n = len(l.rest)
	}
	l.take(n)
}

func (l *lexer) skip(prefix string) bool {
	var found bool
	l.rest, found = strings.CutPrefix(l.rest, prefix)
	return found
}

// character reads one byte, or a variable.
func (l *lexer) character(quoted bool) error {
	start := l.offset()
	switch {
	case l.skip("$${"):
		l.text = append(l.text, "${"...)
	case strings.HasPrefix(l.rest, "${"):
		variable, rest, err := cutVariable(l.rest)
		if err != nil {
			return at(start, err)
		}
		l.endPart(quoted)
		l.word = append(l.word, variable)
		l.rest = rest
		l.marks.addVariable(start, l.offset())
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

func (l *lexer) atJSON() bool { return l.rest != "" && (l.rest[0] == '{' || l.rest[0] == '[') }

// isOpen reports whether the last line ended in the middle of a word.
func (l *lexer) isOpen() bool { return l.open != opening{} }

// next reads one word, or the rest of the one that is open. The input must not be empty.
func (l *lexer) next() (word Word, err error) {
	switch {
	case l.open.inJSON:
		err = l.json()
	case l.isOpen():
		err = l.restOfQuote()
	default:
		l.word = nil
		if l.atJSON() {
			err = l.json()
		}
	}
	for err == nil && !l.atBlank() {
		err = l.element()
	}
	if err != nil {
		return nil, err
	}
	l.endPart(false)
	return l.word, nil
}

// element reads the next element of a word: a JSON value, a quoted string, an escape, a variable or one byte.
func (l *lexer) element() error {
	startsWord := len(l.word) == 0 && len(l.text) == 0
	startsValue := len(l.text) > 0 && strings.IndexByte(":=", l.text[len(l.text)-1]) >= 0
	if err := checkTypography(l.rest, startsWord || startsValue); err != nil {
		return at(l.offset(), err)
	}
	switch {
	case l.skip(":="):
		l.text = append(l.text, ":="...)
		return l.json()
	case l.startsJSONValue():
		l.take(1)
		return l.json()
	case l.skip("$'"):
		return l.quoted("$'")
	case l.skip("'"):
		return l.quoted("'")
	case l.skip(`"`):
		return l.quoted(`"`)
	case l.skip(`\`):
		if l.rest == "" {
			return at(l.offset()-1, errors.New(`a backslash ends the line; only an open bracket or quote continues a step, and \\ is a plain backslash`))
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
	ahead := lexer{rest: l.rest[1:], goesOn: l.goesOn}
	err := ahead.json()
	if err != nil && !ahead.isOpen() {
		return false
	}
	ahead.endPart(false)
	text, _ := ahead.word.Expand(func(string) (string, error) { return "0", nil })
	if ahead.isOpen() {
		return errors.Is(json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
	}
	return json.Valid([]byte(text))
}

// quoted reads a string whose opening quote has just been passed.
func (l *lexer) quoted(quote string) error {
	before, _ := utf8.DecodeLastRune(l.text)
	isApostrophe := quote == "'" && isAlphanumeric(before)
	l.endPart(false)
	open := opening{quote: quote, quoteAt: l.offset() - len(quote)}
	closed, err := l.untilClosed(quote, open.quoteAt)
	switch {
	case closed || err != nil:
		return err
	case !l.goesOn || isApostrophe:
		return open.neverClosed()
	}
	l.open = open
	return errOpen
}

// restOfQuote goes on with a string that began in an earlier line.
func (l *lexer) restOfQuote() error {
	open := l.open
	l.open = opening{}
	closed, err := l.untilClosed(open.quote, l.offset())
	after, _ := utf8.DecodeRuneInString(l.rest)
	switch {
	case err != nil:
		return err
	case !closed:
		l.open = open
		return errOpen
	case isAlphanumeric(after):
		// This quote opens a string of another step, or is an apostrophe. To close ours with it would swallow the steps between.
		return open.neverClosed()
	}
	return nil
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// untilClosed reads a quoted string, which starts at an offset, up to its closing quote or the end of the line.
func (l *lexer) untilClosed(quote string, start int) (closed bool, err error) {
	closing := strings.TrimPrefix(quote, "$")
	for err == nil && l.rest != "" && !strings.HasPrefix(l.rest, closing) {
		switch quote {
		case `"`:
			err = l.doubleQuotedCharacter()
		case "$'":
			err = l.escapedCharacter()
		default:
			l.takeUntil(closing)
		}
	}
	if closed = err == nil && l.skip(closing); closed {
		l.endPart(true)
		l.word[len(l.word)-1].Verbatim = closing == "'"
	}
	l.marks.add(start, l.offset(), Quoted)
	return closed, err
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
	return at(l.offset()-1, errors.New(`in $'…' a backslash must start \n, \r, \t, \e, \\, \' or \xHH`))
}

// json reads the rest of the word as JSON. Quotes are kept, and a blank does not end the word while a
// bracket or a string is open.
func (l *lexer) json() (err error) {
	open, start, line := l.open, l.offset(), l.rest
	l.open = opening{}
	for err == nil && l.rest != "" && (open.depth > 0 || open.quote != "" || !l.atBlank()) {
		if open.quote != "" && l.rest[0] == '\\' && len(l.rest) > 1 {
			l.take(2)
			continue
		}
		open.pass(l.rest[0], l.offset())
		parts := len(l.word)
		err = l.character(false)
		if isVariable := len(l.word) > parts; isVariable {
			l.word[len(l.word)-1].InJSONString = open.quote != ""
		}
		if err == nil && (open.depth > 0 || open.quote != "") {
			l.takeUntil(`"\${}[]`)
		}
	}
	l.marks.addJSON(start, line[:len(line)-len(l.rest)])
	if err == nil && l.goesOn && (open.depth > 0 || open.quote != "") {
		open.inJSON = true
		l.open = open
		return errOpen
	}
	return err
}

// pass takes note of a byte of JSON that is not escaped.
func (o *opening) pass(c byte, offset int) {
	switch {
	case c == '"' && o.quote == "":
		o.quote, o.quoteAt = `"`, offset
	case c == '"':
		o.quote = ""
	case o.quote != "":
	case c == '{' || c == '[':
		if o.depth++; o.depth == 1 {
			o.bracketAt = offset
		}
	case c == '}' || c == ']':
		o.depth--
	}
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
