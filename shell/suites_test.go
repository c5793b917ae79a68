package shell

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shopFaults maps each way of breaking the example service to the file that must fail, and what it must say.
var shopFaults = map[string][]string{
	"wrong-field":          {"quotes", "✗ JSON total=4801, not 4800", "case 2 of 3: two pots"},
	"missing-event":        {"orders", "✗ header destination:/topic/shop.reserved, not /topic/shop.billed", "event 1 of 2: billed"},
	"duplicate":            {"orders", "may be a duplicate"},
	"wrong-correlation-id": {"quotes", "the wrong correlation-id another"},
	"slow":                 {"quotes", "none within 3s", "its consumer has taken it, and is slow"},
}

// checkShop runs the example suite against the service, sound and then broken. newBroker returns an AMQP URL for each run.
func checkShop(t *testing.T, newBroker func(*testing.T) string) {
	service := filepath.Join(t.TempDir(), "service")
	if out, err := exec.Command("go", "build", "-o", service, "../scripts/examples/shop/service").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	test := func(t *testing.T, fault, pattern string) result {
		url := newBroker(t)
		cmd := exec.Command(service, "-url", url, "-fault", fault)
		out := startForTest(t, cmd)
		defer killAndWait(cmd)
		_, _ = out.ReadString('\n') // If it has not opened, the suite says so.
		return stompsh("", "test", "../scripts/examples/shop", "--exclude", "shared", "--run", pattern, "--wait", "1m", "--strict", "-b", url)
	}
	test(t, "", "").want(t, 0, "2 passed")
	for fault, want := range shopFaults {
		t.Run(fault, func(t *testing.T) { test(t, fault, want[0]).want(t, 1, want[1:]...).lacks(t, "routes", "→") })
	}
}

func TestTheExampleSuite(t *testing.T) {
	checkShop(t, func(t *testing.T) string { return startServer(t, serveAll).amqp })
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, table := range []string{
		`[{"a": 1}, {"a": "x y"}]`, "{\"a\":1}\n{\"a\":\"x y\"}", "\ufeff\r\n{\"a\":1}\r\n\r\n  {\"a\":\"x y\"}\r\n\r\n", "[\n {\n \"a\": 1\n },\n {\"a\": \"x y\"}\n]\n",
		"\xff\xfe" + strings.Join(strings.Split("{\"a\":1}\n{\"a\":\"x y\"}", ""), "\x00") + "\x00",
	} {
		inFolder(t, "t.json", table)
		if got := stompsh("for c --file t.json\necho <${c.a}>\nend").want(t, 0).text; got != "<1>\n<x y>\n" {
			t.Errorf("%q gave %q", table, got)
		}
	}
}

func TestMistakesAreFoundBeforeTheFirstStep(t *testing.T) {
	inFolder(t, "empty.json", "[]", "blank.jsonl", "\n\n", "broken.jsonl", "{}\n\n{\"a\": }\n", "many.jsonl", strings.Repeat("1\n", 1001),
		"remote.json", `{"$ref": "https://example.invalid/s.json"}`, "bad.json", `{"type": "thing"}`)
	for steps, complaint := range map[string]string{
		"for a in b\necho c":                   "this block has no end",
		"end":                                  "none is open",
		"for a in\necho\nend":                  "no word follows",
		"for a b c\necho\nend":                 "write either",
		"for a in b\nend":                      "no step",
		"for a --file none.json\necho\nend":    "no such file",
		"for a --file empty.json\necho\nend":   "has no case",
		"for a --file blank.jsonl\necho\nend":  "has no case",
		"for a --file broken.jsonl\necho\nend": "broken.jsonl:3",
		"expect queue q --where '.ready <'":    "column",
		"expect queue q --where '.redy < 1'":   "did you mean ready",
		"expect message --schema none.json":    "no such file",
		"expect message --schema remote.json":  "only local files",
		"expect message --schema bad.json":     "cannot be used",
		"defer for a in b":                     "cannot be deferred",
		"defer nonsense":                       "unknown command",
		"for a --file many.jsonl\nfor b --file many.jsonl\necho\nend\nend": "limit of 1000000 steps",
	} {
		stompsh("echo first\n"+steps).want(t, 2, "stdin:2:", complaint).lacks(t, "first\n")
	}
}

