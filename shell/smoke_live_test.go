//go:build live

package shell_test

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	"github.com/tidwall/gjson"
)

// topology is the broker's definitions, in an order that does not depend on the broker's.
func topology(t *testing.T) string {
	t.Helper()
	var all []string
	text := shelltest.Run("export -", shelltest.WithAPI(t, "AMQP")...).Want(t, 0).Text
	for _, section := range []string{"vhosts", "queues", "exchanges", "bindings", "policies", "parameters"} {
		for _, item := range gjson.Get(text, section).Array() {
			all = append(all, item.Get("@ugly").Raw)
		}
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

func leavesNoTrace(t *testing.T, run func()) {
	t.Helper()
	before := topology(t)
	run()
	// Auto-delete queues go a moment after their connections.
	for deadline := time.Now().Add(shelltest.Patience); topology(t) != before; {
		if time.Now().After(deadline) {
			t.Fatalf("before:\n%s\nafter:\n%s", before, topology(t))
		}
	}
}

func TestLiveSmoke(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		leavesNoTrace(t, func() {
			shelltest.Run("", "test", "../scripts/smoke", "builtin:smoke", "--jobs", "4", "-b", shelltest.Live(t, name)).Want(t, 0, "10 passed, 0 failed").Lacks(t, "note")
			shelltest.Run("", "compare", "../scripts/smoke", "--jobs", "5", "-b", shelltest.Live(t, name)).Want(t, 0, "5 passed")
		})
	}
	leavesNoTrace(t, func() {
		// The shop needs its service, and has a test of its own.
		shelltest.Run("", append([]string{"compare", "../scripts/examples", "testdata/portable", "--exclude", "shop"}, shelltest.WithAPI(t, "AMQP")...)...).Want(t, 0)
	})
	shelltest.Run("", append([]string{"compare", "../scripts/examples/broadcast.stomp"}, shelltest.WithAPI(t, "STOMP")...)...).Want(t, 1, "broadcast.stomp:2", "Invalid destination")
}

func TestLiveCleanUp(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run("queue declare old\nsend old precious\nexchange declare oldx topic\nbind oldx old kept\npolicy set oldp ^old max-length=9 --priority 3", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	defer shelltest.Run("expect queue old ready=1\nqueue delete old\nexchange delete oldx\npolicy delete oldp", shelltest.WithAPI(t, "AMQP")...)
	shelltest.Write(t, "defs.json", `{"queues": [{"name": "imported", "durable": true}, {"name": "old", "durable": true}]}`)
	const mess = "queue declare old\nexchange declare oldx topic\nbind oldx old kept\nbind oldx old added\nexchange declare newx fanout\nbind newx old\n" +
		"send /queue/implicit x\nsubscribe /topic/t -H x-queue-name:named -H auto-delete:false\npolicy set oldp ^old max-length=8\npolicy set newp ^new max-length=1 --operator\n" +
		"import defs.json\nvhost declare newv\nsend /topic/ready now\n"
	shelltest.Write(t, "fails.stomp", mess+"expect message --within 0s")
	shelltest.Write(t, "hangs.stomp", mess+"sleep 1h")
	for _, name := range []string{"AMQP", "STOMP"} {
		leavesNoTrace(t, func() {
			shelltest.Run("", append([]string{"test", "fails.stomp"}, shelltest.WithAPI(t, name)...)...).Want(t, 1, "fails.stomp:14")
		})
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		leavesNoTrace(t, func() {
			process := exec.Command("stompsh", append([]string{"test", "hangs.stomp"}, shelltest.WithAPI(t, "AMQP")...)...)
			if err := process.Start(); err != nil {
				t.Fatal(err)
			}
			shelltest.Run("expect queue imported --within 30s", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
			_ = process.Process.Signal(signal)
			_ = process.Wait()
			if process.ProcessState.ExitCode() != 128+int(signal) {
				t.Fatal(process.ProcessState)
			}
		})
	}
	shelltest.Write(t, "binds.stomp", "bind oldx old unsure --allow-diversion\nqueue declare kept")
	shelltest.Run("", "test", "binds.stomp", "-b", shelltest.Live(t, "AMQP")).Want(t, 0, "the binding from oldx to old by 'unsure' was left")
	shelltest.Run("", "test", "binds.stomp", "--keep", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	shelltest.Run("expect route oldx unsure old\nexpect queue kept\nqueue delete kept\nexpect queue old ready=1", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
}
