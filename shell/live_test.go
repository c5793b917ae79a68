//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePortableScripts(t *testing.T) {
	t.Run("amqp", func(t *testing.T) {
		shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", shelltest.Live(t, "AMQP"))
	})
	t.Run("api", func(t *testing.T) {
		shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API"))
	})
}

func TestLiveCommandLine(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }

func TestLiveQueueScripts(t *testing.T) {
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/queues/*.stomp"), "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API"))
}

func TestLiveRefusesWhatItCannotServe(t *testing.T) {
	for script, want := range map[string]string{"restart": "only on the embedded engine", "queue pause a": "RabbitMQ cannot pause", "queue close a": "only on the embedded engine"} {
		shelltest.Run(script+"\nexpect error", "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 3, want)
	}
	shelltest.Run("policy set p a max-length=1", "-b", shelltest.Live(t, "AMQP")).Want(t, 3, "add --api")
}

func TestLiveRedeclareShowsTypes(t *testing.T) {
	shelltest.Run("queue declare t-${run} --exclusive x-message-ttl=10000\nqueue declare t-${run} --exclusive x-message-ttl:=\"10000\"", "-b", shelltest.Live(t, "AMQP")).
		Want(t, 3, "sent as '10000' of type longstr, and the queue has '10000' of type long")
}
