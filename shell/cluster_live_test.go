//go:build live

package shell_test

import (
	"encoding/json"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/shelltest"
)

// Each of these queues holds 30 messages, and has its only copy on node 3. spread has a copy on every node, and safe is on node 1.
const onNode3 = `
queue declare lone x-queue-type=quorum x-quorum-initial-group-size=1
queue declare plain
queue declare log x-queue-type=stream x-initial-cluster-size=1
queue declare spread x-queue-type=quorum
bind amq.fanout lone
bind amq.fanout plain
bind amq.fanout log
bind amq.fanout spread
`

// reading is a step that reads QUEUE, which is down. It must fail, or else print something that shows what is unknown.
type reading struct {
	step string
	// shows is a regular expression for that. It is empty for a step that must fail.
	shows string
}

// readings has every command that looks at a broker. One that says nothing of a queue's messages need only name the queue, or work at all.
var readings = []reading{
	{"queues", `QUEUE +\w+ +\? +\? +\? `},
	{"queues -o json", `"name":"QUEUE".*"ready":null,"unacked":null,"consumers":null,"unknown":".*test\d+@localhost`},
	{"queue show QUEUE", `(?s)no count for QUEUE: .*test\d+@localhost.*ready +\?`},
	{"vhosts", `/ +\? +\?`},
	{"graph", `\[QUEUE\] +\? ready`},
	{"explain amq.fanout key", `→ QUEUE\n.*unavailable: .*test\d+@localhost`},
	{"status", `(?s)nodes down: .*\? ready.*QUEUE is down: `},
	{"status -o json", `"ready":null.*"all_well":false`},
	{"why QUEUE", `QUEUE is down: .*test\d+@localhost`},
	{"bindings", `queue QUEUE`},
	{"exchanges", `amq.fanout`},
	{"consumers", `.`},
	{"connections", `.`},
	{"subscriptions", `.`},
	{"clients", `.`},
	{"policies", `.`},
	{"users", `guest`},
	{"permissions", `guest`},
	{"expect queue QUEUE ready=0 --within 0s", ""},
	{"expect queue QUEUE unacked=0 --within 0s", ""},
	{"expect queue QUEUE consumers=0 --within 0s", ""},
	{"expect queue QUEUE --where .ready<1 --within 0s", ""},
	{"expect queue QUEUE --absent --within 0s", ""},
	{"peek QUEUE --force", ""},
	{"tally QUEUE --force", ""},
	{"dump QUEUE - --force", ""},
	{"dump QUEUE FILE --take", ""},
	{"move QUEUE safe", ""},
	{"move safe QUEUE", ""},
}

// testedApart are the commands that look, and that the test does not run from readings. messages asks no broker.
var testedApart = []string{"lint", "diff", "watch", "messages"}

var claimsOfNothing = regexp.MustCompile(`is empty|no queues|\b0 messages|the same|\bok\b|no queue needs attention`)

func checkReading(t *testing.T, r reading, queue string, args []string) {
	t.Helper()
	fill := strings.NewReplacer("QUEUE", queue, "FILE", filepath.Join(t.TempDir(), "dump.jsonl"))
	got := shelltest.Run("", append(strings.Fields(fill.Replace(r.step)), args...)...)
	switch {
	case claimsOfNothing.MatchString(got.Text):
		t.Errorf("%s says that nothing is there:\n%s", fill.Replace(r.step), got.Text)
	case r.shows == "" && got.Status == 0:
		t.Errorf("%s succeeded:\n%s", fill.Replace(r.step), got.Text)
	case r.shows != "" && (got.Status != 0 || !regexp.MustCompile(fill.Replace(r.shows)).MatchString(got.Text)):
		t.Errorf("%s exited with %d, or lacks %s:\n%s", fill.Replace(r.step), got.Status, fill.Replace(r.shows), got.Text)
	}
}

func killNode(t *testing.T, name string, args []string, down int) {
	if err := syscall.Kill(shelltest.OrFatal(strconv.Atoi(shelltest.Live(t, name+"_PID")))(t), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for end := time.Now().Add(shelltest.Patience); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		var status struct {
			Down []string `json:"nodes_down"`
		}
		text := shelltest.Run("status", append(args, "-o", "json")...).Want(t, 0).Text
		if err := json.Unmarshal([]byte(text), &status); err == nil && len(status.Down) == down {
			return
		}
	}
	t.Fatalf("status never showed %d nodes down", down)
}

