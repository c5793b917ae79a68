package engine

import "testing"

// The wanted values are what erlang:phash2(Keys, 134217728) returns.
func TestErlangHash(t *testing.T) {
	for want, keys := range map[uint32][]string{
		38220213:  {""},
		53691870:  {"a"},
		131029823: {"orders.eu.created"},
		820021:    {"twelve bytes"},
		3094894:   {"a", "b"},
	} {
		if got := erlangHash(keys); got != want {
			t.Errorf("%q: got %d, want %d", keys, got, want)
		}
	}
}
