//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

// The page's transcript is the engine's. Its steps, with their expectations, must pass on RabbitMQ too.
func TestLiveDeadLetterPage(t *testing.T) {
	job := typedIn(codeBlock.FindStringSubmatch(shelltest.Read(t, "../docs/debug/recover-dead-letters.md"))[2])
	t.Chdir(t.TempDir())
	shelltest.Write(t, "job.stomp", job)

	shelltest.Run("", "test", "job.stomp", "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 0, "1 passed")
}
