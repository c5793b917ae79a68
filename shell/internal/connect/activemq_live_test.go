//go:build live

package connect_test

import (
	"crypto/rand"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveActiveMQ(t *testing.T) {
	shelltest.RunEach(t, shelltest.RepoFiles(t, "shell/internal/connect/testdata/activemq/*.stomp", "shell/testdata/portable/request.stomp"), "-b", shelltest.Live(t, "ACTIVEMQ"))
	shelltest.Run("subscribe /queue/p${run}.>\nsend /queue/p${run}.B x\nexpect message", "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, ".B (/queue/p")
	// With content-length, JMS consumers would get bytes instead of text.
	shelltest.Run("trace on\nsend /topic/t text", "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, "SEND destination").Lacks(t, "content-length")
}

func TestLiveActiveMQIsReportedByItsOwnRules(t *testing.T) {
	on := []string{"-b", shelltest.Live(t, "ACTIVEMQ")}
	shelltest.Run("subscribe /queue/n${run} --id w --ack client-individual\nsend /queue/n${run} x\nexpect message\nnack --allow-drops\nexpect none --for 1500ms", on...).
		Want(t, 0, "rejected #1", "does not give a message back").Lacks(t, "requeued")
	shelltest.Run("send /queue/p${run} x --count 5\nsubscribe /queue/p${run} --ack client-individual --prefetch 1\nexpect message\nexpect none\nack\nexpect message", on...).
		Want(t, 0, "prefetch 1")
	shelltest.Run("CONNECT client-id:c${run}\nconnect publisher", on...).Want(t, 0, "connected publisher")
	shelltest.Run("subscribe /topic/s${run} -H \"selector:tag = 'a'\"\nsend /topic/s${run} x -H tag:b\nexpect none", on...).Want(t, 0).Lacks(t, "ignores selector")
}

func TestLiveActiveMQDestinations(t *testing.T) {
	on := []string{"-b", shelltest.Live(t, "ACTIVEMQ")}
	shelltest.Run("", append(on, "test", "builtin:smoke")...).Want(t, 0, "2 scripts skipped", "3 passed, 0 failed")
	shelltest.Run("subscribe /topic/a.> --id all\nsubscribe /topic/a.# --id none\nexplain /topic/a.b\nsend /topic/a.b x\nexpect message all\nexpect none", on...).
		Want(t, 0, "✓ /topic/a.> (all)", "✗ /topic/a.# (none)", "write /topic/a.>")

	queue := "/queue/" + rand.Text()
	shelltest.Run("send "+queue+" x --count 3", on...).Want(t, 0)
	shelltest.Run("", append(on, "subscribe", queue, "-H", "browser:true", "--count", "2")...).Want(t, 0, "#2").Lacks(t, "ERROR", "#3")
	shelltest.Run("subscribe "+queue+" -H browser:true\nexpect message --count 3\nexpect none", on...).Want(t, 0, "has shown all")
}
