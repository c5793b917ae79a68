//go:build !windows

package shell

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestWatch(t *testing.T) {
	v := openTerminal(t, 80, 24).types(strings.ReplaceAll(tangle, "\n", "\r") + "listen --amqp 0\r").shows("amqp://")
	url := regexp.MustCompile(`amqp://\S+`).FindString(v.text())
	v.types("watch\r").shows("┣▶ *.eu  → [eu] █········· 1")
	stompsh("send /exchange/orders/other stray", "-b", url).want(t, 0)
	v.shows("┗▶ alternate").shows("├─ *.eu").shows("latest: orders other → strays: stray")
	stompsh("send /exchange/big/k held", "-b", url).want(t, 0)
	v.shows("latest: big k").resize(80, 8)
	v.shows("lines 1-4 of 8").types("jj").shows("lines 3-6 of 8").resize(80, 24)
	v.types("qecho back\r").shows("#1 mine  /exchange/big/k  held").shows("\nback").types("watch\r").shows("q leaves")
	_ = v.process.Process.Signal(syscall.SIGTERM)
	v.exits(143)
	v.until("the first screen", func(string) bool { return strings.Count(v.output(), "\x1b[?1049l") == 2 })
	stompsh("watch").want(t, 2, "needs a terminal")
}
