package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"
)

// unsafe is true of what a terminal would obey rather than show: controls, and the overrides that reorder a line.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// Safe returns text as one line that a terminal will only show.
func Safe(text string) string { return escape(text, "") }

// safeLines is Safe, but keeps line breaks and tabs.
func safeLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unsafe(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// name shows a name or key, so that an empty one can be seen.
func name(text string) string {
	if text == "" {
		return "''"
	}
	return Safe(text)
}

// Count returns "1 message" or "2 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Fold joins up to most names, and counts the rest.
func Fold(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// style decides whether text is coloured.
type style struct{ colour bool }

func (s style) paint(attribute color.Attribute, text string) string {
	if !s.colour || attribute == color.Reset || text == "" {
		return text
	}
	c := color.New(attribute)
	c.EnableColor() // the package's own guess looks only at standard output
	return c.Sprint(text)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
