package suite_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestCompareIgnoresReadingsOfTheClock(t *testing.T) {
	url := shelltest.ServeAMQP(t)
	shelltest.InFolder(t, "clock.stomp", `subscribe /topic/t
expect none --for 20ms
send /topic/t "${now} ${now.unix} ${elapsed}" -H at:${now.unix}
expect message
`)
	shelltest.Run("", "compare", "clock.stomp", "-b", url).Want(t, 0, "same")
}

func TestCompareIgnoresTheClocks(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "subscribe /queue/q\nsend /queue/q ${uuid} ${now}\nexpect message")
	shelltest.Run("", "compare", "s.stomp", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP).Want(t, 0, "1 passed")
}
