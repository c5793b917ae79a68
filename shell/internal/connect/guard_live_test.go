//go:build live

package connect_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePromptAsksBeforeLosingMessages(t *testing.T) {
	v := shelltest.OpenTerminal(t, 80, 24, "-b", "amqp://guest@"+shelltest.HostOf(shelltest.Live(t, "AMQP"))).Shows("Password for guest").Types("guest\r").Shows("Ctrl-D leaves")
	v.Types("send asked x\rqueue purge asked\r").Shows("Purge the queue asked, with 1 ready").Types("n\r").Shows("nothing was done")
	v.Types("queue delete asked\r").Shows("Delete the queue asked").Types("y\r").Shows("deleted queue asked: 1 message")
	v.Types("send /topic/nobody x --count 2000000000\r").Shows("of 2000000000 [")
}
