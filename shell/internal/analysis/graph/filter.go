package graph

import (
	"regexp"
	"slices"
	"strings"
)

var globToRegexp = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// NameFilter returns a function that reports whether any of some names fits a pattern.
// A pattern with * or ? must match a whole name. Any other need only be part of it.
func NameFilter(pattern string) func(names ...string) bool {
	matches := func(name string) bool { return strings.Contains(name, pattern) }
	if strings.ContainsAny(pattern, "*?") {
		// A pattern that cannot be compiled, such as one that is not UTF-8, is taken as plain text.
		glob, err := regexp.Compile("(?s)^" + globToRegexp.Replace(regexp.QuoteMeta(pattern)) + "$")
		if err == nil {
			matches = glob.MatchString
		}
	}
	return func(names ...string) bool { return slices.ContainsFunc(names, matches) }
}
