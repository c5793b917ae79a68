package shell_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"stompsh/shell/internal/shelltest"
)

func TestTheDemosRun(t *testing.T) {
	t.Parallel()
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/demos/*.stomp"))
}

func TestPortableScripts(t *testing.T) {
	t.Parallel()
	shelltest.RunEach(t, shelltest.PortableScripts(t))
}

func TestTranscriptsAreTheSameEveryTime(t *testing.T) {
	t.Parallel()
	files := shelltest.Glob(t, "../scripts/examples/*.stomp", "../scripts/queues/[mt]*.stomp", "../scripts/queues/dead-letters.stomp", "../scripts/embedded/*.stomp", "../scripts/smoke/*.stomp")
	for _, file := range files {
		script := "trace on\nsource " + file + "\nqueues\nbindings\nconsumers\nsubscriptions"
		want := shelltest.Run(script, "run", "-", "--var", "run=fixed").Want(t, 0)
		runs := shelltest.Rounds(1, 3)
		if strings.Contains(file, "dead-letters") || strings.Contains(file, "broadcast") {
			runs = shelltest.Rounds(5, 100)
		}
		for range runs {
			if got := shelltest.Run(script, "run", "-", "--var", "run=fixed"); got != want {
				t.Fatalf("%s:\n%s\nand then:\n%s", file, want.Text, got.Text)
			}
		}
	}
}

func TestQueueScripts(t *testing.T) {
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/queues/*.stomp", "../scripts/embedded/*.stomp"))
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/lavinmq/*.stomp", "../scripts/embedded/states.stomp", "../scripts/examples/*.stomp"), "-b", "embedded:lavinmq")
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/embedded/4.3/*.stomp", "../scripts/queues/at-least-once.stomp", "../scripts/smoke/*.stomp"), "-b", "embedded:4.3")
}

func TestARunLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	shelltest.Run("", "run", "testdata/portable/acks.stomp").Want(t, 0)
}
