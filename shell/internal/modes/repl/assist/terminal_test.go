//go:build !windows

package assist_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestThePromptShowsWhereADestinationLeads(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("queue declare billing\rbind amq.topic billing orders.*\r").Shows("bound").EndsWith(shelltest.IdlePrompt)
	v.Types("send /topic/order.eu").Shows("→ no queue; nearest: billing by orders.*")
	v.Types("\x7f\x7f\x7fs.eu").EndsWith("send /topic/orders.eu\n→ billing")
	v.Types(" {\"total\": 5}\r").Shows("routed to billing").EndsWith(shelltest.IdlePrompt)
	v.Types("SUBSCRIBE\rdestination:/topic/*.eu").Shows("← 1 of 1 key seen: orders.eu").Types("\x03").EndsWith(shelltest.IdlePrompt)
	v.Types("peek billing --where '.json.t").Shows(".json.t").Types("\t").Shows("--where '.json.total")
}

func TestTheFirstStepOnALiveBrokerHasAPreview(t *testing.T) {
	t.Parallel()
	b := shelltest.StartBroker(t)
	shelltest.Run("queue declare billing", "-b", b.AMQP).Want(t, 0)
	v := shelltest.OpenTerminal(t, 80, 24, "NO_COLOR=1", "-b", b.AMQP, "--api", b.API).Shows("main@").Types("send billing ")
	// The API is checked as the prompt opens, and a key that comes sooner has no preview.
	v.Until("the preview", func(screen string) bool {
		if strings.Contains(screen, "→ billing") {
			return true
		}
		v.Types("x")
		return false
	})
}
