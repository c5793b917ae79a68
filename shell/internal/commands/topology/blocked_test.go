//go:build !windows

package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestABlockedConnectionCanStillFreeMessages(t *testing.T) {
	b := shelltest.StartBroker(t)
	flags := []string{"-b", b.AMQP, "--api", b.API}
	shelltest.Run("send full x --count 3\nqueue declare spare\nalarm on", flags...).Want(t, 0)
	v := shelltest.OpenTerminal(t, 200, 40, flags...).Types("send full x\r").Shows("has blocked this connection")
	v.Types("queue purge full\r").Shows("[y/N]").Types("y\r").Shows("purged queue full: 3 messages")
	v.Types("queue delete spare\r").Shows("deleted queue spare")
}

func TestTheGreetingNamesTheProtocolThatIsSpoken(t *testing.T) {
	amqp := shelltest.ServeAMQP(t)
	shelltest.Run("connect a", "-b", amqp).Want(t, 0, "vhost /, AMQP 0-9-1\n").Lacks(t, "STOMP")
	shelltest.Run("CONNECT accept-version:1.0", "-b", amqp).Want(t, 0, "AMQP 0-9-1, with frames typed as STOMP 1.0")
}
