package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Template is the text of a file in which variables are expanded, as they are in a frame's body.
type Template struct {
	file string
	// mark is the file's byte order mark, which would hide that the rest is JSON.
	mark string
	body Word
}

// ParseTemplate finds the variables in a file's text. Its errors, and those of Expand, start with the file and the line.
func ParseTemplate(file, text string) (*Template, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is not text in UTF-8, so no variables can be expanded in it", file)
	}
	rest := strings.TrimPrefix(text, "\ufeff")
	body, err := template(rest, 0, nil)
	if mistake, placed := errors.AsType[*Error](err); placed {
		return nil, fmt.Errorf("%s: %w", Pos{file, 1 + strings.Count(rest[:mistake.Offset], "\n")}, mistake.Err)
	}
	return &Template{file: file, mark: text[:len(text)-len(rest)], body: body.asJSONBody()}, err
}

// Variables returns the names of the variables that it uses.
func (t *Template) Variables() []string { return t.body.Variables() }

// Expand returns the text with the variables' values.
func (t *Template) Expand(lookup Lookup) (string, error) {
	text, failed, err := t.body.expand(lookup)
	if err != nil {
		return "", fmt.Errorf("%s: %w", Pos{t.file, 1 + strings.Count(t.body[:failed].String(), "\n")}, err)
	}
	return t.mark + text, nil
}
