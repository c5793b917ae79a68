package dialect

import (
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
)

// springReaches follows Spring's simple broker as it is usually set up: behind /topic and /queue, with slashes between words.
func springReaches(pattern, destination string) Verdict {
	isBrokers := func(name string) bool { return strings.HasPrefix(name, "/topic") || strings.HasPrefix(name, "/queue") }
	if !isBrokers(destination) {
		return unknown("outside /topic and /queue, the application decides where a message goes")
	}
	verdict := matchesAnt(pattern, destination)
	if verdict == reaches && !isBrokers(pattern) {
		return unknown("the broker passes over a subscription that does not start with one of its prefixes")
	}
	return verdict
}

// matchesAnt matches as Spring's AntPathMatcher does: ** is any number of segments, and *, ? and {name} stay within one.
func matchesAnt(pattern, path string) Verdict {
	if strings.HasPrefix(pattern, "/") != strings.HasPrefix(path, "/") {
		return misses
	}
	isSlash := func(r rune) bool { return r == '/' }
	parts, segments := strings.FieldsFunc(pattern, isSlash), strings.FieldsFunc(path, isSlash)
	// matched[n] is true if the pattern so far matches the first n segments.
	matched := make([]bool, len(segments)+1)
	matched[0] = true
	hasAny := slices.Contains(parts, "**")
	for i, part := range parts {
		if i == len(parts)-1 && part == "*" && !hasAny && strings.HasSuffix(path, "/") && matched[len(segments)] {
			return reaches // The last * also matches the nothing after a last slash.
		}
		segment, err := antSegment(part)
		if err != nil {
			return unknown("its regular expression is one that only Java reads")
		}
		next := make([]bool, len(matched))
		for n := range next {
			if part == "**" {
				next[n] = matched[n] || n > 0 && next[n-1]
			} else {
				next[n] = n > 0 && matched[n-1] && segment.MatchString(segments[n-1])
			}
		}
		matched = next
	}
	sameEnd := strings.HasSuffix(pattern, "/") == strings.HasSuffix(path, "/")
	switch {
	case !matched[len(segments)]:
		return misses
	case sameEnd || hasAny && parts[len(parts)-1] == "**":
		return reaches
	case hasAny:
		return unknown("whether a last slash counts after ** depends on the release of Spring")
	}
	return misses
}

// antWildcard matches ?, * and a variable, whose regular expression may have braces of its own.
var antWildcard = lazy.Regexp(`[?*]|\{(?:[^{}]|\{[^{}]+\})+\}`)

// antSegment turns one segment of a pattern into a regular expression.
func antSegment(part string) (*regexp.Regexp, error) {
	var expression strings.Builder
	from := 0
	for _, at := range antWildcard().FindAllStringIndex(part, -1) {
		expression.WriteString(regexp.QuoteMeta(part[from:at[0]]))
		wildcard := part[at[0]:at[1]]
		_, own, hasOwn := strings.Cut(strings.TrimSuffix(wildcard, "}"), ":")
		switch {
		case hasOwn:
			expression.WriteString("(?:" + own + ")")
		case wildcard == "?":
			expression.WriteString(".")
		default:
			expression.WriteString(".*")
		}
		from = at[1]
	}
	return regexp.Compile("^" + expression.String() + regexp.QuoteMeta(part[from:]) + "$")
}
