package jq

import (
	"strings"
	"testing"

	"github.com/itchyny/gojq"
)

func TestTheChecksChangeNoResult(t *testing.T) {
	input := map[string]Value{"s": "a,b,c", "n": 3, "list": []Value{1, []Value{2, 3}}, "rows": []Value{[]Value{1}, []Value{2, 3}}}
	for _, expression := range []string{
		`(1, 2) * (3, 4)`, `.s * .n`, `{a: 1} * {b: 2}`, `(6, 12) / (2, 3)`, `.s / ","`, `[.n *= (2, 3)]`, `[.list[4] = (1, 2)]`,
		`[(.n, .s) |= tojson]`, `[.list[] |= empty]`, `[.list[1:] = [7]]`, `[.missing //= 1]`, `[.. |= .]`, `setpath(["a", 1], ["b"]; 1, 2)`,
		`pick(.list[1][0], .s)`, `fromstream(tostream)`, `tojson | fromjson`, `.list | tostring, @json, @text, format("json")`,
		`"a\(.n, .s)b\("c")"`, `@uri "a \(.s)"`, `{"k\(.n)": 1}`, `.["\("s")"]`, `.list | flatten, flatten(0)`, `.rows | add, transpose`, `add(.rows[])`,
		`.s | explode, indices(","), split(","), split(",", "b"; null), splits(","), (split(",") | join("-", "+"))[0:2]`,
		`.s | scan("[ab]"), scan("A"; "i"), match("b"; "g").offset, capture("(?<x>.),"; "g")`,
		`.s | gsub(","; ";", "-"), gsub("(?<x>[AB])"; "<\(.x)>"; "i"), sub(","; ""; "g"), sub(","; "")`,
		`def add: 7; add`, `try (.n | join(",")) catch "refused"`, `try (.n | explode) catch "refused"`, `[path(.list[0])]`,
	} {
		var got, want []string
		query, err := Compile(expression)
		if err == nil {
			err = query.Run(input, 0, func(v Value) bool {
				got = append(got, string(Marshal(v)))
				return true
			})
		}
		plain, _ := gojq.Parse(expression)
		for outputs := plain.Run(input); ; {
			v, more := outputs.Next()
			if !more {
				break
			}
			want = append(want, string(Marshal(v)))
		}
		if err != nil || strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%s gives %s (%v), want %s", expression, got, err, want)
		}
	}
}
