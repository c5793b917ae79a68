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

func TestLivePromptAsksBeforeLastingHarm(t *testing.T) {
	const setUp = "send billing.dlq x --count 2\nexchange declare bound topic\nbind bound billing.dlq k"
	shelltest.Run(setUp, "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	v := shelltest.OpenTerminal(t, 120, 50, shelltest.WithAPI(t, "AMQP")...).Shows("Ctrl-D leaves")
	for _, c := range [][2]string{
		{"subscribe billing.dlq", "billing.dlq holds 2 messages"},
		{"subscribe biling.dlq", "no queue biling.dlq, but there is billing.dlq"},
		{"SEND destination:/queue/billing.dql -- x", "no queue billing.dql"},
		{"queue declare billing_dlq", "no queue billing_dlq"},
		{"exchange delete bound", "Delete the exchange bound, with 1 binding?"},
	} {
		v.Types(c[0] + "\r").Shows(c[1]).Types("n\r").EndsWith(">")
	}
	shelltest.OpenTerminal(t, 120, 50, "-b", shelltest.Live(t, "AMQP")).Shows("Ctrl-D leaves").Types("exchange delete bound\r").Shows("with its bindings?").Types("y\r").Shows("deleted exchange")
	shelltest.Run("expect queue biling.dlq --absent\nsubscribe billing.dlq\nexpect message --count 2\nqueue delete billing.dlq", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}