func TestDeferAndSourceVariables(t *testing.T) {
	inFolder(t, "part.stomp", "set who default\ndefer echo bye ${who}\necho hello ${who}")
	got := stompsh("set who me\nsource part.stomp who=you\necho ${who}\nfor n in 1 2\ndefer echo undo ${n}\nend\nexpect queue none --within 1ms").want(t, 1).text
	if !strings.HasPrefix(got, "hello you\nbye you\nme\nundo 2\nundo 1\n") {
		t.Errorf("it printed:\n%s", got)
	}
	stompsh("defer echo last\ndefer expect queue none --within 1ms\necho fine").want(t, 1, "stdin:2", "last\n")
	stompsh("defer SEND destination:/queue/q -- it's late\nsubscribe /queue/q").want(t, 0, "it's late")
}

func TestLoopsAreSavedAsTheyRan(t *testing.T) {
	inFolder(t, "t.json", `[{"to": "a"}, {"to": "b"}]`)
	stompsh("for c --file t.json\nsend ${c.to} x\nend\ndefer expect queue b ready=1\nsave s.stomp").want(t, 0)
	stompsh("", "run", "s.stomp").want(t, 0, "routed to a", "routed to b", "queue b has ready=1")
}

func TestAnyOrderAndComparisons(t *testing.T) {
	const two = "subscribe /queue/q\nsend q {\"n\": 1, \"kind\": \"a\"}\nsend q {\"n\": 2, \"kind\": \"b\"}\n"
	stompsh(two+"expect message --any-order --json n=2\nexpect none --where '.json.n == 2'\nexpect message --json n=1\nexpect none").want(t, 0)
	stompsh(two+"expect none --where '.json.n == 2'").want(t, 1, "got:    #2")
	stompsh(two+`expect message --any-order --where '.json.kind == "a" and .json.n > 5'`).
		want(t, 1, "the nearest: #1", "✗ .json.n is 1, which fails .json.n > 5").lacks(t, "✗ .json.kind")
	inFolder(t, "s.json", "\ufeff"+`{"properties": {"n": {"type": "string"}}, "required": ["id"]}`)
	stompsh(two+"expect message --schema s.json").want(t, 1, "✗ at '/n': got number, want string", "missing property 'id'")
	stompsh("send q x -H expiration:2000\nexpect queue q --where '.ready < 1 and .consumers == 0'\necho ${elapsed} at ${now}").
		want(t, 0, "2000 at 2030-01-01T00:00:02.000Z")
	stompsh("send q x\nexpect queue q --where '.consumers >= 1'").want(t, 1, "consumers=0")
	// Over AMQP alone unacked is not known, and null would be less than 5.
	stompsh("send q x\nexpect queue q --where '.unacked < 5'", "-b", startServer(t, serveAll).amqp).want(t, 3, "does not tell")
}

func TestValues(t *testing.T) {
	ids := strings.Fields(stompsh("echo ${uuid} ${uuid}").want(t, 0).text)
	if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(ids[0]) || ids[0] == ids[1] {
		t.Errorf("the ids are %v", ids)
	}
	stompsh("set uuid mine\nset now then\necho ${uuid} ${now} ${elapsed}", "--var", "elapsed=7").want(t, 0, "mine then 7")
}

func TestLoopsPauseUnderStepAndWorkInLessons(t *testing.T) {
	inFolder(t, "s.stomp", "defer echo done\nfor n in 1 2\necho <${n}>\nend",
		"l.lesson", "# Loops\ntask\nfor q in a b\nqueue declare ${q}\nend\ncheck\nfor q in a b\nexpect queue ${q}\nend\nend")
	stompsh("\n\nskip\nfor t in x\necho <${t}>\nend\n\n", "run", "--step", "s.stomp").want(t, 0, "<x>", "<2>", "done").lacks(t, "<1>")
	stompsh("", "learn", "--check", "l.lesson").want(t, 0)
	stompsh("for name in b a\nqueue declare ${name}\nend\n", "learn", "l.lesson").want(t, 0, "that does it")
}

