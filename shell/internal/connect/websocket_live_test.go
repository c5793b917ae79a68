//go:build live

package connect_test

import (
	"strings"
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

func TestLiveAnHTTPAddressFindsAPlainWebSocket(t *testing.T) {
	shelltest.Run("subscribe /topic/s -H selector:x", "-b", strings.Replace(shelltest.Live(t, "WS"), "ws://", "http://", 1)).
		Want(t, 0, "runs over WebSocket, subprotocol v1", "RabbitMQ ignores selector")
}

func TestLiveATextFrameThatIsNotUTF8IsNoticed(t *testing.T) {
	script := "subscribe /topic/${run}\nconnect tcp " + shelltest.Live(t, "STOMP") + "\n@tcp send /topic/${run} $'\\x1f\\x8b\\xff'\nexpect message"
	shelltest.Run(script, "-b", shelltest.Live(t, "WS")).Want(t, 0, "was not UTF-8", "web_stomp.ws_frame = binary")
}

func TestLiveSockJS(t *testing.T) {
	url := shelltest.SockJSBefore(t, shelltest.Live(t, "STOMP"))
	shelltest.Run("subscribe /topic/${run}\nsend /topic/${run} 'é \"x\"'\nexpect message --body 'é \"x\"'", "-b", url).Want(t, 0, "SockJS over WebSocket")
	shelltest.Run("", "-b", url, "test", "builtin:smoke").Want(t, 0, "5 passed")
}
