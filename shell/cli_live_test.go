//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveCommandLine(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }

func TestLiveRefusesWhatItCannotServe(t *testing.T) {
	for script, want := range map[string]string{"restart": "only on the embedded engine", "queue pause a": "RabbitMQ cannot pause", "queue close a": "only on the embedded engine"} {
		shelltest.Run(script+"\nexpect error", "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 3, want)
	}
	shelltest.Run("policy set p a max-length=1", "-b", shelltest.Live(t, "AMQP")).Want(t, 3, "add --api")
}
