package graph_test

import (
	"testing"

	"stompsh/shell/internal/analysis/graph"
)

func TestOverlap(t *testing.T) {
	for patterns, want := range map[[2]string]bool{
		{"#", "a.b.c.d.e.f"}: true, {"a.#", "#.b"}: true, {"a.#", "a"}: true, {"a.*", "*.b"}: true, {"#.a.#", "b.#.c"}: true,
		{"a.#", "b.#"}: false, {"#.a", "#.b"}: false, {"a.*", "a"}: false, {"a.*.#", "a"}: false, {"*", "a.#.b"}: false,
	} {
		if graph.Overlap(patterns[0], patterns[1]) != want || graph.Overlap(patterns[1], patterns[0]) != want {
			t.Errorf("Overlap of %q should be %v", patterns, want)
		}
	}
}
