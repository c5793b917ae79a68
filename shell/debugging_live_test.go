//go:build live

package shell_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/tidwall/gjson"
)

func TestLiveWire(t *testing.T) {
	for _, name := range []string{"STOMP", "WS"} {
		t.Run(name, func(t *testing.T) {
			shelltest.RunEach(t, shelltest.Glob(t, "testdata/wire/session.stomp", "testdata/portable/request.stomp", "../scripts/examples/wildcards.stomp"), "-b", shelltest.Live(t, name))
			shelltest.RunEach(t, shelltest.Glob(t, "testdata/wire/api.stomp", "../scripts/examples/transaction.stomp"), shelltest.WithAPI(t, name)...)
		})
	}
}

func TestLiveActiveMQ(t *testing.T) {
	shelltest.RunEach(t, shelltest.Glob(t, "testdata/activemq/*.stomp", "testdata/portable/request.stomp"), "-b", shelltest.Live(t, "ACTIVEMQ"))
	shelltest.Run("subscribe /queue/p${run}.>\nsend /queue/p${run}.B x\nexpect message", "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, ".B (/queue/p")
	// With content-length, JMS consumers would get bytes instead of text.
	shelltest.Run("trace on\nsend /topic/t text", "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, "SEND destination").Lacks(t, "content-length")
}

func TestLiveHeartBeats(t *testing.T) {
	t.Parallel()
	shelltest.Run("CONNECT heart-beat:1000,1000\nexpect none --for 5s", "-b", shelltest.Live(t, "STOMP")).Want(t, 0)
	p := shelltest.NewFaultProxy(t, shelltest.Live(t, "STOMP"), shelltest.Stall, "SUBSCRIBE")
	shelltest.Run("CONNECT heart-beat:0,1000\nsubscribe /topic/t", "-b", p.URL).Want(t, 3, "nothing came from the broker for 3s")
}

// TestLiveExplainAgreesWithDeliveries builds random topologies, and checks explain against where RabbitMQ then puts each message.
func TestLiveExplainAgreesWithDeliveries(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		exchange := func() string { return fmt.Sprintf("x%d-${run}", random.IntN(4)) }
		var script strings.Builder
		for i := range 4 {
			fmt.Fprintf(&script, "exchange declare x%d-${run} %s %s\nqueue declare q%[1]d-${run} --exclusive\nsubscribe q%[1]d-${run}\n",
				i, pick("topic", "topic", "direct", "fanout", "headers"), pick("", "alternate-exchange="+exchange()))
		}
		for range 12 {
			fmt.Fprintf(&script, "bind %s %s '%s' %s\n", exchange(), pick(fmt.Sprintf("q%d-${run}", random.IntN(4)), fmt.Sprintf("q%d-${run}", random.IntN(4)), exchange()+" --to-exchange"),
				pick("a", "a.b", "a.*", "#.b", "", "*.#.c"), pick("", "h=1", "x-match=any h:=1 i=1"))
		}
		for n := range 15 {
			x, key, header := exchange(), pick("a", "a.b", "", "a.b.c", "b"), pick("", "-H h:1", "-H h:=1", "-H i:1")
			fmt.Fprintf(&script, "explain %s '%s' %s\nsend /exchange/%[1]s/%[2]s %[4]d %[3]s\n", x, key, header, n)
		}
		for i := range 4 {
			fmt.Fprintf(&script, "send q%d-${run} end\nexpect message sub-%d --skip --body end\nexchange delete x%[1]d-${run}\n", i, i+1)
		}
		var explained []string
		delivered := make([][]string, 15)
		for line := range strings.Lines(shelltest.Run(script.String(), append(shelltest.WithAPI(t, "AMQP"), "-o", "json")...).Want(t, 0).Text) {
			switch e := gjson.Parse(line); {
			case e.Get("type").Str == "explanation":
				var queues []string
				for _, q := range e.Get("queues").Array() {
					queues = append(queues, fmt.Sprint("sub-", q.Str[1]-'0'+1))
				}
				explained = append(explained, fmt.Sprint(slices.Sorted(slices.Values(queues))))
			case e.Get("type").Str == "message" && e.Get("body").Str != "end":
				delivered[e.Get("body").Int()] = append(delivered[e.Get("body").Int()], e.Get("subscription").Str)
			}
		}
		for n, subs := range delivered {
			slices.Sort(subs)
			if fmt.Sprint(subs) != explained[n] {
				t.Fatalf("seed %d, message %d went to %v, but explain said %s:\n%s", seed, n, subs, explained[n], &script)
			}
		}
	}
}

func TestLiveKilledMoveLosesNothing(t *testing.T) {
	const count = 3000
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, i)
	}
	url := shelltest.Live(t, "AMQP")
	shelltest.Run(lines.String(), "-b", url, "send", "kill-from", "--lines", "-").Want(t, 0)
	shelltest.Run("", "-b", url, "queue", "declare", "kill-to").Want(t, 0)
	// Each move is killed as it is about to publish a later message than the one before.
	for _, body := range []string{"0\xce", "7\xce", "130\xce", "700\xce", "1500\xce", "2900\xce"} {
		p := shelltest.NewFaultProxy(t, url, shelltest.Stall, body)
		move := exec.Command("stompsh", "-b", p.URL, "move", "kill-from", "kill-to", "--allow-drops")
		if err := move.Start(); err != nil {
			t.Fatal(err)
		}
		p.AwaitStrike(t)
		shelltest.KillAndWait(move)
	}
	shelltest.Run("expect queue kill-from unacked=0\nmove kill-from kill-to\nexpect queue kill-from ready=0\nqueue delete kill-from", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	moved := strings.Fields(shelltest.Run("peek kill-to --count 9999\nqueue delete kill-to", append(shelltest.WithAPI(t, "AMQP"), "-o", "raw")...).Want(t, 0).Text)
	if distinct := slices.Compact(slices.Sorted(slices.Values(moved))); len(distinct) != count {
		t.Fatalf("%d of %d messages are left", len(distinct), count)
	}
}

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

func TestLiveListingsPage(t *testing.T) {
	var script strings.Builder
	for i := range 520 {
		fmt.Fprintf(&script, "queue declare page-%d --exclusive\n", i)
	}
	if r := shelltest.Run(script.String()+"queues page-*", append(shelltest.WithAPI(t, "AMQP"), "-o", "json")...).Want(t, 0); strings.Count(r.Text, `"type":"queue"`) != 520 {
		t.Fatal("the listing is not whole")
	}
}

func TestLiveMemoryAlarm(t *testing.T) {
	shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	shelltest.Run("send /topic/t x --count 100000", "-b", shelltest.Live(t, "AMQP")).Want(t, 3, "blocked this connection (low on memory)")
	shelltest.Run("send /topic/t x --count 100000", "-b", shelltest.Live(t, "STOMP")).Want(t, 3, "alarm")
}

func TestLivePromptReconnects(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		p := shelltest.NewFaultProxy(t, shelltest.Live(t, name), shelltest.Cut, "")
		v := shelltest.OpenTerminal(t, 80, 24, "-b", p.URL).Types("subscribe /topic/back --id s\r").Shows("subscribed s").Types("half typed").EndsWith("half typed")
		p.Strike(shelltest.Cut)
		v.Shows("was lost")
		p.Heal()
		v.Shows("s has missed")
		shelltest.Run("send /topic/back hello", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
		v.Shows("#1 s  /topic/back  hello").EndsWith("> half typed")
	}
}

func TestLivePromptAsksBeforeLosingMessages(t *testing.T) {
	v := shelltest.OpenTerminal(t, 80, 24, "-b", "amqp://guest@"+shelltest.HostOf(shelltest.Live(t, "AMQP"))).Shows("Password for guest").Types("guest\r").Shows("Ctrl-D leaves")
	v.Types("send asked x\rqueue purge asked\r").Shows("Purge the queue asked, with 1 ready").Types("n\r").Shows("nothing was done")
	v.Types("queue delete asked\r").Shows("Delete the queue asked").Types("y\r").Shows("deleted queue asked: 1 message")
	v.Types("send /topic/nobody x --count 2000000000\r").Shows("of 2000000000 [")
}

func TestLiveCountsPassNothingFalsely(t *testing.T) {
	t.Parallel()
	const stale = "queue declare q${run} x-queue-type=quorum x-expires=60000\nsend q${run} x\nsubscribe q${run} --ack client\nexpect message\nexpect queue q${run} unacked=0 --within 0s"
	shelltest.Run(stale, shelltest.WithAPI(t, "AMQP")...).Want(t, 1, "unacked=1")
	shelltest.Run("queue declare q${run} x-expires=500\nexpect queue q${run} ready=1 --within 3s", "-b", shelltest.Live(t, "AMQP")).Want(t, 1, "no such queue")
}
