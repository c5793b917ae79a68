package shell_test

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
