package drill

import (
	"slices"
	"strings"
)

// keyWords holds the choices for each word of a key.
var keyWords = [][]string{{"orders", "users", "parcels"}, {"eu", "us", "asia"}, {"new", "paid", "late"}, {"web", "app"}}

// chooseKey gives the question a key of two to four words, and returns them.
func (m *maker) chooseKey() (words []string) {
	for _, choices := range keyWords[:2+m.IntN(3)] {
		words = append(words, pick(m, choices...))
	}
	m.Key = strings.Join(words, ".")
	return words
}

// twist makes a pattern of a key's words. at is the place of any word but the last.
type twist func(words []string, at int) []string

func splice(words []string, from, to int, with ...string) []string {
	return slices.Concat(words[:from], with, words[to:])
}

// nearHits look as if they might not match the key, and nearMisses as if they might.
var (
	nearHits = []twist{
		func(w []string, _ int) []string { return splice(w, len(w), len(w), "#") }, // no word at the end
		func(w []string, at int) []string { return splice(w, at, at, "#") },        // no word before another
		func(w []string, at int) []string { return splice(w, at, at+2, "#") },      // two words
		func(w []string, at int) []string { return splice(w, at, at+1, "*", "#") }, // one word for both
		func(w []string, at int) []string { return splice(w, at+1, at+2, "*") },
		func(w []string, at int) []string { return []string{"#", w[at], "#"} },
	}
	nearMisses = []twist{
		func(w []string, _ int) []string { return splice(w, len(w), len(w), "*") },      // a * needs a word
		func(w []string, at int) []string { return splice(w, at, at, "*", "#") },        // so it does beside a #
		func(w []string, at int) []string { return splice(w, at, at+2, "*") },           // and it takes only one
		func(w []string, at int) []string { return w[:at+1] },                           // a key's start is not enough
		func(w []string, at int) []string { return []string{"#", w[at]} },               // nor is its middle
		func(w []string, at int) []string { return []string{"#", w[at+1], w[at], "#"} }, // order counts
		func(w []string, at int) []string { return splice(w, at, at+1, w[at][:1]+"*") }, // a wildcard is a whole word
		func(w []string, at int) []string { return splice(w, at, len(w), strings.ToUpper(w[at]), "#") },
	}
)

// patternNear returns a pattern that only just matches a key, or only just does not.
func (m *maker) patternNear(words []string, matches bool) string {
	twists := nearMisses
	if matches {
		twists = nearHits
	}
	return strings.Join(pick(m, twists...)(words, m.IntN(len(words)-1)), ".")
}

// topics makes four bindings to three queues, so that one queue may be reached twice.
func (m *maker) topics() {
	m.Exchange = "shop"
	m.step("exchange declare shop topic")
	words, queues := m.chooseKey(), m.queues(3)
	var patterns []string
	for _, queue := range append(queues, queues[0]) {
		matches := m.oneIn(2)
		pattern := m.patternNear(words, matches)
		for slices.Contains(patterns, pattern) {
			pattern = m.patternNear(words, matches)
		}
		patterns = append(patterns, pattern)
		m.step("bind shop", queue, pattern)
	}
}
