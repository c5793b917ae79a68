package suite_test

import (
	"os/exec"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestWatchRunsAgainForWhatAScriptReads(t *testing.T) {
	shelltest.InFolder(t, "t.csv", "name\none\n", "body.txt", "x", "part.inc", "echo", "s.json", `{"$defs": {"a": {"$ref": "inner.json"}}}`,
		"inner.json", `{"type": "object"}`, "made.txt", "", "a.stomp", `source part.inc
subscribe /topic/t --record recorded.jsonl
exec sh -c 'echo more >> made.txt'
send q --file made.txt
for row --file t.csv
  send q --file body.txt
  send /topic/t {}
  expect message --schema s.json#/$defs/a
end
export definitions.json`)
	cmd := exec.Command("sh", "-c", "exec stompsh test . --watch --junit report.xml 2>&1")
	out := shelltest.Start(t, cmd)
	nextRun := func(want ...string) {
		t.Helper()
		var text string
		for !strings.Contains(text, "watching") {
			text += shelltest.OrFatal(out.ReadString('\n'))(t)
		}
		shelltest.Result{Text: text}.Want(t, 0, want...)
	}
	nextRun("1 passed")
	// Each run must be for its edit alone, and not also for what the run before has written.
	for _, edit := range [][3]string{
		{"t.csv", "name\none\ntwo\n", "2 passed"},
		{"body.txt", "xx", "2 passed"},
		{"inner.json", "{", "0 passed, 1 failed"},
		{"inner.json", `{"type": "object"} `, "2 passed"},
		{"part.inc", "nonsense", "unknown command"},
		{"part.inc", "echo mended", "2 passed"},
		{"b.stomp", "send q x", "3 passed"},
	} {
		shelltest.Write(t, edit[0], edit[1])
		nextRun("changed: "+edit[0]+"\n", edit[2])
	}
}
