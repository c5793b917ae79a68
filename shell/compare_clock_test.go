package shell

import "testing"

func TestCompareIgnoresReadingsOfTheClock(t *testing.T) {
	url := serveAMQP(t)
	inFolder(t, "clock.stomp", `subscribe /topic/t
expect none --for 20ms
send /topic/t "${now} ${now.unix} ${elapsed}" -H at:${now.unix}
expect message
`)
	stompsh("", "compare", "clock.stomp", "-b", url).want(t, 0, "same")
}
