package syntax_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
)

func TestOwnPart(t *testing.T) {
	// ¦ marks the end of the step's own part. Without it, all of the text is the step's.
	for _, marked := range []string{
		"queues ¦| grep a", "queues ¦|wc", "queues ¦> f", "queues ¦>>f", "@w queues\t¦| a | b > c", " ¦!ls 'open {",
		"queues ¦| awk '{print", "queues ¦|'", "queues ¦|", `send q {"id": 1} ¦| jq .id`, `send q {"id":1}¦|jq`,
		"peek q --where '.a\n| .b' ¦| wc", "SUBSCRIBE id:a destination:b ¦| wc", "SEND destination:q -- a ¦> b", "queues ¦| wc\nqueues",
		"queues '|' a", `queues "a | b"`, `queues \| a`, "queues $'a | b'", "queues a|b", "subscribe /topic/a.>", "echo a -> b", "echo !ls",
		`send q {"a": "x | y", "b": [" > "]}`, "send q {\n a | b", "send q 'a | b", "send q -H h:=\"a | b\"", "echo ${a | b}",
		`expect message --json a=["x | y"]`, "# queues | wc", "SUBSCRIBE | wc", "| wc", "> f", "queues\nqueues | wc", "queues\n | wc", "queues\n# a | b",
		"SEND\ndestination:q\n\na | b\n^@", "SEND\ndestination:q\n\na\n^@ | b",
		">>> SEND", "12:00:01 DEBUG >>> SUBSCRIBE", "2024-01-01 10:00:00,000 | TRACE | Received:",
	} {
		own, rest, _ := strings.Cut(marked, "¦")
		if got := syntax.OwnPart(own + rest); got != len(own) {
			t.Errorf("%q: the step is %q", marked, (own + rest)[:got])
		}
	}
}

func TestParseOutlet(t *testing.T) {
	for text, want := range map[string]string{
		"| grep ${x} > f ": "command grep ${x} > f", "!ls": "command ls", "> f": "file f", ">'a b'": "file a b", ">> ${d}/f": "append ${d}/f",
		"> '5'": "file 5", "|": "must follow |", "! ": "must follow !", ">>": "must follow >>", "> 5": "comparison", ">= 5": "comparison",
		"> a b": "only a file's name", "> f -o json": "put flags before it", ">&2": "only a file's name", ">>> f": "only a file's name", "> 'a": "never closed",
	} {
		outlet, err := syntax.ParseOutlet(text)
		got := "file " + outlet.File.String()
		switch {
		case err != nil:
			got = err.Error()
		case outlet.Command != "":
			got = "command " + outlet.Command
		case outlet.Append:
			got = "append " + outlet.File.String()
		}
		if got != want && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestCutFormat(t *testing.T) {
	for step, want := range map[string][2]string{
		"queues -o json": {"queues", "json"}, "peek -o raw q --all": {"peek q --all", "raw"}, "queues --output=json a": {"queues a", "json"},
		"queues -o": {"queues", ""}, "echo '-o' json": {"echo '-o' json", ""}, "echo -- -o json": {"echo -- -o json", ""}, "echo a-o json": {"echo a-o json", ""},
	} {
		if rest, format, found := syntax.CutFormat(step); [2]string{rest, format} != want || found != (rest != step) {
			t.Errorf("%q: got %q, %q, %v", step, rest, format, found)
		}
	}
}

func FuzzAQuotedNameIsNeverAnOutlet(f *testing.F) {
	for _, name := range []string{"|sh", ">f", "!ls", "a | sh", "a'| sh", "{}|sh", "a\n!ls", "a\t> f", "-o"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		syntax.OwnPart(name)
		for _, step := range []string{syntax.Quote(name), "peek " + syntax.Quote(name) + " json"} {
			if _, _, found := syntax.CutFormat(step); found || syntax.OwnPart(step) != len(step) {
				t.Errorf("%s is more than a step", step)
			}
		}
	})
}
