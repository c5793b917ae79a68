//go:build live

package shell

import "testing"

func TestLiveLongFrameOverWebSocket(t *testing.T) {
	stompsh(echoLongFrame, "-b", live(t, "WS")).want(t, 0)
}

func TestLiveBinaryBodyKeepsItsBytes(t *testing.T) {
	const script = `subscribe /topic/binary-${run}
send /topic/binary-${run} $'\xff\xd8\xfe'
expect message --body $'\xff\xd8\xfe'`
	for _, name := range []string{"ACTIVEMQ", "STOMP", "WS"} {
		stompsh(script, "-b", live(t, name)).want(t, 0)
	}
}
