package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	// matchTimeout limits one match of a pattern that needs backtracking. Matching happens under the engine's lock.
	matchTimeout = 100 * time.Millisecond
	// maxTimeouts is how often such a pattern may run out of time before it is no longer tried.
	maxTimeouts = 3
)

// compilePattern compiles the pattern of a policy or a permission.
func compilePattern(pattern string) (matches func(name string) bool, _ error) {
	if matches := compileLinear(pattern); matches != nil {
		return matches, nil
	}
	backtracking, err := compileBacktracking(pattern)
	if err != nil {
		return nil, err
	}
	timeouts := 0
	return func(name string) bool {
		if timeouts == maxTimeouts {
			return false
		}
		matched, err := backtracking.MatchString(name) // A timeout counts as no match, as in RabbitMQ.
		if err != nil {
			timeouts++
		}
		return matched
	}, nil
}

// compileLinear returns nil unless Go's linear-time engine can match the pattern. That engine has no look-around,
// but the usual kind, which leaves out some names as in ^(?!amq\.), is the same as a second pattern.
func compileLinear(pattern string) (matches func(name string) bool) {
	if whole, err := regexp.Compile(pattern); err == nil {
		return whole.MatchString
	}
	inside, excludes := strings.CutPrefix(pattern, "^(?!")
	excluded, rest, closed := strings.Cut(inside, ")")
	if !excludes || !closed {
		return nil
	}
	// The exclusion need not apply to every match if the rest has an alternative, or begins with a quantifier.
	if strings.Contains(rest, "|") || strings.IndexAny(rest, "*+?{") == 0 {
		return nil
	}
	unwanted, err := regexp.Compile("^(?:" + excluded + ")")
	if err != nil {
		return nil
	}
	wanted, err := regexp.Compile("^" + rest)
	if err != nil {
		return nil
	}
	return func(name string) bool { return !unwanted.MatchString(name) && wanted.MatchString(name) }
}

func compileBacktracking(pattern string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(pattern, regexp2.None)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return compiled, nil
}

// checkPatternSpeed refuses a policy's pattern that runs out of time on the name of a queue or an exchange.
func (v *vhost) checkPatternSpeed(pattern string) error {
	if compileLinear(pattern) != nil {
		return nil
	}
	backtracking, err := compileBacktracking(pattern)
	if err != nil {
		return nil // It is refused as invalid when the policy is added.
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(v.queues)), maps.Keys(v.exchanges)) {
		if _, err := backtracking.MatchString(name); err != nil {
			return invalidPolicy("the pattern takes more than the limit of %v on the name '%s'; "+
				"avoid a repeat within a repeat", matchTimeout, name)
		}
	}
	return nil
}

// prefixOf returns the text that starts every name which matches, as far as that is plain to see.
func prefixOf(pattern string) string {
	linear, err := regexp.Compile(pattern)
	if err != nil || !strings.HasPrefix(pattern, "^") || strings.Contains(pattern, "|") {
		return ""
	}
	prefix, _ := linear.LiteralPrefix()
	return prefix
}
