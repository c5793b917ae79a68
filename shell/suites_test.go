package shell_test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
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
	test := func(t *testing.T, fault, pattern string) shelltest.Result {
		url := newBroker(t)
		cmd := exec.Command(service, "-url", url, "-fault", fault)
		out := shelltest.Start(t, cmd)
		defer shelltest.KillAndWait(cmd)
		_, _ = out.ReadString('\n') // If it has not opened, the suite says so.
		return shelltest.Run("", "test", "../scripts/examples/shop", "--exclude", "shared", "--run", pattern, "--wait", "1m", "--strict", "-b", url)
	}
	test(t, "", "").Want(t, 0, "2 passed")
	for fault, want := range shopFaults {
		t.Run(fault, func(t *testing.T) { test(t, fault, want[0]).Want(t, 1, want[1:]...).Lacks(t, "routes", "→") })
	}
}

func TestTheExampleSuite(t *testing.T) {
	checkShop(t, func(t *testing.T) string { return shelltest.StartServer(t, shelltest.ServeAll).AMQP })
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, table := range []string{
		`[{"a": 1}, {"a": "x y"}]`, "{\"a\":1}\n{\"a\":\"x y\"}", "\ufeff\r\n{\"a\":1}\r\n\r\n  {\"a\":\"x y\"}\r\n\r\n", "[\n {\n \"a\": 1\n },\n {\"a\": \"x y\"}\n]\n",
		"\xff\xfe" + strings.Join(strings.Split("{\"a\":1}\n{\"a\":\"x y\"}", ""), "\x00") + "\x00",
	} {
		shelltest.InFolder(t, "t.json", table)
		if got := shelltest.Run("for c --file t.json\necho <${c.a}>\nend").Want(t, 0).Text; got != "<1>\n<x y>\n" {
			t.Errorf("%q gave %q", table, got)
		}
	}
}

func TestMistakesAreFoundBeforeTheFirstStep(t *testing.T) {
	shelltest.InFolder(t, "empty.json", "[]", "blank.jsonl", "\n\n", "broken.jsonl", "{}\n\n{\"a\": }\n", "many.jsonl", strings.Repeat("1\n", 1001),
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
		shelltest.Run("echo first\n"+steps).Want(t, 2, "stdin:2:", complaint).Lacks(t, "first\n")
	}
}

func TestDeferAndSourceVariables(t *testing.T) {
	shelltest.InFolder(t, "part.stomp", "set who default\ndefer echo bye ${who}\necho hello ${who}")
	got := shelltest.Run("set who me\nsource part.stomp who=you\necho ${who}\nfor n in 1 2\ndefer echo undo ${n}\nend\nexpect queue none --within 1ms").Want(t, 1).Text
	if !strings.HasPrefix(got, "hello you\nbye you\nme\nundo 2\nundo 1\n") {
		t.Errorf("it printed:\n%s", got)
	}
	shelltest.Run("defer echo last\ndefer expect queue none --within 1ms\necho fine").Want(t, 1, "stdin:2", "last\n")
	shelltest.Run("defer SEND destination:/queue/q -- it's late\nsubscribe /queue/q").Want(t, 0, "it's late")
}

func TestLoopsAreSavedAsTheyRan(t *testing.T) {
	shelltest.InFolder(t, "t.json", `[{"to": "a"}, {"to": "b"}]`)
	shelltest.Run("for c --file t.json\nsend ${c.to} x\nend\ndefer expect queue b ready=1\nsave s.stomp").Want(t, 0)
	shelltest.Run("", "run", "s.stomp").Want(t, 0, "routed to a", "routed to b", "queue b has ready=1")
}

func TestAnyOrderAndComparisons(t *testing.T) {
	const two = "subscribe /queue/q\nsend q {\"n\": 1, \"kind\": \"a\"}\nsend q {\"n\": 2, \"kind\": \"b\"}\n"
	shelltest.Run(two+"expect message --any-order --json n=2\nexpect none --where '.json.n == 2'\nexpect message --json n=1\nexpect none").Want(t, 0)
	shelltest.Run(two+"expect none --where '.json.n == 2'").Want(t, 1, "got:    #2")
	shelltest.Run(two+`expect message --any-order --where '.json.kind == "a" and .json.n > 5'`).
		Want(t, 1, "the nearest: #1", "✗ .json.n is 1, which fails .json.n > 5").Lacks(t, "✗ .json.kind")
	shelltest.InFolder(t, "s.json", "\ufeff"+`{"properties": {"n": {"type": "string"}}, "required": ["id"]}`)
	shelltest.Run(two+"expect message --schema s.json").Want(t, 1, "✗ at '/n': got number, want string", "missing property 'id'")
	shelltest.Run("send q x -H expiration:2000\nexpect queue q --where '.ready < 1 and .consumers == 0'\necho ${elapsed} at ${now}").
		Want(t, 0, "2000 at 2030-01-01T00:00:02.000Z")
	shelltest.Run("send q x\nexpect queue q --where '.consumers >= 1'").Want(t, 1, "consumers=0")
	// Over AMQP alone unacked is not known, and null would be less than 5.
	shelltest.Run("send q x\nexpect queue q --where '.unacked < 5'", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP).Want(t, 3, "does not tell")
}

