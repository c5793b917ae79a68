package engine

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinearPatternsAgreeWithBacktracking(t *testing.T) {
	text := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5), func(s []string) string { return strings.Join(s, "") })
	}
	piece := text("a", "b", `\.`, ".*", "|", "(a|b)", "[)]", `\)`, "?", "$", "b+")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{"^(?!", "^(", "(?!"}).Draw(t, "start") + piece.Draw(t, "excluded") + ")" + piece.Draw(t, "rest")
		name := text("a", "b", ".", ")").Draw(t, "name")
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
