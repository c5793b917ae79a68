//go:build floods

package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestSettingsCountTowardsTheLimit(t *testing.T) {
	var vhosts []string
	for i := range 4000 {
		vhosts = append(vhosts, fmt.Sprint("v", i))
	}
	shelltest.Run("for v in "+strings.Join(vhosts, " ")+"\nvhost declare ${v}\nend", "--max-memory", "1MiB").
		Want(t, 3, "their limit of 24 MiB")
	shelltest.InFolder(t, "d.json", `{"queues":[`+strings.Repeat(`{"name":"q"},`, 20_000)+`{"name":"q"}]}`)
	shelltest.Run("import d.json", "--max-memory", "1MiB").Want(t, 3, "their limit of 24 MiB")
}

func TestAStormOfDeadLettersIsCut(t *testing.T) {
	const storm = "for q in a b c d e f g h i j k l\n" +
		"queue declare ${q} x-max-length=0 x-dead-letter-exchange=amq.fanout\nbind amq.fanout ${q}\nend\n"
	shelltest.Run(storm+"send /exchange/amq.fanout x").Want(t, 0, "a storm of dead letters was cut")
	// Many messages that each pass down a chain are no storm.
	shelltest.Run("queue declare end\n"+
		"queue declare via x-max-length=0 x-dead-letter-exchange= x-dead-letter-routing-key=end\n"+
		"queue declare q x-message-ttl=10 x-dead-letter-exchange= x-dead-letter-routing-key=via\n"+
		"send /amq/queue/q x --count 25000\nexpect queue end ready=25000").Want(t, 0)
}

func TestALargeDeadLetterThatPushesOutManyIsNoStorm(t *testing.T) {
	shelltest.Run(`queue declare final
queue declare audit
queue declare last x-max-length-bytes=20000 x-dead-letter-exchange= x-dead-letter-routing-key=final
bind amq.fanout audit
bind amq.fanout last
queue declare source x-dead-letter-exchange=amq.fanout
send /amq/queue/source h --count 15000
send /amq/queue/source `+strings.Repeat("x", 20000)+`
policy set flush ^source$ max-length=0
expect queue final ready=15000`).Want(t, 0).Lacks(t, "storm")
}
