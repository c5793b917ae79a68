//go:build live

package look_test

import (
	"os/exec"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveGraphAndWatch(t *testing.T) {
	on := []string{"-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API"), "--vhost", "drawn"}
	shelltest.Run("vhost declare drawn", on[:4]...).Want(t, 0)
	defer shelltest.Run("vhost delete drawn", on[:4]...)
	shelltest.Run(tangle+"graph", on...).Want(t, 0, "*.eu  → [eu] 1 ready", "dead letters → gone (not found)", "alternate → lost (fanout)", "(private)")

	v := shelltest.OpenTerminal(t, 80, 24, append(on, "watch")...).Shows("[eu] █········· 1")
	v.Until("a rate", func(screen string) bool {
		shelltest.Run("send strays x", on...).Want(t, 0)
		return strings.Contains(screen, "/s out")
	}).Types("q").Exits(0)
}

func TestLiveGraphvizReadsTheGraph(t *testing.T) {
	dot := exec.Command("dot", "-Tsvg")
	dot.Stdin = strings.NewReader(shelltest.Run(tangle+`queue declare 'a"&amp;\N'`+"\ngraph --format dot", "-o", "raw").Want(t, 0).Text)
	if svg, err := dot.CombinedOutput(); err != nil || !strings.Contains(string(svg), `>a&quot;&amp;amp;\N<`) {
		t.Fatalf("%v:\n%s", err, svg)
	}
}
