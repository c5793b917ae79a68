package diff

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxPrefixes limits the beginnings of keys that are told apart. They double with each * in a pattern such as #.a.*.*.
const maxPrefixes = 5000

var errTooIntricate = errors.New("these bindings are too intricate to compare")

// pattern is a binding's key, in words. Only a topic exchange reads * and # as wildcards.
type pattern struct {
	words   []string
	isTopic bool
}

func patternOf(key string, isTopic bool) pattern {
	if key == "" {
		return pattern{isTopic: isTopic}
	}
	return pattern{strings.Split(key, "."), isTopic}
}

// place is a point in one of the patterns: the number of its words that a key has got past.
type place struct{ pattern, word int }

// prefix is the beginning of a key, with every place to which it can lead.
// Two prefixes with the same places match the same patterns however they go on, so only one needs trying.
type prefix struct {
	words  []string
	places []place
}

// sampleKey stands for all the keys that match just the same patterns.
type sampleKey struct {
	text string
	// matches holds the indexes of those patterns, in order.
	matches []int
}

// patterns are read together, a word of a key at a time.
type patterns []pattern

// sampleKeys returns one key for each combination of the patterns that any key matches, the shortest first.
// The empty key is the least telling, and so comes last.
func (ps patterns) sampleKeys() ([]sampleKey, error) {
	var empty prefix
	for i := range ps {
		empty.places = ps.enter(empty.places, place{i, 0})
	}
	unused := ps.unusedWord()
	prefixes := []prefix{empty}
	seen := map[string]bool{}
	for i := 0; i < len(prefixes); i++ {
		if len(prefixes) > maxPrefixes {
			return nil, errTooIntricate
		}
		for _, word := range append([]string{unused}, ps.wordsAt(prefixes[i].places)...) {
			longer := ps.extend(prefixes[i], word)
			if id := fmt.Sprint(longer.places); !seen[id] {
				seen[id] = true
				prefixes = append(prefixes, longer)
			}
		}
	}

	var keys []sampleKey
	clear(seen)
	for _, p := range append(prefixes[1:], empty) {
		matches := ps.endingAt(p.places)
		if id := fmt.Sprint(matches); !seen[id] {
			seen[id] = true
			keys = append(keys, sampleKey{strings.Join(p.words, "."), matches})
		}
	}
	return keys, nil
}

// unusedWord returns a word that no pattern has, which stands for every such word.
func (ps patterns) unusedWord() string {
	word := "x"
	for n := 2; slices.ContainsFunc(ps, func(p pattern) bool { return slices.Contains(p.words, word) }); n++ {
		word = fmt.Sprint("word", n)
	}
	return word
}

func (ps patterns) isEnd(at place) bool { return at.word == len(ps[at.pattern].words) }

func (ps patterns) wordAt(at place) string { return ps[at.pattern].words[at.word] }

func (ps patterns) hasWildcard(at place, wildcard string) bool {
	return ps[at.pattern].isTopic && !ps.isEnd(at) && ps.wordAt(at) == wildcard
}

// enter adds a place, and the places after any # there, since that may take no word.
func (ps patterns) enter(places []place, at place) []place {
	for ; !slices.Contains(places, at); at.word++ {
		places = append(places, at)
		if !ps.hasWildcard(at, "#") {
			break
		}
	}
	return places
}

// wordsAt returns the words, other than wildcards, that the patterns expect next.
func (ps patterns) wordsAt(places []place) []string {
	words := map[string]bool{}
	for _, at := range places {
		if !ps.isEnd(at) && !ps.hasWildcard(at, "*") && !ps.hasWildcard(at, "#") {
			words[ps.wordAt(at)] = true
		}
	}
	return slices.Sorted(maps.Keys(words))
}

// extend adds a word to a prefix. The places stay in order.
func (ps patterns) extend(p prefix, word string) prefix {
	longer := prefix{words: append(slices.Clip(p.words), word)}
	for _, at := range p.places {
		switch {
		case ps.isEnd(at):
		case ps.hasWildcard(at, "#"):
			longer.places = ps.enter(longer.places, at)
		case ps.hasWildcard(at, "*") || ps.wordAt(at) == word:
			longer.places = ps.enter(longer.places, place{at.pattern, at.word + 1})
		}
	}
	return longer
}

func (ps patterns) endingAt(places []place) (matches []int) {
	for _, at := range places {
		if ps.isEnd(at) {
			matches = append(matches, at.pattern)
		}
	}
	return matches
}
