package engine

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinearPatternsAgreeWithBacktracking(t *testing.T) {
	madeOf := func(parts ...string) *rapid.Generator[string] {
		join := func(chosen []string) string { return strings.Join(chosen, "") }
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5), join)
	}
	piece := madeOf("a", "b", `\.`, ".*", "|", "(a|b)", "[)]", `\)`, "?", "$", "b+")
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"^(?!", "^(", "(?!"}).Draw(t, "start")
		pattern := start + piece.Draw(t, "excluded") + ")" + piece.Draw(t, "rest")
		name := madeOf("a", "b", ".", ")").Draw(t, "name")
		linear := compileLinear(pattern)
		backtracking, err := compileBacktracking(pattern)
		if linear == nil || err != nil {
			return
		}
		want, _ := backtracking.MatchString(name)
		if linear(name) != want || want && !strings.HasPrefix(name, prefixOf(pattern)) {
			t.Fatalf("%s on %q: want %v, with the prefix %q", pattern, name, want, prefixOf(pattern))
		}
	})
}
