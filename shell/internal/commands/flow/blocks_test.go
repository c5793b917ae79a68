package flow_test

import (
	"regexp"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, table := range []string{
		`[{"a": 1}, {"a": "x y"}]`, "{\"a\":1}\n{\"a\":\"x y\"}", "\ufeff\r\n{\"a\":1}\r\n\r\n  {\"a\":\"x y\"}\r\n\r\n", "[\n {\n \"a\": 1\n },\n {\"a\": \"x y\"}\n]\n",
		"\xff\xfe" + strings.Join(strings.Split("{\"a\":1}\n{\"a\":\"x y\"}", ""), "\x00") + "\x00",
	} {
		shelltest.InFolder(t, "t.json", table)
		if got := shelltest.Run("for c --file t.json\necho <${c.a}>\nend").Want(t, 0).Text; got != "<1>\n<x y>\n" {
			t.Errorf("%q gave %q", table, got)
		}
	}
}

func TestMistakesAreFoundBeforeTheFirstStep(t *testing.T) {
	shelltest.InFolder(t, "empty.json", "[]", "blank.jsonl", "\n\n", "broken.jsonl", "{}\n\n{\"a\": }\n", "many.jsonl", strings.Repeat("1\n", 1001),
		"remote.json", `{"$ref": "https://example.invalid/s.json"}`, "bad.json", `{"type": "thing"}`,
		"short.csv", "a,b\n1,2\n3\n")
	for steps, complaint := range map[string]string{
		"for a in b\necho c":                   "this block has no end",
		"for a --file short.csv\necho\nend":    "short.csv:3",
		"test\necho\nend":                      "NAME",
		"test a\nend":                          "no step",
		"retry\nend":                           "no step",
		"retry\ntest a\necho\nend\nend":        "cannot stand inside",
		"end":                                  "none is open",
		"for a in\necho\nend":                  "no word follows",
		"for a b c\necho\nend":                 "write either",
		"for a in b\nend":                      "no step",
		"for a --file none.json\necho\nend":    "no such file",
		"for a --file empty.json\necho\nend":   "has no case",
		"for a --file blank.jsonl\necho\nend":  "has no case",
		"for a --file broken.jsonl\necho\nend": "broken.jsonl:3",
		"expect queue q --where '.ready <'":    "column",
		"expect queue q --where '.redy < 1'":   "did you mean ready",
		"expect message --schema none.json":    "no such file",
		"expect message --schema remote.json":  "only local files",
		"expect message --schema bad.json":     "cannot be used",
		"defer for a in b":                     "cannot be deferred",
		"defer nonsense":                       "unknown command",
		"for a --file many.jsonl\nfor b --file many.jsonl\necho\nend\nend": "limit of 1000000 steps",
	} {
		shelltest.Run("echo first\n"+steps).Want(t, 2, "stdin:2:", complaint).Lacks(t, "first\n")
	}
}

func TestDeferAndSourceVariables(t *testing.T) {
	shelltest.InFolder(t, "part.stomp", "set who default\ndefer echo bye ${who}\necho hello ${who}")
	got := shelltest.Run("set who me\nsource part.stomp who=you\necho ${who}\nfor n in 1 2\ndefer echo undo ${n}\nend\nexpect queue none --within 1ms").Want(t, 1).Text
	if !strings.HasPrefix(got, "hello you\nbye you\nme\nundo 2\nundo 1\n") {
		t.Errorf("it printed:\n%s", got)
	}
	shelltest.Run("defer echo last\ndefer expect queue none --within 1ms\necho fine").Want(t, 1, "stdin:2", "last\n")
	shelltest.Run("defer SEND destination:/queue/q -- it's late\nsubscribe /queue/q").Want(t, 0, "it's late")
}

func TestValues(t *testing.T) {
	ids := strings.Fields(shelltest.Run("echo ${uuid} ${uuid}").Want(t, 0).Text)
	if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(ids[0]) || ids[0] == ids[1] {
		t.Errorf("the ids are %v", ids)
	}
	shelltest.Run("set uuid mine\nset now then\necho ${uuid} ${now} ${elapsed}", "--var", "elapsed=7").Want(t, 0, "mine then 7")
}

func TestCellsOfACSVTable(t *testing.T) {
	shelltest.InFolder(t, "t.csv", "\ufeffQty;zip;net.price;password\r\n2;01234;1.50;739104\r\n", "comma.csv", "a;b\n1;2\n1,5;2\n")
	shelltest.Run(`for row --file t.csv
echo {"qty": ${row.qty}, "text": "${row.qty}", "zip": "${row.zip}", "price": ${row.net.price}}
echo ${row}
end`).Want(t, 0, `{"qty": 2, "text": "2", "zip": "01234", "price": 1.50}`, `{"Qty":2,"zip":"01234","net.price":1.50,`).Lacks(t, "739104")
	shelltest.Run("for row --file ${f}\n"+`echo {"a": ${row.a}}`+"\nend", "--var", "f=comma.csv").Want(t, 2, "comma.csv:3:").Lacks(t, `{"a": 1}`)

	for steps, complaints := range map[string][]string{
		"for row --file t.csv\necho ${row.zap}":                                {"stdin:3:", "no column of t.csv", "did you mean zip"},
		"for row --file t.csv\n" + `echo {"zip": ${row.zip}}`:                  {"t.csv:2:", `"01234" is no JSON value`},
		"for row --file comma.csv\n" + `SEND destination:q -- {"a": ${row.a}}`: {"comma.csv:3:", `"1,5" is no JSON value`, "stdin:3"},
	} {
		shelltest.Run("echo first\n"+steps+"\nend").Want(t, 2, complaints...).Lacks(t, "first\n")
	}
}
