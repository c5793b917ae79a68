package syntax

import (
	"errors"
	"strings"

	"stompsh/shell/internal/text/fallback"
)

// Default is what a variable stands for if it is unset or empty.
type Default struct {
	// Written is its text, with any quotes.
	Written string
	Value   Word
}

var errNoVariable = errors.New("${ starts a variable, such as ${name} or ${name:-default}; write $${ for a plain ${")

// cutVariable returns the variable that text starts with, and the text after it.
func cutVariable(text string) (variable Part, rest string, _ error) {
	d, hasDefault := fallback.Leading(text)
	if hasDefault {
		written := text[d.Start:d.End]
		value, err := defaultWord(written)
		return Part{Text: d.Name, Variable: true, Default: &Default{written, value}}, text[d.End+1:], err
	}
	name, rest, closed := strings.Cut(text[len("${"):], "}")
	if !closed || name == "" || d.Name != "" || strings.Contains(name, "\n") {
		return Part{}, "", errNoVariable
	}
	return Part{Text: name, Variable: true}, rest, nil
}

// defaultWord reads a default. Quotes around the whole of it are dropped, and single ones keep variables as text.
func defaultWord(written string) (Word, error) {
	if last := len(written) - 1; last > 0 && written[0] == written[last] {
		switch written[0] {
		case '\'':
			return Plain(written[1:last]), nil
		case '"':
			written = written[1:last]
		}
	}
	word, err := template(written, 0, nil)
	if err != nil {
		return nil, errNoVariable // Its own place is one within the default.
	}
	return word, nil
}

// Reference returns a variable as it is written.
func (p Part) Reference() string {
	if p.Default != nil {
		return "${" + p.Text + fallback.Separator + p.Default.Written + "}"
	}
	return "${" + p.Text + "}"
}

// Value returns a variable's value, or else its default.
func (p Part) Value(lookup Lookup) (string, error) {
	value, err := lookup(p.Text)
	if p.Default != nil && (err != nil || value == "") {
		return p.Default.Value.Expand(lookup)
	}
	return value, err
}

// Variables returns the names of the word's variables, with those in their defaults.
func (w Word) Variables() (names []string) {
	for _, p := range w {
		if p.Variable {
			names = append(names, p.Text)
		}
		if p.Default != nil {
			names = append(names, p.Default.Value.Variables()...)
		}
	}
	return names
}
