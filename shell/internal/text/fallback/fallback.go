// Package fallback finds the defaults of variables, as in ${env.HOST:-localhost}. The lexer and the masker must agree on them.
package fallback

import "strings"

// Separator stands between a variable's name and its default.
const Separator = ":-"

// maxDepth limits how deeply defaults hold variables with defaults.
const maxDepth = 16

// Default is the default of one variable.
type Default struct {
	// Name is the variable's.
	Name string
	// Start and End are the default's place in the text, with any quotes. The variable's closing brace is at End.
	Start, End int
}

// Leading returns the default of the variable that text starts with. It reports false if there is none, or it is not closed in its line.
func Leading(text string) (Default, bool) { return leading(text, 0) }

func leading(text string, depth int) (Default, bool) {
	rest, isVariable := strings.CutPrefix(text, "${")
	// Within a query of a JSON path, or after an escape, a colon belongs to the name.
	colon := strings.IndexAny(rest, ":}$(\"\\\n")
	if !isVariable || colon < 1 || !strings.HasPrefix(rest[colon:], Separator) || depth == maxDepth {
		return Default{}, false
	}
	d := Default{Name: rest[:colon], Start: len("${") + colon + len(Separator)}
	length := lengthOf(text[d.Start:], depth)
	d.End = d.Start + length
	return d, length >= 0
}

// lengthOf returns the length of the default that text starts with, or -1 if it has no end.
func lengthOf(text string, depth int) int {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		if end := 1 + strings.IndexAny(text[1:], text[:1]+"\n"); end > 0 && strings.HasPrefix(text[end:], text[:1]+"}") {
			return end + 1
		}
	}
	for at := 0; at < len(text) && text[at] != '\n'; at++ {
		switch {
		case text[at] == '}':
			return at
		case strings.HasPrefix(text[at:], "$${"):
			at += len("${")
		case strings.HasPrefix(text[at:], "${"):
			inner, hasDefault := leading(text[at:], depth+1)
			if !hasDefault {
				inner.End = strings.IndexAny(text[at:], "}\n")
			}
			if inner.End < 0 || text[at+inner.End] != '}' || !hasDefault && strings.Contains(text[at+1:at+inner.End], "${") {
				return -1
			}
			at += inner.End
		}
	}
	return -1
}

// In returns the defaults in a text, in order, without those that stand inside another.
func In(text string) (found []Default) {
	if !strings.Contains(text, Separator) {
		return nil
	}
	for from := 0; ; {
		at := strings.Index(text[from:], "${")
		if at < 0 {
			return found
		}
		from += at
		d, ok := Leading(text[from:])
		if !ok {
			// A default that is never closed would otherwise be read again from each later variable in its line.
			if d.Name != "" {
				line, _, _ := strings.Cut(text[from:], "\n")
				from += len(line) - len("${")
			}
			from += len("${")
			continue
		}
		found = append(found, Default{Name: d.Name, Start: from + d.Start, End: from + d.End})
		from += d.End
	}
}
