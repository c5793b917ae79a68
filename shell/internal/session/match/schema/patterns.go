package schema

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2"

	"stompsh/gateway/lazy"
)

// matchTimeout limits one match of a pattern that needs backtracking.
const matchTimeout = time.Second

// matcher reports whether a text holds a match of a pattern. Its only error is that time ran out.
type matcher func(text string) (bool, error)

// propertyKind matches the start of \p{Script=Greek} and its like, which both engines know as \p{Greek}.
var propertyKind = lazy.Regexp(`(\\[pP]\{)(?:Script|sc|General_Category|gc)=`)

// compilePattern compiles a regular expression of ECMAScript. It prefers Go's engine, which takes linear time,
// but has no look-around, no back-references and no \uXXXX.
func compilePattern(pattern string) (matcher, error) {
	pattern = propertyKind().ReplaceAllString(pattern, "$1")
	if linear, err := regexp.Compile(pattern); err == nil {
		return func(text string) (bool, error) { return linear.MatchString(text), nil }, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = matchTimeout
	return backtracking.MatchString, nil
}

// matches tries one of the schema's patterns. If that runs out of time, the whole value fails and no other is tried:
// as a mere mismatch, it would satisfy a "not".
func (c *check) matches(pattern, text string) bool {
	if *c.unjudged != "" {
		return false
	}
	matched, err := c.patterns[pattern](text)
	if err != nil {
		*c.unjudged = "the pattern " + quote(pattern) + " takes more than the limit of " + matchTimeout.String() + " on " + quote(text)
	}
	return matched
}
