//go:build floods

package jq

import (
	"errors"
	"testing"
)

func TestWhatWouldNotFitIsRefused(t *testing.T) {
	const (
		shared = `reduce range(50) as $_ ([1]; [., .])`
		long   = `("x" * 100000)`
		longer = `("x" * 30000000)`
	)
	for _, expression := range []string{
		`"x" * 2000000000`, `2000000000 * "x"`, `("x" * 2000000000) == "y"`, `try ("x" * 2000000000) catch true`,
		`{a: "x"} | (.a *= 2000000000) | .a`, `def f: "x" * 2e9; f`,
		`[null | .[500000000] = 1]`, `[null | .a[500000000] |= 1]`, `[null | .[500000000] += 1]`, `null | setpath([500000000]; 1)`,
		`null | pick(.[500000000])`, `fromstream([[500000000], 1], [[0]])`,
		shared + ` | tojson`, shared + ` | tostring`, shared + ` | @json`, shared + ` | "a\(.)"`, shared + ` | @base64 "\(.)"`,
		shared + ` | flatten`, shared + ` | format("json")`, shared,
		long + ` as $s | [range(20000) | $s] | add`, long + ` as $s | add(range(20000) | $s)`, long + ` as $s | [range(20000)] | join($s)`,
		`[[range(20000)], (range(20000) | [])] | transpose`,
		longer + ` | explode`, longer + ` | split("")`, longer + ` / ""`, longer + ` | indices("x")`,
		`"x" * 4000 | gsub("x"; ` + long + `)`, `"x" * 600000 | [scan("x")]`, `"x" * 600000 | [match("x"; "g")]`,
		`reduce range(40) as $_ ("x"; . + .)`, `[repeat("x" * 50000000)]`,
	} {
		query, err := Compile(expression)
		if err != nil {
			t.Fatal(err)
		}
		// A slow machine may reach the limit on time first.
		if err := query.Run(nil, 0, func(Value) bool { return true }); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestManyRandomConditionsFollowTheRule(t *testing.T) { checkRandomConditions(t, 10) }
