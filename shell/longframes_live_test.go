//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveLongFrameOverWebSocket(t *testing.T) {
	shelltest.Run(echoLongFrame, "-b", shelltest.Live(t, "WS")).Want(t, 0)
}

func TestLiveBinaryBodyKeepsItsBytes(t *testing.T) {
	const script = `subscribe /topic/binary-${run}
send /topic/binary-${run} $'\xff\xd8\xfe'
expect message --body $'\xff\xd8\xfe'`
	for _, name := range []string{"ACTIVEMQ", "STOMP", "WS"} {
		shelltest.Run(script, "-b", shelltest.Live(t, name)).Want(t, 0)
	}
}
