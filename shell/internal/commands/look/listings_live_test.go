//go:build live

package look_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveListingsPage(t *testing.T) {
	var script strings.Builder
	for i := range 520 {
		fmt.Fprintf(&script, "queue declare page-%d --exclusive\n", i)
	}
	if r := shelltest.Run(script.String()+"queues page-*", append(shelltest.WithAPI(t, "AMQP"), "-o", "json")...).Want(t, 0); strings.Count(r.Text, `"type":"queue"`) != 520 {
		t.Fatal("the listing is not whole")
	}
}

func TestLiveCountsPassNothingFalsely(t *testing.T) {
	t.Parallel()
	args, _ := shelltest.InOwnVhost(t)
	const stale = "queue declare q${run} x-queue-type=quorum x-expires=60000\nsend q${run} x\nsubscribe q${run} --ack client\nexpect message\nexpect queue q${run} unacked=0 --within 0s"
	shelltest.Run(stale, args...).Want(t, 1, "unacked=1")
	shelltest.Run("queue declare q${run} x-expires=500\nexpect queue q${run} ready=1 --within 3s", "-b", shelltest.Live(t, "AMQP")).Want(t, 1, "no such queue")
}
