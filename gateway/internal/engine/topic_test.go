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
		for _, key := range rapid.SliceOfN(dotted, 10, 10).Draw(t, "keys") {
			got := trie.matchKey(key, nil)
			want := slices.DeleteFunc(slices.Clone(kept), func(b *binding) bool {
				return !matchesNaively(words(b.Key), words(key))
			})
			slices.SortFunc(got, func(a, b *binding) int { return int(a.serial) - int(b.serial) })
			if !slices.Equal(got, want) {
				t.Fatalf("%q matched %d bindings, want %d", key, len(got), len(want))
			}
		}
	})
}

// A backtracking matcher would not finish this.
func TestManyHashesOnALongKey(t *testing.T) {
	var trie topicMatcher
	trie.add(&binding{Binding: broker.Binding{Key: strings.Repeat("#.", 100) + "x"}})
	key := strings.Repeat("a.", 120)
	if len(trie.matchKey(key+"y", nil)) != 0 || len(trie.matchKey(key+"x", nil)) != 1 {
		t.Fatal("wrong match")
	}
}