func TestWaitingForTheBroker(t *testing.T) {
	broker := strings.TrimPrefix(startServer(t, serveAll).amqp, "amqp://")
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = port.Close() }()
	// A container's port takes connections, and drops them, until the broker behind it is up.
	go func() {
		for tries := 1; ; tries++ {
			client, err := port.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", broker[strings.LastIndex(broker, "@")+1:])
			if tries <= 2 || err != nil {
				_ = client.Close()
				continue
			}
			go func() { _, _ = io.Copy(server, client) }()
			go func() {
				_, _ = io.Copy(client, server)
				_ = client.Close()
			}()
		}
	}()
	inFolder(t, "a.stomp", "send q x")
	stompsh("", "test", ".", "--wait", "1m", "-b", "amqp://"+port.Addr().String()).want(t, 0, "waiting up to 1m")
	stompsh("", "test", ".", "--wait", "1m", "-b", "amqp://guest:wrong@"+port.Addr().String()).want(t, 3, "refused").lacks(t, "waiting")
	_ = port.Close()
	stompsh("", "test", ".", "--wait", "10ms", "-b", "amqp://"+port.Addr().String()).want(t, 3, "not up within 10ms")
}

func TestSlipsDoNotPass(t *testing.T) {
	stompsh("for a in 1 2\nbind none none\nend\nexpect error").want(t, 2, "stdin:4", "other cases untried")
	for _, where := range []string{".ready = 5", ".consumers"} {
		stompsh("send q x\nexpect queue q --where '"+where+"'").want(t, 2, "not true or false")
	}
	for _, where := range []string{
		".ready == 1 and.consumers < 0", `.ready == 1 and .[ "consumers" ] < 0`, ".ready == 1 and {consumers}[] < 0", ".ready > 5, .consumers == 0",
	} {
		stompsh("send q x\nexpect queue q --where '"+where+"'").want(t, 1, "ready=1")
	}
	stompsh("subscribe q\nsend q {\"total\": 1}\nexpect none --where '.total == 1'").want(t, 2, "write .json.total")
}

func TestFailuresNameTheirCase(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	stompsh("for token in ${env.TOKEN}\nexpect queue none\nend").want(t, 1, "1 of 1: ${env.TOKEN}").lacks(t, "hunter2")
	stompsh("for a in x y\ndefer expect queue none\nend").want(t, 1, "for a 2 of 2: y")
}

func TestSavedLoopsReplayWithoutSecrets(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	inFolder(t, "t.json", `[{"to": "a", "password": "hunter2"}]`, "part.stomp", "set n default\nsend q ${token}${n}")
	stompsh("set n outer\nfor c --file t.json\nsend ${c.to} x\nend\nsource part.stomp token=${env.TOKEN} n=inner\nsend ${n} x\n"+
		"subscribe ids\nsend ids ${uuid}\nsave s.stomp").want(t, 0)
	saved, err := os.ReadFile("s.stomp")
	if err != nil || strings.Contains(string(saved), "hunter2") {
		t.Errorf("it saved %s, %v", saved, err)
	}
	stompsh("", "run", "s.stomp").want(t, 0, "routed to a", "routed to outer")
}

func TestASkippedMessageIsNotItsOwnDuplicate(t *testing.T) {
	stompsh("subscribe q\nsend q x\nexpect message --skip --body y").want(t, 1, "the nearest: #1").lacks(t, "duplicate")
}

func TestCompareIgnoresTheClocks(t *testing.T) {
	inFolder(t, "s.stomp", "subscribe /queue/q\nsend /queue/q ${uuid} ${now}\nexpect message")
	stompsh("", "compare", "s.stomp", "-b", startServer(t, serveAll).amqp).want(t, 0, "1 passed")
}
