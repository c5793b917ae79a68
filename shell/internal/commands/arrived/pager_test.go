//go:build !windows

package arrived_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// pager leaves the terminal raw and without echo, as one that is killed would.
const pager = `cat >paged; stty raw -echo </dev/tty; printf 'in the pager\r\n'; head -c1 </dev/tty >/dev/null`

func TestOnlyWhatIsLongIsPaged(t *testing.T) {
	shelltest.InFolder(t, "pager.sh", pager, "long", `["amqp://u:hunter22@h", "`+"\u009b"+`2J"`+strings.Repeat(", 7", 40)+"]")
	v := shelltest.OpenPrompt(t, "PAGER=sh pager.sh", "NO_COLOR=1")
	v.Types("subscribe q\rsend q --file long\rshow 1 '.json | length + 100'\r").Shows("142").EndsWith(shelltest.IdlePrompt)
	if _, err := os.Stat("paged"); err == nil {
		t.Error("one line was paged")
	}
	v.Types("show 1\r").Shows("in the pager").Types("q").EndsWith(shelltest.IdlePrompt)
	shelltest.Result{Text: shelltest.Read(t, "paged")}.Want(t, 0, "destination: /queue/q", "u:***@h", "  7\n]\n").Lacks(t, "hunter22", "\u009b")
	v.Types("echo back $'\\x41'\r").Shows("back A").Types("exit\r").Exits(0)
}

func TestAListingPassesTheFloodGate(t *testing.T) {
	shelltest.InFolder(t, "pager.sh", pager)
	v := shelltest.OpenPrompt(t, "PAGER=sh pager.sh", "NO_COLOR=1")
	v.Types("subscribe /topic/t\rsend /topic/t x --count 500\rmessages\r").Shows("480 earlier messages not shown").Shows("#481 ").Shows("#500 ")
	v.EndsWith(shelltest.IdlePrompt).Types("messages --all\r").Shows("in the pager").Types("q").EndsWith(shelltest.IdlePrompt)
	lines := strings.Split(strings.TrimSpace(shelltest.Read(t, "paged")), "\n")
	if len(lines) != 500 {
		t.Fatalf("%d lines were paged", len(lines))
	}
	for i, line := range lines {
		if !strings.Contains(line, fmt.Sprint("#", i+1, " ")) {
			t.Fatalf("line %d is %s", i+1, line)
		}
	}
	v.Types("exit\r").Exits(0)
}