// tunnelTo returns a URL that leads to the same server through another port, so that the server sees other addresses than its client.
func tunnelTo(t *testing.T, to string) string {
	u := shelltest.OrFatal(url.Parse(to))(t)
	far := u.Host
	listener := shelltest.OrFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(from, to net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			onward, err := net.Dial("tcp", far)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(near, onward)
			go pipe(onward, near)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

func TestLiveClusterNothingUnseenIsCalledEmpty(t *testing.T) {
	for _, group := range table.Groups {
		for _, e := range group.Entries {
			isRun := func(r reading) bool { return strings.HasPrefix(r.step+" ", e.Name+" ") }
			if e.Has(interp.OnlyLooks) && e.Run != nil && group.Title != "Flow" && group.Title != "Expectations" &&
				!slices.ContainsFunc(readings, isRun) && !slices.Contains(testedApart, e.Name) {
				t.Errorf("%s looks at a broker, and has no reading", e.Name)
			}
		}
	}
	bare := []string{"-b", shelltest.Live(t, "NODE1_AMQP")}
	overAMQP := append(slices.Clip(bare), "--api", shelltest.Live(t, "NODE1_API"))
	overSTOMP := []string{"-b", shelltest.Live(t, "NODE1_STOMP"), "--api", shelltest.Live(t, "NODE1_API")}
	shelltest.Run(onNode3, "-b", shelltest.Live(t, "NODE3_AMQP"), "--api", shelltest.Live(t, "NODE3_API")).Want(t, 0)
	exported := filepath.Join(t.TempDir(), "before.json")
	shelltest.Run("queue declare safe\nbind amq.fanout safe\nsend /exchange/amq.fanout/k m --count 30\nexport "+exported, overAMQP...).Want(t, 0)

	t.Run("the API of another node is of the same cluster", func(t *testing.T) {
		shelltest.Run("expect queue plain ready=30", append(slices.Clip(bare), "--api", shelltest.Live(t, "NODE2_API"))...).Want(t, 0)
	})
	tunnelled := []string{"-b", tunnelTo(t, shelltest.Live(t, "NODE1_AMQP")), "--api", shelltest.Live(t, "NODE1_API")}
	t.Run("the API is proved to a user who may declare nothing", func(t *testing.T) {
		shelltest.Run("user set writer password=secret tags=monitoring\npermission set writer write=.*", overAMQP...).Want(t, 0)
		for _, protocol := range []string{"AMQP", "STOMP", "WS"} {
			address := strings.Replace(tunnelTo(t, shelltest.Live(t, "NODE1_"+protocol)), "guest:guest", "writer:secret", 1)
			shelltest.Run("expect queue plain ready=30 --within 15s", "-b", address, "--api", shelltest.Live(t, "NODE1_API")).Want(t, 0)
		}
	})
	checkAll := func(t *testing.T, queues ...string) {
		for _, queue := range queues {
			for _, r := range readings {
				checkReading(t, r, queue, overAMQP)
				checkReading(t, r, queue, overSTOMP)
			}
		}
		shelltest.Run("expect queue safe ready=30", overAMQP...).Want(t, 0)
	}

	killNode(t, "NODE3", overAMQP, 1)
	t.Run("a node is killed", func(t *testing.T) {
		checkAll(t, "lone", "plain", "log")
		shelltest.Run("subscribe plain", overAMQP...).Want(t, 3, "plain", "@localhost").Lacks(t, "did not answer")
		shelltest.Run("expect queue spread ready=30 --within 30s", overAMQP...).Want(t, 0)
		shelltest.Run("", append([]string{"diff", exported, shelltest.Live(t, "NODE1_AMQP")}, overAMQP...)...).Want(t, 0)
	})
	t.Run("a node is killed, and there is no API", func(t *testing.T) {
		for _, r := range readings {
			if r.shows == "" && r.step != "move safe QUEUE" {
				checkReading(t, r, "lone", bare)
				checkReading(t, r, "log", bare)
			}
		}
		checkReading(t, reading{"queue show QUEUE", `ready +\?`}, "lone", bare)
	})
	t.Run("the prompt asks before it deletes", func(t *testing.T) {
		for _, args := range [][]string{overAMQP, bare} {
			shelltest.OpenTerminal(t, 300, 24, args...).Types("queue delete lone\r").Shows("lone, whose depth is unknown")
		}
	})
	t.Run("watch", func(t *testing.T) {
		shelltest.OpenTerminal(t, 120, 24, overAMQP...).Types("watch\r").Shows("?????????? ?")
	})

	waiter := shelltest.OpenTerminal(t, 300, 60, overAMQP...).Types("queue declare idle x-queue-type=quorum\rsubscribe /amq/queue/idle\r").Shows("subscribed")
	killNode(t, "NODE2", overAMQP, 2)
	t.Run("the majority is lost", func(t *testing.T) {
		checkAll(t, "lone", "spread")
		checkReading(t, reading{"why QUEUE", `QUEUE is (down|unavailable)|majority`}, "spread", tunnelled)
		waiter.Types("expect none\r").Shows("queue idle is unavailable")
		for _, step := range []string{"lint", "export -", "diff " + exported + " " + shelltest.Live(t, "NODE1_AMQP")} {
			checkReading(t, reading{step: step}, "", overAMQP)
		}
		shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "new"}]}`, "import d.json", overAMQP...).Want(t, 3, "nothing was imported")
	})
}
