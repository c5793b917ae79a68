//go:build live

package shell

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

// testedApart are the commands that look, and that the test does not run from readings.
var testedApart = []string{"lint", "diff", "watch"}

var claimsOfNothing = regexp.MustCompile(`is empty|no queues|\b0 messages|the same|\bok\b|no queue needs attention`)

func checkReading(t *testing.T, r reading, queue string, args []string) {
	t.Helper()
	fill := strings.NewReplacer("QUEUE", queue, "FILE", filepath.Join(t.TempDir(), "dump.jsonl"))
	got := stompsh("", append(strings.Fields(fill.Replace(r.step)), args...)...)
	switch {
	case claimsOfNothing.MatchString(got.text):
		t.Errorf("%s says that nothing is there:\n%s", fill.Replace(r.step), got.text)
	case r.shows == "" && got.status == 0:
		t.Errorf("%s succeeded:\n%s", fill.Replace(r.step), got.text)
	case r.shows != "" && (got.status != 0 || !regexp.MustCompile(fill.Replace(r.shows)).MatchString(got.text)):
		t.Errorf("%s exited with %d, or lacks %s:\n%s", fill.Replace(r.step), got.status, fill.Replace(r.shows), got.text)
	}
}

func killNode(t *testing.T, name string, args []string, down int) {
	if err := syscall.Kill(orFatal(strconv.Atoi(live(t, name+"_PID")))(t), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		var status struct {
			Down []string `json:"nodes_down"`
		}
		text := stompsh("status", append(args, "-o", "json")...).want(t, 0).text
		if err := json.Unmarshal([]byte(text), &status); err == nil && len(status.Down) == down {
			return
		}
	}
	t.Fatalf("status never showed %d nodes down", down)
}

// tunnelTo returns a URL that leads to the same server through another port, so that the server sees other addresses than its client.
func tunnelTo(t *testing.T, to string) string {
	u := orFatal(url.Parse(to))(t)
	far := u.Host
	listener := orFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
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
	bare := []string{"-b", live(t, "NODE1_AMQP")}
	overAMQP := append(slices.Clip(bare), "--api", live(t, "NODE1_API"))
	overSTOMP := []string{"-b", live(t, "NODE1_STOMP"), "--api", live(t, "NODE1_API")}
	stompsh(onNode3, "-b", live(t, "NODE3_AMQP"), "--api", live(t, "NODE3_API")).want(t, 0)
	exported := filepath.Join(t.TempDir(), "before.json")
	stompsh("queue declare safe\nbind amq.fanout safe\nsend /exchange/amq.fanout/k m --count 30\nexport "+exported, overAMQP...).want(t, 0)

	t.Run("the API of another node is of the same cluster", func(t *testing.T) {
		stompsh("expect queue plain ready=30", append(slices.Clip(bare), "--api", live(t, "NODE2_API"))...).want(t, 0)
	})
	tunnelled := []string{"-b", tunnelTo(t, live(t, "NODE1_AMQP")), "--api", live(t, "NODE1_API")}
	t.Run("the API is proved to a user who may declare nothing", func(t *testing.T) {
		stompsh("user set writer password=secret tags=monitoring\npermission set writer write=.*", overAMQP...).want(t, 0)
		for _, protocol := range []string{"AMQP", "STOMP", "WS"} {
			address := strings.Replace(tunnelTo(t, live(t, "NODE1_"+protocol)), "guest:guest", "writer:secret", 1)
			stompsh("expect queue plain ready=30 --within 15s", "-b", address, "--api", live(t, "NODE1_API")).want(t, 0)
		}
	})
	checkAll := func(t *testing.T, queues ...string) {
		for _, queue := range queues {
			for _, r := range readings {
				checkReading(t, r, queue, overAMQP)
				checkReading(t, r, queue, overSTOMP)
			}
		}
		stompsh("expect queue safe ready=30", overAMQP...).want(t, 0)
	}

	killNode(t, "NODE3", overAMQP, 1)
	t.Run("a node is killed", func(t *testing.T) {
		checkAll(t, "lone", "plain", "log")
		stompsh("subscribe plain", overAMQP...).want(t, 3, "plain", "@localhost").lacks(t, "did not answer")
		stompsh("expect queue spread ready=30 --within 30s", overAMQP...).want(t, 0)
		stompsh("", append([]string{"diff", exported, live(t, "NODE1_AMQP")}, overAMQP...)...).want(t, 0)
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
			openTerminal(t, 300, 24, args...).types("queue delete lone\r").shows("lone, whose depth is unknown")
		}
	})
	t.Run("watch", func(t *testing.T) {
		openTerminal(t, 120, 24, overAMQP...).types("watch\r").shows("?????????? ?")
	})

	waiter := openTerminal(t, 300, 60, overAMQP...).types("queue declare idle x-queue-type=quorum\rsubscribe /amq/queue/idle\r").shows("subscribed")
	killNode(t, "NODE2", overAMQP, 2)
	t.Run("the majority is lost", func(t *testing.T) {
		checkAll(t, "lone", "spread")
		checkReading(t, reading{"why QUEUE", `QUEUE is (down|unavailable)|majority`}, "spread", tunnelled)
		waiter.types("expect none\r").shows("queue idle is unavailable")
		for _, step := range []string{"lint", "export -", "diff " + exported + " " + live(t, "NODE1_AMQP")} {
			checkReading(t, reading{step: step}, "", overAMQP)
		}
		onFile(t, `{"vhosts": [{"name": "new"}]}`, "import d.json", overAMQP...).want(t, 3, "nothing was imported")
	})
}
