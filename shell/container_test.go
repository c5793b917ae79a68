package shell_test

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// checkPermissions holds for the engine and for RabbitMQ alike.
func checkPermissions(t *testing.T, args ...string) {
	t.Helper()
	const setUp = "user set app${run} password=hunter2\ndefer user delete app${run}\nexchange declare orders topic\nqueue declare theirs\n" +
		"permission set app${run} 'configure=^own' 'write=^own|^orders$' 'read=^own|^orders$'\n" +
		"permission set app${run} --topic orders 'write=^eu' 'read=^us'\n"
	shelltest.Run(setUp+"users\npermissions\nexplain orders eu.x --as app${run}\nexplain orders us.x --as app${run}\nexplain /queue/theirs --as app${run}", args...).
		Want(t, 0, "keys of orders", "may publish it", "their topic permission to write is ^eu", "their write permission is '^own|^orders$'").Lacks(t, "hunter2")
	script := setUp + "connect app\n@app CONNECT login:app${run} passcode:hunter2\nuse app\nqueue declare own\nbind orders own us.*\nsend /exchange/orders/eu.x hi\n"
	for step, refusal := range map[string]string{
		"queue declare other":                           "configure access to queue 'other'",
		"queue declare own2 x-dead-letter-exchange=dlx": "write access to exchange 'dlx'",
		"exchange delete orders":                        "configure access to exchange 'orders'",
		"bind orders theirs us.*":                       "write access to queue 'theirs'",
		"bind orders own eu.*":                          "read access to topic 'eu.*' in exchange 'orders'",
		"subscribe /amq/queue/theirs":                   "read access to queue 'theirs'",
		"queue purge theirs":                            "read access to queue 'theirs'",
		"send /amq/queue/theirs hi":                     "write access to exchange 'amq.default'",
		"send /exchange/orders/us.x hi":                 "write access to topic 'us.x' in exchange 'orders'",
	} {
		script += fmt.Sprintf("%s\nexpect error %q\n", step, refusal)
	}
	shelltest.Run(script+"disconnect app", args...).Want(t, 0)
}

func TestPermissions(t *testing.T) {
	checkPermissions(t)
	shelltest.Run("user set a password=b\npermission set a write=.*\nsend /topic/t x\npermission delete a\nCONNECT login:a passcode:b").Want(t, 3, "access to vhost '/' refused")
	shelltest.Run("user set a hunter2").Want(t, 2).Lacks(t, "hunter2")
	shelltest.Run("user delete guest", "--read-only").Want(t, 3, "read-only")
	shelltest.Run("user delete guest\nconnect other\n@other send q x").Want(t, 0)
}

func TestTheShellThroughTheEnginesAPI(t *testing.T) {
	checkPermissions(t, shelltest.ServeWithAPI(t, "")...)
	wantPlantedMistakes(t, shelltest.Run(soundShop+plantMistakes+"lint", append(shelltest.ServeWithAPI(t, ""), "-o", "json")...))
	args := shelltest.ServeWithAPI(t, "")
	shelltest.Run(plantStuckOnes+"why single\nconsumers\ngraph\nexplain amq.topic orders*\nexport -\nalarm on\nstatus\nalarm off\nsend q x", args...).
		Want(t, 0, "1 more on standby", "T_second", `"name": "brimming"`, "memory")
}

const withUsers = `{"vhosts": [{"name": "shop"}], "queues": [{"name": "jobs", "vhost": "shop", "durable": true, "auto_delete": false}],
	"users": [{"name": "ann", "password_hash": "kI3GCqW5JLMJa4iX1lo7X4D6XbYqlLgxIs30+P6tENUV2POR", "tags": "monitoring"}],
	"permissions": [{"user": "ann", "vhost": "shop", "configure": ".*", "write": ".*", "read": ".*"}]}`

func TestUsersAreImportedOnlyIfAskedAndKept(t *testing.T) {
	shelltest.InFolder(t, "d.json", withUsers)
	shelltest.Run("import d.json\nusers", "--data", "state").Want(t, 0).Lacks(t, "ann")
	shelltest.Run("import d.json --with-users\nuser delete guest", "--data", "state").Want(t, 0, "1 user and 1 permission")
	// The hash is the worked example of RabbitMQ's manual, whose password is test12.
	shelltest.Run("CONNECT login:ann passcode:test12 host:shop\nexpect queue jobs\nusers", "--data", "state").Want(t, 0, "monitoring").Lacks(t, "guest")
}

