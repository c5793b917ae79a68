package assist

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/text/secret"
)

const (
	maxSuggestions = 200
	// maxValue is the length of the longest text that is offered. It is beyond that of any name or key, even when escaped.
	maxValue = 2048
)

// menu gathers the suggestions for one place.
type menu struct {
	secrets *secret.Masker
	// start is the offset of the text that a suggestion replaces.
	start int
	// lead starts every suggestion as it stands, and typed is the value so far, without its quotes.
	lead, typed string
	// write returns a value as it must be typed, or "" if it cannot be.
	write func(value string) string

	found []editor.Suggestion
	// inside holds the names that have the typed word further in. They are offered if nothing starts with it.
	inside  []editor.Suggestion
	offered map[string]bool
}

// offer suggests a value that completes a word, if what has been typed starts it.
func (m *menu) offer(value, description string) { m.add(value, "", description, false) }

func (m *menu) offerAll(values []string) {
	for _, value := range values {
		m.offer(value, "")
	}
}

// offerStart suggests the start of a word. tail follows the value outside its quotes.
func (m *menu) offerStart(value, tail, description string) { m.add(value, tail, description, true) }

func (m *menu) offerNames(names []string) {
	for _, name := range names {
		m.addName("", name, false)
	}
}

// addName suggests a name after a prefix that has been typed, if the rest of the word is anywhere in it.
func (m *menu) addName(prefix, name string, unfinished bool) {
	switch {
	case strings.HasPrefix(prefix+name, m.typed):
		m.addTo(&m.found, prefix+name, "", "", unfinished)
	case strings.Contains(name, strings.TrimPrefix(m.typed, prefix)):
		m.addTo(&m.inside, prefix+name, "", "", unfinished)
	}
}

func (m *menu) add(value, tail, description string, unfinished bool) {
	if strings.HasPrefix(value+tail, m.typed) {
		m.addTo(&m.found, value, tail, description, unfinished)
	}
}

func (m *menu) addTo(list *[]editor.Suggestion, value, tail, description string, unfinished bool) {
	if value == "" || len(value) > maxValue || m.secrets.Text(value) != value {
		return
	}
	written := m.write(value)
	text := m.lead + written + tail
	if written == "" || m.offered[text] {
		return
	}
	if m.offered == nil {
		m.offered = map[string]bool{}
	}
	m.offered[text] = true
	*list = append(*list, editor.Suggestion{Text: text, Description: render.Safe(m.secrets.Text(description)), Unfinished: unfinished})
}

// completion returns the first suggestions. If there are more, it ends with the one that has least in common with
// the first, so that what the list shares is what all of them share.
func (m *menu) completion() editor.Completion {
	found := m.found
	if len(found) == 0 {
		found = m.inside
	}
	if len(found) > maxSuggestions {
		shared := func(s editor.Suggestion) (n int) {
			for first := found[0].Text; n < min(len(first), len(s.Text)) && first[n] == s.Text[n]; {
				n++
			}
			return n
		}
		last := slices.MinFunc(found[maxSuggestions-1:], func(a, b editor.Suggestion) int { return shared(a) - shared(b) })
		last.Description = fmt.Sprintf("and %d more", len(found)-maxSuggestions)
		found = append(found[:maxSuggestions-1], last)
	}
	return editor.Completion{Start: m.start, Suggestions: found}
}

func asItStands(value string) string { return value }

// asWord is syntax.Quote for the prompt, where a bare | or > would start a pipe, and a bare = may make a key an argument.
func asWord(value string) string {
	quoted := syntax.Quote(value)
	if quoted == value && (strings.IndexAny(value, "|>") == 0 || strings.Contains(value, "=")) {
		return "'" + value + "'"
	}
	return quoted
}

// inHeaderLine writes a value for a frame of several lines, which has no quotes and no escapes but $${.
func inHeaderLine(value string) string {
	if !isPrintable(value) || strings.TrimSpace(value) != value || strings.Contains(value, "^@") {
		return ""
	}
	return strings.ReplaceAll(value, "${", "$${")
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}
