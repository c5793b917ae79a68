// Package like knows the patterns of --like: JSON in which a string such as "<id>" stands for any value of a kind.
package like

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/wording"
)

// bracketed matches a placeholder, a misspelled one, and either with further < before it, which make it plain text.
var bracketed = lazy.Regexp(`^<+ *\pL[\pL\pN_ -]*>$`)

func isBracketed(text string) bool {
	return strings.HasPrefix(text, "<") && bracketed().MatchString(text)
}

// Escape returns the string that stands in a pattern for exactly this text.
func Escape(text string) string {
	if isBracketed(text) {
		return "<" + text
	}
	return text
}

// Read returns what a pattern's string stands for: a placeholder, or else plain text.
func Read(written string) (_ Placeholder, text string) {
	switch {
	case !isBracketed(written):
		return "", written
	case strings.HasPrefix(written, "<<"):
		return "", written[1:]
	}
	return Placeholder(written), ""
}

// span is where a variable's value stands in a pattern.
type span struct{ start, end int }

// Expand returns the pattern that a word stands for, as valid JSON. A string to which a variable has contributed
// is plain text, whatever it reads as. A placeholder that is the whole pattern needs no quotes.
func Expand(word syntax.Word, lookup syntax.Lookup) (string, error) {
	pattern, err := substitute(word, lookup)
	if err != nil {
		return "", err
	}
	return pattern, checkJSON(pattern)
}

// CheckWord finds the mistakes that do not depend on the values of a word's variables.
func CheckWord(word syntax.Word) error {
	pattern, err := substitute(word, func(string) (string, error) { return "0", nil })
	mayHoldJSON := func(p syntax.Part) bool { return p.Variable && !p.InJSONString }
	if err != nil || slices.ContainsFunc(word, mayHoldJSON) {
		return err
	}
	return checkJSON(pattern)
}

// Check finds a misspelled placeholder in a pattern that has no variables.
func Check(pattern string) error {
	_, err := markStrings(pattern, nil)
	return err
}

func substitute(word syntax.Word, lookup syntax.Lookup) (string, error) {
	var pattern strings.Builder
	var values []span
	for i, part := range word {
		text, err := word[i : i+1].Expand(lookup)
		if err != nil {
			return "", err
		}
		if pattern.Len()+len(text) > syntax.MaxValue {
			return "", fmt.Errorf("with its variables expanded, it is longer than the limit of %d MiB", syntax.MaxValue>>20)
		}
		if part.Variable {
			values = append(values, span{pattern.Len(), pattern.Len() + len(text)})
		}
		pattern.WriteString(text)
	}
	if values == nil && isBracketed(pattern.String()) {
		return markStrings(`"`+pattern.String()+`"`, nil)
	}
	return markStrings(pattern.String(), values)
}

// markStrings escapes each string that overlaps one of the values, and checks the placeholders among the others.
func markStrings(pattern string, values []span) (string, error) {
	var marked strings.Builder
	copied := 0
	for s := range stringValues(pattern) {
		for len(values) > 0 && values[0].end <= s.start {
			values = values[1:]
		}
		text := gjson.Parse(pattern[s.start:s.end]).Str
		placeholder, _ := Read(text)
		switch fromVariable := len(values) > 0 && values[0].start < s.end; {
		case fromVariable && isBracketed(text):
			marked.WriteString(pattern[copied:s.start] + `"` + Escape(text) + `"`)
			copied = s.end
		case placeholder != "" && !slices.Contains(placeholders, string(placeholder)):
			hint := cmp.Or(wording.DidYouMean(text, placeholders), "; they are "+strings.Join(placeholders, ", ")+".")
			return "", fmt.Errorf("%s is no placeholder%s For the plain text, write %s", text, hint, Escape(text))
		}
	}
	return marked.String() + pattern[copied:], nil
}

// stringValues yields the strings of a JSON text, with their quotes, but not its keys. The text need not be valid.
func stringValues(text string) func(yield func(span) bool) {
	return func(yield func(span) bool) {
		start := -1
		for i := 0; i < len(text); i++ {
			switch {
			case text[i] == '\\':
				i++
			case text[i] != '"':
			case start < 0:
				start = i
			default:
				isKey := strings.HasPrefix(strings.TrimLeft(text[i+1:], " \t\r\n"), ":")
				if !isKey && !yield(span{start, i + 1}) {
					return
				}
				start = -1
			}
		}
	}
}

func checkJSON(pattern string) error {
	if err := json.Unmarshal([]byte(pattern), new(json.RawMessage)); err != nil {
		return fmt.Errorf(`it must be JSON, such as {"id": "<id>", "total": 20}: %w`, err)
	}
	return nil
}
