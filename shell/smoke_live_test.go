//go:build live

package shell

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// topology is the broker's definitions, in an order that does not depend on the broker's.
func topology(t *testing.T) string {
	t.Helper()
	var all []string
	text := stompsh("export -", withAPI(t, "AMQP")...).want(t, 0).text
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
	for deadline := time.Now().Add(patience); topology(t) != before; {
		if time.Now().After(deadline) {
			t.Fatalf("before:\n%s\nafter:\n%s", before, topology(t))
		}
	}
}

func TestLiveSmoke(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		leavesNoTrace(t, func() {
			stompsh("", "test", "../scripts/smoke", "builtin:smoke", "--jobs", "4", "-b", live(t, name)).want(t, 0, "10 passed, 0 failed").lacks(t, "note")
			stompsh("", "compare", "../scripts/smoke", "--jobs", "5", "-b", live(t, name)).want(t, 0, "5 passed")
		})
	}
	leavesNoTrace(t, func() {
		// The shop needs its service, and has a test of its own.
		stompsh("", append([]string{"compare", "../scripts/examples", "testdata/portable", "--exclude", "shop"}, withAPI(t, "AMQP")...)...).want(t, 0)
	})
	stompsh("", append([]string{"compare", "../scripts/examples/broadcast.stomp"}, withAPI(t, "STOMP")...)...).want(t, 1, "broadcast.stomp:2", "Invalid destination")
}

func TestLiveCleanUp(t *testing.T) {
	t.Chdir(t.TempDir())
	stompsh("queue declare old\nsend old precious\nexchange declare oldx topic\nbind oldx old kept\npolicy set oldp ^old max-length=9 --priority 3", withAPI(t, "AMQP")...).want(t, 0)
	defer stompsh("expect queue old ready=1\nqueue delete old\nexchange delete oldx\npolicy delete oldp", withAPI(t, "AMQP")...)
	write(t, "defs.json", `{"queues": [{"name": "imported", "durable": true}, {"name": "old", "durable": true}]}`)
	const mess = "queue declare old\nexchange declare oldx topic\nbind oldx old kept\nbind oldx old added\nexchange declare newx fanout\nbind newx old\n" +
		"send /queue/implicit x\nsubscribe /topic/t -H x-queue-name:named -H auto-delete:false\npolicy set oldp ^old max-length=8\npolicy set newp ^new max-length=1 --operator\n" +
		"import defs.json\nvhost declare newv\nsend /topic/ready now\n"
	write(t, "fails.stomp", mess+"expect message --within 0s")
	write(t, "hangs.stomp", mess+"sleep 1h")
	for _, name := range []string{"AMQP", "STOMP"} {
		leavesNoTrace(t, func() {
			stompsh("", append([]string{"test", "fails.stomp"}, withAPI(t, name)...)...).want(t, 1, "fails.stomp:14")
		})
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		leavesNoTrace(t, func() {
			process := exec.Command("stompsh", append([]string{"test", "hangs.stomp"}, withAPI(t, "AMQP")...)...)
			if err := process.Start(); err != nil {
				t.Fatal(err)
			}
			stompsh("expect queue imported --within 30s", "-b", live(t, "AMQP")).want(t, 0)
			_ = process.Process.Signal(signal)
			_ = process.Wait()
			if process.ProcessState.ExitCode() != 128+int(signal) {
				t.Fatal(process.ProcessState)
			}
		})
	}
	write(t, "binds.stomp", "bind oldx old unsure --allow-diversion\nqueue declare kept")
	stompsh("", "test", "binds.stomp", "-b", live(t, "AMQP")).want(t, 0, "the binding from oldx to old by 'unsure' was left")
	stompsh("", "test", "binds.stomp", "--keep", "-b", live(t, "AMQP")).want(t, 0)
	stompsh("expect route oldx unsure old\nexpect queue kept\nqueue delete kept\nexpect queue old ready=1", withAPI(t, "AMQP")...).want(t, 0)
}
