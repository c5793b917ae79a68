//go:build live && !windows

package session_test

import (
	"fmt"
	"testing"
)

func TestLiveWhatIsNotShownStaysInItsQueue(t *testing.T) {
	checkAcknowledging(t, liveRoutes(t), choosingCases)
}

// RabbitMQ's plugin settles all that came earlier on the connection with an ACK under ack:client.
func TestLiveAnAckCoversNothingThatIsSetAside(t *testing.T) {
	r := liveRoutes(t)["stomp"]
	for _, setAside := range []string{whereEndsIn7, "\nmute sub-1"} {
		held, taken := r.queue(t, 0, nil), r.queue(t, 1, nil)
		script := fmt.Sprintf("subscribe %s%s\nsend %[1]s m0\nsleep 300ms\nsubscribe %[3]s --ack client\nexpect message\nack", held.destination, setAside, taken.destination)
		r.run(script).Want(t, 3, "1 message of other subscriptions")
		held.holds("m0")
	}
}
