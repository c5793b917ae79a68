//go:build live

package connect_test

import (
	"os/exec"
	"syscall"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveCleanUpRemovesOnlyWhatIsStillTheTests(t *testing.T) {
	checkCleanUp(t, shelltest.LiveBroker(t))
}

func TestLiveCleanUpRestoresAccountsAndSettings(t *testing.T) {
	checkRestoring(t, shelltest.LiveBroker(t))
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
		shelltest.LeavesNoTrace(t, func() {
			shelltest.Run("", append([]string{"test", "fails.stomp"}, shelltest.WithAPI(t, name)...)...).Want(t, 1, "fails.stomp:14")
		})
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		shelltest.LeavesNoTrace(t, func() {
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
