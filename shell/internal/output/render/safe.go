package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnsafe reports whether a terminal would act on r instead of showing it. That is true of control
// characters, Unicode's line and paragraph separators, and the bidirectional controls that reorder a line.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) ||
		r == '\u2028' || r == '\u2029' ||
		r >= '\u202a' && r <= '\u202e' ||
		r >= '\u2066' && r <= '\u2069'
}

// Safe returns text as one line, escaping invalid UTF-8 and every character that a terminal would act on.
func Safe(text string) string { return escape(text, "") }

// safeLines is Safe, but keeps line breaks and tabs.
func safeLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if invalid || isUnsafe(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// name escapes a name or routing key, and shows an empty one as a pair of quotes.
func name(text string) string {
	if text == "" {
		return "''"
	}
	return Safe(text)
}
