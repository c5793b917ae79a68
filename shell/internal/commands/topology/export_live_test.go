//go:build live

package topology_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveDefinitionsGoBothWays(t *testing.T) {
	t.Chdir(t.TempDir())
	const build = "vhost declare defs --default-queue-type quorum\nCONNECT host:defs\nexchange declare x headers alternate-exchange=amq.fanout\nqueue declare q x-max-length=5\n" +
		"bind x q n:=1\nbind amq.topic x a.# --to-exchange\npolicy set p ^q message-ttl=5\npolicy set o ^q max-length=2 --operator\n"
	const verify = "CONNECT host:defs\nexpect route amq.topic a.b q -H n:=1\nqueue show q\n"
	wanted := []string{"quorum", "message-ttl=5, from policy p", "max-length=2, from operator policy o"}
	shelltest.Run(build+"export engine.json").Want(t, 0)
	shelltest.Run("import engine.json\n"+verify+"export whole.json\nexport one.json --this-vhost\ndisconnect\nvhost delete defs", shelltest.WithAPI(t, "AMQP")...).Want(t, 0, wanted...)
	shelltest.Run("import whole.json\n"+verify).Want(t, 0, wanted...)
	shelltest.Run("import one.json\n"+verify, "--vhost", "defs").Want(t, 0, wanted...)
	if text, err := os.ReadFile("whole.json"); err != nil || strings.Contains(string(text), "password") {
		t.Fatalf("%s, %v", text, err)
	}
	// RabbitMQ's own file, with its users.
	own, _ := filepath.Abs("own.json")
	shelltest.Rabbitmqctl(t, "export_definitions", own)
	shelltest.Run("import own.json").Want(t, 0).Lacks(t, "left out")
}