func TestValues(t *testing.T) {
	ids := strings.Fields(shelltest.Run("echo ${uuid} ${uuid}").Want(t, 0).Text)
	if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(ids[0]) || ids[0] == ids[1] {
		t.Errorf("the ids are %v", ids)
	}
	shelltest.Run("set uuid mine\nset now then\necho ${uuid} ${now} ${elapsed}", "--var", "elapsed=7").Want(t, 0, "mine then 7")
}

func TestLoopsPauseUnderStepAndWorkInLessons(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "defer echo done\nfor n in 1 2\necho <${n}>\nend",
		"l.lesson", "# Loops\ntask\nfor q in a b\nqueue declare ${q}\nend\ncheck\nfor q in a b\nexpect queue ${q}\nend\nend")
	shelltest.Run("\n\nskip\nfor t in x\necho <${t}>\nend\n\n", "run", "--step", "s.stomp").Want(t, 0, "<x>", "<2>", "done").Lacks(t, "<1>")
	shelltest.Run("", "learn", "--check", "l.lesson").Want(t, 0)
	shelltest.Run("for name in b a\nqueue declare ${name}\nend\n", "learn", "l.lesson").Want(t, 0, "that does it")
}

func TestWaitingForTheBroker(t *testing.T) {
	broker := strings.TrimPrefix(shelltest.StartServer(t, shelltest.ServeAll).AMQP, "amqp://")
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
	shelltest.InFolder(t, "a.stomp", "send q x")
	shelltest.Run("", "test", ".", "--wait", "1m", "-b", "amqp://"+port.Addr().String()).Want(t, 0, "waiting up to 1m")
	shelltest.Run("", "test", ".", "--wait", "1m", "-b", "amqp://guest:wrong@"+port.Addr().String()).Want(t, 3, "refused").Lacks(t, "waiting")
	_ = port.Close()
	shelltest.Run("", "test", ".", "--wait", "10ms", "-b", "amqp://"+port.Addr().String()).Want(t, 3, "not up within 10ms")
}

func TestSlipsDoNotPass(t *testing.T) {
	shelltest.Run("for a in 1 2\nbind none none\nend\nexpect error").Want(t, 2, "stdin:4", "other cases untried")
	for _, where := range []string{".ready = 5", ".consumers"} {
		shelltest.Run("send q x\nexpect queue q --where '"+where+"'").Want(t, 2, "not true or false")
	}
	for _, where := range []string{
		".ready == 1 and.consumers < 0", `.ready == 1 and .[ "consumers" ] < 0`, ".ready == 1 and {consumers}[] < 0", ".ready > 5, .consumers == 0",
	} {
		shelltest.Run("send q x\nexpect queue q --where '"+where+"'").Want(t, 1, "ready=1")
	}
	shelltest.Run("subscribe q\nsend q {\"total\": 1}\nexpect none --where '.total == 1'").Want(t, 2, "write .json.total")
}

func TestFailuresNameTheirCase(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	shelltest.Run("for token in ${env.TOKEN}\nexpect queue none\nend").Want(t, 1, "1 of 1: ${env.TOKEN}").Lacks(t, "hunter2")
	shelltest.Run("for a in x y\ndefer expect queue none\nend").Want(t, 1, "for a 2 of 2: y")
}

func TestSavedLoopsReplayWithoutSecrets(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	shelltest.InFolder(t, "t.json", `[{"to": "a", "password": "hunter2"}]`, "part.stomp", "set n default\nsend q ${token}${n}")
	shelltest.Run("set n outer\nfor c --file t.json\nsend ${c.to} x\nend\nsource part.stomp token=${env.TOKEN} n=inner\nsend ${n} x\n"+
		"subscribe ids\nsend ids ${uuid}\nsave s.stomp").Want(t, 0)
	saved, err := os.ReadFile("s.stomp")
	if err != nil || strings.Contains(string(saved), "hunter2") {
		t.Errorf("it saved %s, %v", saved, err)
	}
	shelltest.Run("", "run", "s.stomp").Want(t, 0, "routed to a", "routed to outer")
}

func TestASkippedMessageIsNotItsOwnDuplicate(t *testing.T) {
	shelltest.Run("subscribe q\nsend q x\nexpect message --skip --body y").Want(t, 1, "the nearest: #1").Lacks(t, "duplicate")
}

func TestCompareIgnoresTheClocks(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "subscribe /queue/q\nsend /queue/q ${uuid} ${now}\nexpect message")
	shelltest.Run("", "compare", "s.stomp", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP).Want(t, 0, "1 passed")
}
