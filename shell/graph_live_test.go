//go:build live

package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLiveGraphAndWatch(t *testing.T) {
	on := []string{"-b", live(t, "AMQP"), "--api", live(t, "API"), "--vhost", "drawn"}
	stompsh("vhost declare drawn", on[:4]...).want(t, 0)
	defer stompsh("vhost delete drawn", on[:4]...)
	stompsh(tangle+"graph", on...).want(t, 0, "*.eu  → [eu] 1 ready", "dead letters → gone (not found)", "alternate → lost (fanout)", "(private)")

	v := openTerminal(t, 80, 24, append(on, "watch")...).shows("[eu] █········· 1")
	v.until("a rate", func(screen string) bool {
		stompsh("send strays x", on...).want(t, 0)
		return strings.Contains(screen, "/s out")
	}).types("q").exits(0)
}

func TestLiveGraphvizReadsTheGraph(t *testing.T) {
	dot := exec.Command("dot", "-Tsvg")
	dot.Stdin = strings.NewReader(stompsh(tangle+`queue declare 'a"&amp;\N'`+"\ngraph --format dot", "-o", "raw").want(t, 0).text)
	if svg, err := dot.CombinedOutput(); err != nil || !strings.Contains(string(svg), `>a&quot;&amp;amp;\N<`) {
		t.Fatalf("%v:\n%s", err, svg)
	}
}
