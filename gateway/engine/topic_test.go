package engine

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/gateway/broker"
)

func matchesNaively(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return matchesNaively(pattern[1:], key) || len(key) > 0 && matchesNaively(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && matchesNaively(pattern[1:], key[1:])
}

// dotted generates keys and patterns of up to five words.
var dotted = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "", "*", "#"}), 0, 5),
	func(w []string) string { return strings.Join(w, ".") },
)

func TestTrieAgreesWithNaiveMatching(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var trie topicMatcher
		var kept []*binding
		for i, pattern := range rapid.SliceOf(dotted).Draw(t, "patterns") {
			b := &binding{Binding: broker.Binding{Key: pattern}, serial: uint64(i)}
			trie.add(b)
			if rapid.Bool().Draw(t, "removed") {
				trie.remove(b)
			} else {
				kept = append(kept, b)
			}
		}
		for _, keys := range rapid.SliceOfN(rapid.SliceOfN(dotted, 1, 3), 10, 10).Draw(t, "keys") {
			got := trie.match(&subject{keys: keys}, nil)
			want := slices.DeleteFunc(slices.Clone(kept), func(b *binding) bool {
				matches := func(key string) bool { return matchesNaively(words(b.Key), words(key)) }
				return !slices.ContainsFunc(keys, matches)
			})
			slices.SortFunc(got, func(a, b *binding) int { return int(a.serial) - int(b.serial) })
			if !slices.Equal(got, want) {
				t.Fatalf("%q matched %d bindings, want %d", keys, len(got), len(want))
			}
		}
	})
}

// A backtracking matcher would not finish this.
func TestManyHashesOnALongKey(t *testing.T) {
	pattern := strings.Repeat("#.", 100) + "x"
	key := strings.Repeat("a.", 120)
	if MatchTopic(pattern, key+"y") || !MatchTopic(pattern, key+"x") {
		t.Fatal("wrong match")
	}
}

func TestARepeatedKeyFindsADirectBindingOnce(t *testing.T) {
	direct := directMatcher{}
	direct.add(&binding{Binding: broker.Binding{Key: "k"}})
	if got := direct.match(&subject{keys: []string{"k", "other", "k"}}, nil); len(got) != 1 {
		t.Errorf("got %d bindings, want 1", len(got))
	}
}
