//go:build live

package connect_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// Over STOMP only the API counts a queue, and it has yet to count the messages that have just been sent.
func TestLiveALateCountHidesNoHarm(t *testing.T) {
	shelltest.InFolder(t, "five.jsonl", strings.Repeat(`{"stompsh":1,"exchange":"","routing_key":"q","body":"again"}`+"\n", 5))
	for step, test := range map[string]struct{ arguments, flag string }{
		"policy set short q max-length=1":     {"x-queue-type=quorum", "--allow-drops"},
		"subscribe /amq/queue/q --ack client": {"x-queue-type=quorum", "--allow-redelivery"},
		"replay five.jsonl /amq/queue/q":      {"x-max-length=6", "--allow-drops"},
	} {
		_, vhost := shelltest.InOwnVhost(t)
		over := func(protocol string) []string {
			return slices.Concat(shelltest.WithAPI(t, protocol), []string{"--vhost", vhost})
		}
		shelltest.Run("queue declare q "+test.arguments+"\nsend q x --count 5", over("AMQP")...).Want(t, 0)
		shelltest.Run(step, over("STOMP")...).Want(t, 3, test.flag)
		shelltest.Run("expect queue q ready=5", over("AMQP")...).Want(t, 0)
	}
}
