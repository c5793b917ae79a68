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
	t.Run("amqp10", func(t *testing.T) {
		shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", shelltest.Live(t, "AMQP"), "--protocol", "amqp10")
	})
	t.Run("api", func(t *testing.T) {
		shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API"))
	})
}

func TestLiveQueueScripts(t *testing.T) {
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/queues/*.stomp"), "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API"))
}
