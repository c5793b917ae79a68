package filter

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// These stand among a pattern's characters, and are none themselves.
const (
	noEscape rune = -1 - iota
	anyOne
	anyRun
)

// compileLike returns a function that matches a pattern, or says what is wrong with the pattern.
func compileLike(pattern string, escape rune) (matches func(subject string) value, problem string) {
	var parts []rune
	isEscaped := false
	for _, r := range pattern {
		switch {
		case r == escape && !isEscaped:
			isEscaped = true
			continue
		case isControl(r):
			return nil, "a pattern cannot hold a control character"
		case r == '_' && !isEscaped:
			r = anyOne
		case r == '%' && !isEscaped:
			r = anyRun
		}
		isEscaped = false
		parts = append(parts, r)
	}
	if isEscaped {
		return nil, "this pattern ends in its escape character"
	}
	return matcherOfParts(parts), ""
}

// matcherOfParts compares bytes if there is no wildcard but one %, as RabbitMQ does.
func matcherOfParts(parts []rune) func(subject string) value {
	run := slices.Index(parts, anyRun)
	switch {
	case slices.Contains(parts, anyOne) || slices.Contains(parts[run+1:], anyRun):
		return newAutomaton(parts).matches
	case run < 0:
		whole := string(parts)
		return func(subject string) value { return subject == whole }
	}
	prefix, suffix := string(parts[:run]), string(parts[run+1:])
	return func(subject string) value {
		rest, hasPrefix := strings.CutPrefix(subject, prefix)
		return hasPrefix && strings.HasSuffix(rest, suffix)
	}
}

// automaton follows all the ways to match a pattern at once, so it reads a subject once and never backtracks.
// State n means that n characters of the pattern have matched. A set of states has a bit for each, 64 to a word.
type automaton struct {
	// afterAny holds the states that any character leads to, and loops those that a % follows.
	afterAny, loops []uint64
	// after holds the states that each character of the pattern leads to.
	after map[rune][]someStates
	final int
}

// someStates is one word of a set of states.
type someStates struct {
	word int
	bits uint64
}

func newAutomaton(parts []rune) *automaton {
	words := len(parts)/64 + 1
	a := &automaton{afterAny: make([]uint64, words), loops: make([]uint64, words), after: map[rune][]someStates{}}
	for _, r := range parts {
		if r != anyRun {
			a.final++
		}
		word, bit := a.final/64, uint64(1)<<(a.final%64)
		switch r {
		case anyRun:
			a.loops[word] |= bit
		case anyOne:
			a.afterAny[word] |= bit
		default:
			a.leadTo(r, word, bit)
		}
	}
	return a
}

func (a *automaton) leadTo(r rune, word int, bit uint64) {
	states := a.after[r]
	if last := len(states) - 1; last >= 0 && states[last].word == word {
		states[last].bits |= bit
	} else {
		a.after[r] = append(states, someStates{word, bit})
	}
}

// matches has the habits of the regular expression that RabbitMQ uses: it is unknown for what is not UTF-8,
// no wildcard matches a line feed, and one at the end is ignored.
func (a *automaton) matches(subject string) value {
	if !utf8.ValidString(subject) {
		return nil
	}
	subject = strings.TrimSuffix(subject, "\n")
	if strings.Contains(subject, "\n") {
		return false
	}
	states := make([]uint64, len(a.loops))
	states[0] = 1
	for _, r := range subject {
		var carry uint64
		own := a.after[r]
		for i, now := range states {
			allowed := a.afterAny[i]
			if len(own) > 0 && own[0].word == i {
				allowed |= own[0].bits
				own = own[1:]
			}
			states[i] = (now<<1|carry)&allowed | now&a.loops[i]
			carry = now >> 63
		}
	}
	return states[a.final/64]>>(a.final%64)&1 == 1
}
