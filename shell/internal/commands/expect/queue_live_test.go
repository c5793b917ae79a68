//go:build live

package expect_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveStreamDepth(t *testing.T) {
	t.Parallel()
	shelltest.Run("queue declare lagging x-queue-type=stream", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	defer shelltest.Run("queue delete lagging", "-b", shelltest.Live(t, "AMQP"))
	// Just after the publish the stream may still answer with zero, which must not pass.
	if r := shelltest.Run("send lagging x --count 5\nexpect queue lagging ready=0 --within 0s", "-b", shelltest.Live(t, "AMQP")); r.Status != 1 {
		r.Want(t, 3, "cannot be known")
	}
	shelltest.Run("expect queue lagging ready=0 --within 0s", shelltest.WithAPI(t, "AMQP")...).Want(t, 1, "ready=5")
	shelltest.Run("queue show lagging", shelltest.WithAPI(t, "AMQP")...).Want(t, 0, "ready      5")
	shelltest.Run("subscribe lagging --ack client --prefetch 9 -H x-stream-offset:first\nexpect message --count 5", "-b", shelltest.Live(t, "AMQP"), "--read-only").Want(t, 0)
}

func TestLiveAQueueHoldsAMessage(t *testing.T) {
	t.Parallel()
	broker, _ := shelltest.InOwnVhost(t)
	checkQueuedMessages(t, broker...)
}
