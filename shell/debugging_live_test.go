//go:build live

package shell

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func withAPI(t *testing.T, broker string) []string {
	return []string{"-b", live(t, broker), "--api", live(t, "API")}
}

func rabbitmqctl(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(live(t, "CTL"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestLiveWire(t *testing.T) {
	for _, name := range []string{"STOMP", "WS"} {
		t.Run(name, func(t *testing.T) {
			runEach(t, glob(t, "testdata/wire/session.stomp", "testdata/portable/request.stomp", "../scripts/examples/wildcards.stomp"), "-b", live(t, name))
			runEach(t, glob(t, "testdata/wire/api.stomp", "../scripts/examples/transaction.stomp"), withAPI(t, name)...)
		})
	}
}

func TestLiveActiveMQ(t *testing.T) {
	runEach(t, glob(t, "testdata/activemq/*.stomp", "testdata/portable/request.stomp"), "-b", live(t, "ACTIVEMQ"))
	stompsh("subscribe /queue/p${run}.>\nsend /queue/p${run}.B x\nexpect message", "-b", live(t, "ACTIVEMQ")).want(t, 0, ".B (/queue/p")
	// With content-length, JMS consumers would get bytes instead of text.
	stompsh("trace on\nsend /topic/t text", "-b", live(t, "ACTIVEMQ")).want(t, 0, "SEND destination").lacks(t, "content-length")
}

func TestLiveTrouble(t *testing.T) {
	checkTroubles(t, troubles, withAPI(t, "AMQP")...)
	rabbitmqctl(t, "add_user", "colon", `a:b`)
	rabbitmqctl(t, "set_permissions", "colon", ".*", ".*", ".*")
	checkTroubles(t, map[string]trouble{
		"a classic frame":    {"SUBSCRIBE destination: exchange:amq.topic routing_key:#", 3, []string{"dropped the classic form", "Write destination:/topic/#"}},
		"ActiveMQ's tail":    {"subscribe /topic/a.>", 0, []string{"write /topic/a.#"}},
		"a colon":            {"CONNECT login:colon passcode:a:b", 0, []string{"connected main"}},
		"a backslash":        {`CONNECT login:colon passcode:'a\b'`, 3, []string{"RabbitMQ reads them there"}},
		"host is the vhost":  {"CONNECT host:localhost", 3, []string{"'localhost'", "the host header is the vhost"}},
		"a slash":            {"subscribe /queue/a/b", 3, []string{"a%2Fb"}},
		"a missing exchange": {"send /exchange/missing/k x --count 3\nexpect error not_found", 0, nil},
		"a fatal refusal":    {"subscribe /topic/t --id s\nsubscribe /amq/queue/none\nexpect error", 0, []string{"closed connection main over this refusal", "s has missed"}},
	}, "-b", live(t, "STOMP"))
	stompsh("expect none", "-b", strings.Replace(live(t, "WS"), "/ws", "/stomp", 1)).want(t, 3, "HTTP 404", "/ws")
	stompsh("queue declare q${run} --exclusive\nsend a${run} x \npeek q${run}\npeek a${run}\nqueue delete a${run}", "-b", live(t, "AMQP")).want(t, 0, "peeked at queue q", "peeked at queue a")
}

func TestLiveHeartBeats(t *testing.T) {
	t.Parallel()
	stompsh("CONNECT heart-beat:1000,1000\nexpect none --for 5s", "-b", live(t, "STOMP")).want(t, 0)
	p := newProxy(t, live(t, "STOMP"), stall, "SUBSCRIBE")
	stompsh("CONNECT heart-beat:0,1000\nsubscribe /topic/t", "-b", p.url).want(t, 3, "nothing came from the broker for 3s")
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
		for line := range strings.Lines(stompsh(script.String(), append(withAPI(t, "AMQP"), "-o", "json")...).want(t, 0).text) {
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
	url := live(t, "AMQP")
	stompsh(lines.String(), "-b", url, "send", "kill-from", "--lines", "-").want(t, 0)
	stompsh("", "-b", url, "queue", "declare", "kill-to").want(t, 0)
	// Each move is killed as it is about to publish a later message than the one before.
	for _, body := range []string{"0\xce", "7\xce", "130\xce", "700\xce", "1500\xce", "2900\xce"} {
		p := newProxy(t, url, stall, body)
		move := exec.Command("stompsh", "-b", p.url, "move", "kill-from", "kill-to", "--allow-drops")
		if err := move.Start(); err != nil {
			t.Fatal(err)
		}
		p.awaitStrike(t)
		killAndWait(move)
	}
	stompsh("expect queue kill-from unacked=0\nmove kill-from kill-to\nexpect queue kill-from ready=0\nqueue delete kill-from", withAPI(t, "AMQP")...).want(t, 0)
	moved := strings.Fields(stompsh("peek kill-to --count 9999\nqueue delete kill-to", append(withAPI(t, "AMQP"), "-o", "raw")...).want(t, 0).text)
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
	stompsh(build+"export engine.json").want(t, 0)
	stompsh("import engine.json\n"+verify+"export whole.json\nexport one.json --this-vhost\ndisconnect\nvhost delete defs", withAPI(t, "AMQP")...).want(t, 0, wanted...)
	stompsh("import whole.json\n"+verify).want(t, 0, wanted...)
	stompsh("import one.json\n"+verify, "--vhost", "defs").want(t, 0, wanted...)
	if text, err := os.ReadFile("whole.json"); err != nil || strings.Contains(string(text), "password") {
		t.Fatalf("%s, %v", text, err)
	}
	// RabbitMQ's own file, with its users.
	own, _ := filepath.Abs("own.json")
	rabbitmqctl(t, "export_definitions", own)
	stompsh("import own.json").want(t, 0).lacks(t, "left out")
}

func TestLiveListingsPage(t *testing.T) {
	var script strings.Builder
	for i := range 520 {
		fmt.Fprintf(&script, "queue declare page-%d --exclusive\n", i)
	}
	if r := stompsh(script.String()+"queues page-*", append(withAPI(t, "AMQP"), "-o", "json")...).want(t, 0); strings.Count(r.text, `"type":"queue"`) != 520 {
		t.Fatal("the listing is not whole")
	}
}

func TestLiveMemoryAlarm(t *testing.T) {
	rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	stompsh("send /topic/t x --count 100000", "-b", live(t, "AMQP")).want(t, 3, "blocked this connection (low on memory)")
	stompsh("send /topic/t x --count 100000", "-b", live(t, "STOMP")).want(t, 3, "alarm")
}

func TestLivePromptReconnects(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		p := newProxy(t, live(t, name), cut, "")
		v := openTerminal(t, 80, 24, "-b", p.url).types("subscribe /topic/back --id s\r").shows("subscribed s").types("half typed").endsWith("half typed")
		p.strike(cut)
		v.shows("was lost")
		p.heal()
		v.shows("s has missed")
		stompsh("send /topic/back hello", "-b", live(t, "AMQP")).want(t, 0)
		v.shows("#1 s  /topic/back  hello").endsWith("> half typed")
	}
}

func TestLivePromptAsksBeforeLosingMessages(t *testing.T) {
	v := openTerminal(t, 80, 24, "-b", "amqp://guest@"+hostOf(live(t, "AMQP"))).shows("Password for guest").types("guest\r").shows("Ctrl-D leaves")
	v.types("send asked x\rqueue purge asked\r").shows("Purge the queue asked, with 1 ready").types("n\r").shows("nothing was done")
	v.types("queue delete asked\r").shows("Delete the queue asked").types("y\r").shows("deleted queue asked: 1 message")
	v.types("send /topic/nobody x --count 2000000000\r").shows("of 2000000000 [")
}

func TestLiveCountsPassNothingFalsely(t *testing.T) {
	t.Parallel()
	const stale = "queue declare q${run} x-queue-type=quorum x-expires=60000\nsend q${run} x\nsubscribe q${run} --ack client\nexpect message\nexpect queue q${run} unacked=0 --within 0s"
	stompsh(stale, withAPI(t, "AMQP")...).want(t, 1, "unacked=1")
	stompsh("queue declare q${run} x-expires=500\nexpect queue q${run} ready=1 --within 3s", "-b", live(t, "AMQP")).want(t, 1, "no such queue")
}