func TestADefinitionsFileMayHoldOnlyUsers(t *testing.T) {
	shelltest.InFolder(t, "users.json", `{"users": [{"name": "ann", "password": "hunter2", "tags": "monitoring"}]}`, "other.json", `{"name": "x"}`)
	shelltest.RunLine(t, "stompsh serve --definitions users.json -- sh -c 'stompsh -b $AMQP_URL --api $API_URL users'").Want(t, 0, "ann").Lacks(t, "hunter2")
	shelltest.Run("import users.json --with-users\nusers").Want(t, 0, "monitoring")
	shelltest.Run("import users.json").Want(t, 2, "has only users and permissions", "--with-users")
	shelltest.RunLine(t, "stompsh serve --definitions other.json -- true").Want(t, 2, "no vhosts")
}

func TestAMisplacedPasswordIsNotPrinted(t *testing.T) {
	shelltest.Run("user set password=hunter2 password=hunter2").Want(t, 2, "name comes before").Lacks(t, "hunter2")
	shelltest.Run("user set ann hunter2").Want(t, 2, "password, tags").Lacks(t, "hunter2")
}

func TestDataOfFormat1GainsUsers(t *testing.T) {
	dir := shelltest.ReleasedData(t, 1)
	shelltest.Run("CONNECT login:guest passcode:guest\nuser set ann password=hunter2\npermission set ann read=^q", "--data", dir).Want(t, 0)
	shelltest.Run("", "--data", dir, "run", "testdata/filled.stomp").Want(t, 0)
	shelltest.Run("CONNECT login:ann passcode:hunter2\nusers\npermissions", "--data", dir).Want(t, 0, "guest", "administrator", "^q")
}

func TestServeRunsACommand(t *testing.T) {
	shelltest.InFolder(t, "d.json", withUsers, "init.stomp", "send seeded hello\nsubscribe /topic/t\nsend /topic/t x\nexpect message", "bad.stomp", "expect queue none")
	const check = `'stompsh -b $AMQP_URL --api $API_URL users && stompsh -b $WS_URL subscribe /queue/seeded --count 1 && stompsh -b $STOMP_URL send q x && exit 7'`
	shelltest.RunLine(t, "stompsh serve --definitions d.json --init init.stomp -- sh -c "+check).Want(t, 7, "ann", "hello")
	shelltest.RunLine(t, "stompsh serve --init bad.stomp -- echo started").Want(t, 1, "bad.stomp:1").Lacks(t, "started")
	shelltest.RunLine(t, "stompsh serve -- no-such-program").Want(t, 127)

	cmd := exec.Command("stompsh", "serve", "--", "sh", "-c", `trap 'stompsh -b $AMQP_URL send q x && exit 9' TERM; echo ready; while :; do sleep 0.05; done`)
	_, _ = shelltest.Start(t, cmd).ReadString('\n')
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 9 {
		t.Errorf("the command should have had the signal, and its broker to the end: %v", cmd.ProcessState)
	}
}

func TestExchangesThatPickOneQueue(t *testing.T) {
	for kind, key := range map[string]string{"x-consistent-hash": "10", "x-random": "any", "x-local-random": "''"} {
		script := fmt.Sprintf("exchange declare x %s\nfor q in a b\nqueue declare ${q}\nbind x ${q} %s\nend\n", kind, key)
		for i := range 40 {
			script += fmt.Sprintf("explain x k%d\nsend /exchange/x/k%[1]d hi\n", i)
		}
		text := shelltest.Run(script+"expect queue a --where '.ready >= 10 and .ready <= 30'", "-o", "json").Want(t, 0).Text
		var picks []string
		for _, rest := range strings.Split(text, `"queues":["`)[1:] {
			picks = append(picks, rest[:1])
		}
		for i := 0; i < 80; i += 2 {
			if picks[i] != picks[i+1] {
				t.Fatalf("%s: explain named %s, and the message went to %s", kind, picks[i], picks[i+1])
			}
		}
	}
	shelltest.Run("exchange declare x x-consistent-hash\nqueue declare q\nbind x q heavy").Want(t, 3, "weight")
	const delayed = "exchange declare x x-delayed-message x-delayed-type=fanout\nsubscribe /exchange/x\nsend /exchange/x hi -H x-delay:3000\nexpect none --for 2s\nexpect message"
	shelltest.Run(delayed, "--plugin", "delayed-message").Want(t, 0)
	shelltest.Run(delayed).Want(t, 3, "--plugin delayed-message")
}
