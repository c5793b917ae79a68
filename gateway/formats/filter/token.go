package filter

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/lazy"
)

// RabbitMQ's limits on an expression. The one on tokens bounds its depth too.
const (
	maxCharacters = 4096
	maxTokens     = 200
)

// SyntaxError is what is wrong with an SQL expression, and where.
type SyntaxError struct {
	// Offset is in bytes from 0, and Column in characters from 1. Both count from the start of the expression.
	Offset, Column int
	Problem        string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("at character %d: %s", e.Column, e.Problem) }

func errorAt(source string, offset int, format string, args ...any) *SyntaxError {
	return &SyntaxError{offset, utf8.RuneCountInString(source[:offset]) + 1, fmt.Sprintf(format, args...)}
}

type tokenKind int

const (
	endToken tokenKind = iota
	// signToken is a keyword, an operator or punctuation.
	signToken
	nameToken
	stringToken
	// constantToken is any literal but a string.
	constantToken
)

type token struct {
	kind   tokenKind
	text   string
	offset int
	// read gives the value of a name or a literal.
	read term
}

var tokenPattern = lazy.Regexp(`^(?:` +
	`[a-zA-Z][a-zA-Z_-]*\.[a-zA-Z]\w*|[a-zA-Z]\w*|\[(?:[^\[\]]|\[\[|\]\])*\]|` +
	`0x(?:[0-9A-F]{2})+|\d+(?:\.\d+(?:E[+-]?\d+)?)?|'(?:[^']|'')*'|"(?:[^"]|"")*"|` +
	`<>|!=|[<>]=?|[-=+*/%(),])`)

var (
	keywords = []string{"AND", "OR", "NOT", "LIKE", "IN", "IS", "NULL", "ESCAPE", "UTC", "TRUE", "FALSE"}
	// reserved are words of the standard that RabbitMQ lacks, and does not take for names either.
	reserved = []string{"EXISTS", "NAN", "INF", "LOWER", "UPPER", "LEFT", "RIGHT", "SUBSTRING", "DATE"}
)

// tokenize returns tokens of which the last is an endToken.
func tokenize(source string) (tokens []token, err *SyntaxError) {
	if err := checkCharacters(source); err != nil {
		return nil, err
	}
	for rest := source; ; {
		rest = strings.TrimLeft(rest, " \t\f\n\r")
		t := token{text: tokenPattern().FindString(rest), offset: len(source) - len(rest)}
		switch {
		case rest == "":
			return append(tokens, t), nil
		case t.text == "":
			return nil, errorAt(source, t.offset, "%s", whyNoToken(rest))
		case len(tokens) == maxTokens:
			return nil, errorAt(source, t.offset, "an expression may have %d tokens at most", maxTokens)
		}
		if problem := t.interpret(); problem != "" {
			return nil, errorAt(source, t.offset, "%s", problem)
		}
		tokens = append(tokens, t)
		rest = rest[len(t.text):]
	}
}

func checkCharacters(source string) *SyntaxError {
	count := 0
	for offset, r := range source {
		count++
		if count > maxCharacters {
			return errorAt(source, offset, "an expression may have %d characters at most", maxCharacters)
		}
		if r == utf8.RuneError && !strings.HasPrefix(source[offset:], string(utf8.RuneError)) {
			return errorAt(source, offset, "this is not UTF-8")
		}
	}
	return nil
}

func whyNoToken(rest string) string {
	r, _ := utf8.DecodeRuneInString(rest)
	switch r {
	case '\'', '"':
		return "this string is not closed"
	case '[':
		return "this name is not closed; a bracket inside it is written twice"
	case '&':
		return "unexpected '&'; write AND"
	case '|':
		return "unexpected '|'; write OR"
	}
	return fmt.Sprintf("unexpected %q", r)
}

// interpret sets the token's kind and value from its text, or says what is wrong with it.
func (t *token) interpret() (problem string) {
	switch first := t.text[0]; {
	case first == '\'' || first == '"':
		t.kind = stringToken
		t.read = constant(t.unquoted())
	case first == '[':
		name := t.text[1 : len(t.text)-1]
		if strings.ContainsFunc(name, isControl) {
			return "a name cannot hold a control character"
		}
		t.kind = nameToken
		t.read = applicationTerm(strings.ReplaceAll(strings.ReplaceAll(name, "[[", "["), "]]", "]"))
	case first >= '0' && first <= '9':
		return t.interpretDigits()
	case first >= 'A':
		return t.interpretWord()
	default:
		t.kind = signToken
	}
	return ""
}

func (t *token) unquoted() string {
	quote := t.text[:1]
	return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// interpretDigits relies on tokenPattern for the form of the text.
func (t *token) interpretDigits() (problem string) {
	t.kind = constantToken
	switch {
	case strings.HasPrefix(t.text, "0x"):
		binary, _ := hex.DecodeString(t.text[2:])
		t.read = constant(string(binary))
	case strings.Contains(t.text, "."):
		f, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			return "this number is too large"
		}
		t.read = constant(f)
	default:
		n, _ := new(big.Int).SetString(t.text, 10)
		t.read = constant(narrow(n))
	}
	return ""
}

func (t *token) interpretWord() (problem string) {
	switch upper := strings.ToUpper(t.text); {
	case t.text == "TRUE" || t.text == "FALSE":
		t.kind = constantToken
		t.read = constant(t.text == "TRUE")
	case slices.Contains(keywords, t.text):
		t.kind = signToken
	case slices.Contains(keywords, upper):
		return fmt.Sprintf("write %s in capitals, or [%s] for a property of that name", upper, t.text)
	case slices.Contains(reserved, upper):
		return fmt.Sprintf("%s is reserved and not supported; write [%s] for a property of that name", upper, t.text)
	case strings.Contains(t.text, "."):
		return t.interpretField()
	default:
		t.kind = nameToken
		t.read = applicationTerm(t.text)
	}
	return ""
}

func (t *token) interpretField() (problem string) {
	t.kind = nameToken
	switch section, field, _ := strings.Cut(t.text, "."); section {
	case "application_properties", "a":
		t.read = applicationTerm(field)
	case "header", "h":
		if field != "priority" {
			return "of the header, only priority can be read"
		}
		t.read = func(m *message) value { return m.priority }
	case "properties", "p":
		index := propertyIndex(strings.ReplaceAll(field, "_", "-"))
		if index < 0 {
			return fmt.Sprintf("there is no property %s; there are %s", field, propertyNames())
		}
		t.read = func(m *message) value { return m.property(index) }
	default:
		return fmt.Sprintf("%s is none of header, properties and application_properties; "+
			"write [%s] for a property of that name", section, t.text)
	}
	return ""
}

func propertyNames() string {
	var names []string
	for _, p := range properties {
		names = append(names, strings.ReplaceAll(p.name, "-", "_"))
	}
	return strings.Join(names, ", ")
}
