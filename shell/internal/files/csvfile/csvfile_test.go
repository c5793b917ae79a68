package csvfile

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/output/fail"
)

func cellsOf(table Table) string {
	all := [][]string{table.Columns}
	for _, row := range table.Rows {
		all = append(all, row.Cells)
	}
	return fmt.Sprintf("%q", all)
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const want = `[["name" "qty"] ["a, b" "007"] ["c" "2"]]`
	for form, text := range map[string]string{
		"plain":          "name,qty\n\"a, b\",007\nc,2\n",
		"CRLF":           "name,qty\r\n\"a, b\",007\r\nc,2",
		"CR":             "name,qty\r\"a, b\",007\rc,2\r",
		"semicolons":     "name;qty\na, b;007\nc;2\n",
		"tabs":           "name\tqty\na, b\t007\nc\t2\n",
		"sep":            "sep=|\r\nname|qty\na, b|007\nc|2\n",
		"empty rows":     "\n,\nname,qty\n\n\"a, b\",007\n , \nc,2\n,\n",
		"title":          "Orders, March\nname;qty\na, b;007\nc;2\n",
		"padded titles":  "Orders,\nby hand,\n,\nname,qty\n\"a, b\",007\nc,2\n",
		"empty columns":  ",name,qty,\n,\"a, b\",007,\n,c,2,\n",
		"spaces":         "name , qty\n \"a, b\", 007 \nc ,2\n",
		"all are quoted": "\"name\";\"qty\"\n\"a, b\";\"007\"\n\"c\";\"2\"\n",
	} {
		if table, err := Parse([]byte(text), "t.csv"); err != nil || cellsOf(table) != want {
			t.Errorf("%s: got %s, %v", form, cellsOf(table), err)
		}
	}
}

func TestCellsKeepTheirText(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\" x \",\"1\n\"\"2\"\"\"\n": `[["a" "b"] [" x " "1\n\"2\""]]`,
		"a\tb\tc\n\t\t3\n":                `[["a" "b" "c"] ["" "" "3"]]`,
		"name\nx\n\ny\n":                  `[["name"] ["x"] ["y"]]`,
		"a;b\n1,5;2,5\n":                  `[["a" "b"] ["1,5" "2,5"]]`,
		"by,me\n\na,b,c\n1,2,3\n":         `[["a" "b" "c"] ["1" "2" "3"]]`,
	} {
		if table, err := Parse([]byte(text), "t.csv"); err != nil || cellsOf(table) != want {
			t.Errorf("%q: got %s, %v", text, cellsOf(table), err)
		}
	}
}

func TestABadRowIsNamedByItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\"1\n1\",2\n3\n":     "t.csv:4: this row has 1 field",
		"sep=;\na;b\n1;2;3\n":      "t.csv:3: this row has a field for which",
		"a,b\n1,2,3\n4,5,6\n":      "t.csv:2: this row has a field for which",
		"a,b\n1,2\n\"3,4\n5,6\n":   "t.csv:3: extraneous or missing",
		"a;b\n1;5\" nail\n":        "t.csv:2: bare",
		"a,a\n1,2\n":               "t.csv:1: two columns",
		"a,b\n1,2\ncaf\xe9,2\n":    "t.csv:3: this is not UTF-8",
		"sep=\"\na\"b\n1\"2\n3\"4": "t.csv:1: ",
	} {
		if _, err := Parse([]byte(text), "t.csv"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "sep=;\nT\na;b\n\"1\n\";\n", "a\tb\r1\t\r", "a,\r\n ,"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		table, err := Parse(text, "t.csv")
		if err != nil && !fail.Is[fail.UsageError](err) {
			t.Fatalf("not an error of usage: %v", err)
		}
		for _, row := range table.Rows {
			if len(row.Cells) != len(table.Columns) {
				t.Fatalf("line %d has %d cells for %d columns", row.Line, len(row.Cells), len(table.Columns))
			}
		}
	})
}
