package interp

import (
	"bytes"
	"encoding/json"
	"testing"

	"stompsh/shell/internal/output/fail"
)

// FuzzTable checks that cases come in the order of their lines, and that an array gives a case for each item.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"[\n {\"name\": \"a\"},\n \"b\", [1, 2]\n]", "{\"id\": 1}\r\n\r\n2 \"\\u00e9\"\n", "[1]\n[2]", "[1,\n]", "1,\n2", "{\"a\":", "[]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		all, err := parse(text, "table")
		if err != nil && !fail.Is[fail.UsageError](err) {
			t.Fatalf("not an error of usage: %v", err)
		}
		line, lastLine := 1, 1+bytes.Count(text, []byte("\n"))
		for _, c := range all {
			if c.Pos.Line < line || c.Pos.Line > lastLine {
				t.Fatalf("%s follows line %d, in a table of %d lines", c.label(), line, lastLine)
			}
			line = c.Pos.Line
		}

		var items []json.RawMessage
		if json.Unmarshal(text, &items) != nil || items == nil {
			return
		}
		if err != nil || len(all) != len(items) {
			t.Fatalf("an array of %d gave %d cases, and %v", len(items), len(all), err)
		}
		for i, item := range items {
			if want := valueOf(item); all[i].Value != want {
				t.Fatalf("case %d is %q, want %q", i+1, all[i].Value, want)
			}
		}
	})
}
