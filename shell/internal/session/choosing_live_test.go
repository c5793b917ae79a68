//go:build live && !windows

package session_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveWhatIsNotShownStaysInItsQueue(t *testing.T) {
	checkAcknowledging(t, liveRoutes(t), choosingCases)
}

func TestLiveActiveMQKeepsWhatAFilterPassesOver(t *testing.T) {
	r := route{on: []string{"-b", shelltest.Live(t, "ACTIVEMQ")}}
	for flags, want := range map[string][]string{"": {"m6", "m7", "m8", "m17"}, whereEndsIn7: {"m7", "m6", "m8", "m17"}} {
		queue := "/queue/kept" + rand.Text()
		r.run(fmt.Sprintf("send %s m6\nsend %[1]s m7\nsend %[1]s m8\nsend %[1]s m17", queue)).Want(t, 0)
		wantShown(t, r.run("subscribe "+queue+flags+" --count 1\nexpect message").Want(t, 0).Text, want[0])
		wantShown(t, r.run("subscribe "+queue+"\nexpect message --count 3\nexpect none").Want(t, 0).Text, want[1:]...)
	}
}

func TestLiveACountKeepsActiveMQsOrder(t *testing.T) {
	r := route{on: []string{"-b", shelltest.Live(t, "ACTIVEMQ")}}
	queue := "/queue/counted" + rand.Text()
	r.run("send "+queue+" m${counter} --count 20").Want(t, 0)
	r.run("subscribe "+queue+" --ack client\nexpect message --count 20").Want(t, 0) // They all go back.
	r.run("subscribe "+queue+" --count 2 --ack client-individual").Want(t, 2, "beyond --count")
	for first := 1; first < 21; first += 4 {
		wantShown(t, r.run("", "subscribe", queue, "--count", "2").Want(t, 0).Text, numbered(first, first+2)...)
		script := "subscribe " + queue + " --count 2\nexpect message --count 2\nsleep 100ms"
		wantShown(t, r.run(script).Want(t, 0, "unsubscribed").Text, numbered(first+2, first+4)...)
	}
	r.run("subscribe "+queue+"\nexpect none").Want(t, 0)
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
