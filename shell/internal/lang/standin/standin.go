// Package standin puts variables in place of values in a step, without changing what the step means.
package standin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
)

// formats are the ways to write a variable: anywhere else, within single quotes, and within $'…'.
var formats = []string{"${%s}", "'${%s}'", "'${%s}$'"}

// Reference returns what to write for a variable that has the given value.
type Reference func(variable, value string) string

// Substitute puts variables in place of values in a step's text. Inside single quotes a variable
// would not expand, so it tries each way of writing one, and takes the first that means the same.
// If none does, the text stays as it is. rewrite returns the text with a reference for each value.
func Substitute(text string, rewrite func(Reference) string) string {
	values := map[string]string{}
	for _, format := range formats {
		candidate := rewrite(func(variable, value string) string {
			values[variable] = value
			return fmt.Sprintf(format, variable)
		})
		if candidate == text || slices.Equal(expandedWords(candidate, values), expandedWords(text, values)) {
			return candidate
		}
	}
	return text
}

// InJSON returns text as a word of JSON, with variables in place of the values that stand, escaped, in its strings.
// It reports false if text cannot be written in that way. values must have the longest first.
func InJSON(text string, values []string, variableFor map[string]string) (string, bool) {
	replacements := []string{"${", "$${"}
	valueOf := map[string]string{}
	for _, value := range values {
		replacements = append(replacements, syntax.EscapeJSON(value), "${"+variableFor[value]+"}")
		valueOf[variableFor[value]] = value
	}
	word := strings.NewReplacer(replacements...).Replace(text)
	return word, slices.Equal(expandedWords("set "+word+" end", valueOf), []string{"set", text, "end"})
}

// marker is no character, and is left alone by the escapes of a JSON string.
const marker = "\uffff"

// expandedWords returns a step's words, with the given variables expanded.
func expandedWords(text string, values map[string]string) (expanded []string) {
	steps, _ := syntax.Parse(strings.NewReader(text), "") // a mistake leaves no words, which equal nothing
	lookup := func(name string) (string, error) {
		// Any other variable becomes a marker that no literal text equals.
		return cmp.Or(values[name], marker+name), nil
	}
	for _, st := range steps {
		words := st.Words
		if st.Frame != nil {
			words = append(words, st.Frame.Body)
			for _, h := range st.Frame.Headers {
				words = append(words, h.Name, h.Value)
			}
		}
		for _, word := range words {
			value, _ := word.Expand(lookup)
			expanded = append(expanded, value)
		}
	}
	return expanded
}
