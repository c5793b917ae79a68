package shell_test

import (
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// safeMoves hold on the engine, and on RabbitMQ with the API.
var safeMoves = map[string]trouble{
	"a nack among acks": {`set d dead${run}
		queue declare a${run} --exclusive
		queue declare full${run} --exclusive x-max-length=0 x-overflow=reject-publish
		send ${d} m --count 9 -H persistent:true -H x-death:=[{"queue":"a${run}"}]
		send ${d} precious -H persistent:true -H x-death:=[{"queue":"full${run}"}]
		send ${d} m --count 20 -H persistent:true -H x-death:=[{"queue":"a${run}"}]
		move ${d}
		expect error nacked
		expect queue a${run} ready=14
		expect queue ${d} ready=16
		queue delete ${d}`, 0, []string{"moved 14 messages"}},
	"a quorum queue takes reject-publish-dlx as drop-head": {`queue declare to${run} x-queue-type=quorum x-max-length=2 x-overflow=reject-publish-dlx
		send from${run} m --count 5
		move from${run} to${run}
		expect error drops its oldest
		expect queue from${run} ready=5
		queue delete from${run}
		queue delete to${run}`, 0, nil},
	"a limit behind a headers exchange": {`queue declare '' --exclusive x-max-length=2
		bind amq.headers '' run=${run}
		send from${run} m --count 10 -H run:${run}
		move from${run} /exchange/amq.headers
		expect error is full
		expect queue from${run} ready=8
		queue delete from${run}`, 0, []string{"moved 2 messages"}},
	"--force is only for putting back": {`queue declare from${run} x-queue-type=quorum
		queue declare to${run} --exclusive x-max-length=3
		send from${run} m --count 10
		move from${run} to${run} --body m --force
		expect error allow-drops
		move from${run} to${run} --body m --force --allow-drops
		queue delete from${run}`, 0, []string{"moved 3 messages", "moved 7 messages"}},
	"a TTL of zero": {"queue declare to${run} --exclusive x-message-ttl=0\nsend from${run} m\nmove from${run} to${run}\nexpect error expire\nqueue delete from${run}", 0,
		[]string{": 1 message"}},
	"a peek at the delivery limit": {"queue declare q${run} x-queue-type=quorum\nsend q${run} m --count 2\n" +
		strings.Repeat("peek q${run} --force\nexpect queue q${run} ready=2\n", 22) + "queue delete q${run}", 0, []string{"2 message(s) were published again"}},
	"an error queue": {"queue declare q${run} --exclusive\nsend q${run}_error m\nmove q${run}_error\nexpect error give a DEST\nqueue delete q${run}_error", 0,
		[]string{"_error q"}},
}

// trueStatements hold on the engine, and on RabbitMQ with the API.
var trueStatements = map[string]trouble{
	"dead letters that miss": {`exchange declare x${run} topic --auto-delete
		queue declare a${run} --exclusive
		bind x${run} a${run} a.dead
		queue declare b${run} --exclusive x-dead-letter-exchange=x${run} x-dead-letter-routing-key=b.dead
		graph b${run}`, 0, []string{"reaches no queue"}},
	"all of x-death": {`queue declare d${run} --exclusive
		subscribe d${run}
		queue declare '' --exclusive x-dead-letter-exchange= x-dead-letter-routing-key=d${run}
		bind amq.topic '' order.#
		send /topic/order.paid hi -H expiration:0
		expect message
		show`, 0, []string{"count 1", "exchange amq.topic", `routing-keys ["order.paid"]`, "time 20"}},
	"a wrong correlation id": {"reply /topic/s${run} pong -H correlation-id:WRONG\nrequest /topic/s${run} ping --timeout 1s", 1, []string{"with the wrong correlation-id WRONG"}},
	"1 and 1.0": {"queue declare q${run} --exclusive\nbind amq.headers '' n:=1\nbind amq.headers '' n:=1.0\nexpect route amq.headers '' q${run} -H n:=1.0\nbindings ${run}", 0,
		[]string{"n:=1\n", "n:=1.0\n"}},
	"a tap beside an alternate exchange": {`exchange declare ae${run} fanout --auto-delete
		exchange declare x${run} topic alternate-exchange=ae${run} --auto-delete
		subscribe /exchange/ae${run} --id strays
		subscribe /exchange/x${run}/known --id known
		tap x${run} other
		expect error divert
		tap x${run} --id t
		send /exchange/x${run}/known one
		send /exchange/x${run}/other two
		expect message strays --body two
		expect message t --body one
		expect message t --body two`, 0, nil},
}

func TestMovesAreSafe(t *testing.T)      { checkTroubles(t, safeMoves) }
func TestStatementsAreTrue(t *testing.T) { checkTroubles(t, trueStatements) }

func TestAMessageThatItsQueueRefusesIsParked(t *testing.T) {
	shelltest.Run("queue declare q x-delivery-limit=0 x-message-deduplication=true\nsend q x -H x-deduplication-header:1\npeek q --force\nexpect queue q.rescued ready=1",
		"-b", "embedded:lavinmq").Want(t, 0, "now in the queue q.rescued", "all but 1 left")
}

func TestJSONComparesByValue(t *testing.T) {
	const body = `subscribe q` + "\n" + `send q {"id": 9223372036854775808, "total": 5.0, "tags": ["a", "b c"], "o": {"n": 1e2, "s": "5"}}` + "\nexpect message --json "
	for _, same := range []string{`total=5`, `total:=50e-1`, `id=9223372036854775808`, `id:=9223372036854775808`, `tags=["a","b c"]`, `o={"s": "5", "n": 100}`, `o.s=5`} {
		shelltest.Run(body+same).Want(t, 0)
	}
	for _, other := range []string{`total=5.01`, `total=-5`, `id=9223372036854775809`, `id:=9223372036854775809`, `tags=["b c","a"]`, `o.s:=5`, `o={"n":100}`} {
		shelltest.Run(body+other).Want(t, 1)
	}
}

func TestAnEmptyBrokerIsAMistake(t *testing.T) {
	shelltest.Run("", "test", "builtin:smoke", "-b", "").Want(t, 2, "--broker is empty")
	t.Setenv("STOMPSH_BROKER", "")
	shelltest.Run("", "test", "builtin:smoke").Want(t, 2, "STOMPSH_BROKER is set but is empty")
	shelltest.Run("", "test", "builtin:smoke", "-b", "embedded").Want(t, 0, "ran on the embedded engine\n5 passed")
}

func TestLinkedFoldersAreRun(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.Mkdir("suite", 0o777), os.Mkdir("real", 0o777), os.Symlink("../real", "suite/linked"), os.Symlink("..", "real/cycle")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	shelltest.Write(t, "real/fails.stomp", "subscribe q\nexpect message")
	shelltest.Run("", "test", "suite").Want(t, 1, "suite/linked/fails.stomp", "0 passed, 1 failed")
}

func TestEmptyPassesAreWarnedOf(t *testing.T) {
	t.Chdir(t.TempDir())
	for script, warning := range map[string]string{
		"subscribe q --id a --ack client --prefetch 1\nsend q x --count 2\nexpect message a\nexpect none a": "t.stomp:4: the prefetch of a is full",
		"connect w\n@w subscribe /topic/a\nsend /topic/a leaked\nexpect none":                               "has no subscription",
		"subscribe q --id a\nqueue pause q\nexpect none":                                                    "is paused",
		"queue declare q x-single-active-consumer=true\nsubscribe q\nsubscribe q --id b\nexpect none b":     "b is not the active consumer",
		"send z a\nmove z /topic/nothing\nexpect error":                                                     "the shell's own refusal",
		"queue declare q x-queue-type=quorum\nsend q x\npeek q\nexpect error":                               "the shell's own refusal",
	} {
		shelltest.Write(t, "t.stomp", script)
		shelltest.Run("", "test", "t.stomp").Want(t, 0, "warning: ", warning, "with 1 warning")
		shelltest.Run("", "test", "t.stomp", "--strict").Want(t, 1, warning, "0 passed")
	}
	shelltest.Write(t, "t.stomp", "send /topic/t x\nexpect error read-only\nsubscribe /topic/t\nexpect none")
	shelltest.Run("", "test", "t.stomp", "--strict", "--read-only").Want(t, 0).Lacks(t, "warning")
}

func TestReadOnlyDivertsNothing(t *testing.T) {
	data := []string{"--data", t.TempDir()}
	shelltest.Run("exchange declare x topic alternate-exchange=amq.fanout\nexchange declare h x-modulus-hash\nqueue declare s x-queue-type=stream\nbind x s known\nsend s old", data...).Want(t, 0)
	for _, step := range []string{"tap x --force", "tap x k --force", "subscribe /exchange/x/#", "subscribe /exchange/h", "queue declare '' --exclusive\nbind x '' k"} {
		shelltest.Run(step, append(data, "--read-only")...).Want(t, 3, "is read-only, and this would")
	}
	shelltest.Run("tap x --id t\nsubscribe /exchange/x/known\nexplain x other\nsubscribe s --id s --ack client --prefetch 1 -H x-stream-offset:first\nexpect message s --body old",
		append(data, "--read-only")...).Want(t, 0, "✓ alternate")
}

func TestPairsAreNoDestination(t *testing.T) {
	shelltest.Run("", "send", "exchange=x", "routing_key=k", "payload=hi there").Want(t, 2, "write: send /exchange/x/k 'hi there'")
	shelltest.Run("subscribe --id a queue=jobs").Want(t, 2, "write: subscribe jobs")
	shelltest.Run("move dead exchange=amq.default routing_key=jobs").Want(t, 2, "write: move dead jobs")
	shelltest.Run("send YQ== exchange=x\nsend /queue/exchange=x hi").Want(t, 0, "routed to YQ==", "routed to exchange=x")
}

func TestOnlySecretsAreHidden(t *testing.T) {
	for _, name := range []string{"passenger", "tokenizer", "secretary", "PASSENGER"} {
		shelltest.Run("set "+name+" alice", "run", "-").Want(t, 0, "alice")
	}
	for _, name := range []string{"pass", "db_pass", "dbpass", "PASSWORD2", "apiTokenV2", "API_TOKEN", "secret-key", "mypwd"} {
		shelltest.Run("set "+name+" hunter2", "run", "-").Want(t, 0).Lacks(t, "hunter2")
	}
	for _, command := range []string{"run", "test", "learn", "import"} {
		shelltest.Run("", command, "amqp://u:hunter2@host").Want(t, 2).Lacks(t, "hunter2")
	}
}

func TestImportKeepsWhatItDoesNotName(t *testing.T) { checkImportKeepsSettings(t) }

func checkImportKeepsSettings(t *testing.T, args ...string) {
	t.Chdir(t.TempDir())
	shelltest.Write(t, "vhost.json", `{"vhosts": [{"name": "kept", "metadata": {"description": "the shop", "tags": ["eu", "prod"], "default_queue_type": "quorum"}}]}`)
	shelltest.Write(t, "queue.json", `{"queues": [{"name": "q", "vhost": "kept"}]}`)
	shelltest.Write(t, "bare.json", `{"vhosts": [{"name": "kept"}], "exchanges": [{"name": "x", "vhost": "kept", "type": "topic"}]}`)
	shelltest.Write(t, "elsewhere.json", `{"queues": [{"name": "q", "vhost": "unlisted"}]}`)
	shelltest.Run("import vhost.json\nimport queue.json\nimport bare.json\nvhost declare kept\nvhost declare kept --default-queue-type quorum\n"+
		"import elsewhere.json\nexpect error does not exist\nCONNECT host:kept\nexport - --this-vhost\ndisconnect\nvhost delete kept", args...).
		Want(t, 0, `"description": "the shop"`, `"eu",`, `"default_queue_type": "quorum"`, `"x-queue-type": "quorum"`, `"durable": true`).Lacks(t, `"durable": false`)
}

func TestExportIsSorted(t *testing.T) {
	steps := []string{"queue declare a x-max-length=1 x-expires=9", "queue declare b", "bind amq.topic a k", "bind amq.topic b k", "policy set p a max-length=1"}
	other := []string{"policy set p a max-length=1", "queue declare b", "queue declare a x-expires=9 x-max-length=1", "bind amq.topic b k", "bind amq.topic a k"}
	export := func(steps []string) string {
		return shelltest.Run(strings.Join(steps, "\n")+"\nexport -", "-o", "raw").Want(t, 0).Text
	}
	if export(steps) != export(other) {
		t.Fatalf("%s\n%s", export(steps), export(other))
	}
}

func TestImportStoresOnlyWhatCanBeRead(t *testing.T) {
	t.Chdir(t.TempDir())
	deep := `{"k":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + "}"
	for _, text := range []string{
		`{"policies": [{"name": "p", "pattern": "a", "definition": ` + deep + `}]}`,
		`{"queues": [{"name": "q", "arguments": ` + deep + `}]}`,
		`{"exchanges": [{"name": "x", "type": "x-plugin", "arguments": ` + deep + `}]}`,
		`{"bindings": [{"source": "amq.topic", "destination": "amq.direct", "destination_type": "exchange", "arguments": ` + deep + `}]}`,
	} {
		shelltest.Write(t, "deep.json", text)
		shelltest.Run("import deep.json", "--data", "data").Want(t, 3, "left out")
	}
	shelltest.Write(t, "good.json", `{"vhosts": [{"name": "/", "description": "stored", "tags": "a,b"}]}`)
	shelltest.Run("import good.json", "--data", "data").Want(t, 0)
	shelltest.Run("export -", "--data", "data").Want(t, 0, `"description": "stored"`, `"b"`)
}

func TestImportTakesWhatBrokersExport(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Write(t, "pairs.json", `{"parameters": [{"component": "operator_policy", "name": "cap", "value": {"pattern": "", "apply-to": "all", "priority": 0, "definition": [["max-length", 7]]}}]}`)
	shelltest.Run("import pairs.json\nqueue declare q\nqueue show q").Want(t, 0, "max-length=7, from operator policy cap")
	shelltest.Write(t, "later.json", `{"exchanges": [{"name": "later", "type": "x-delayed-exchange", "arguments": {"x-delayed-type": "fanout"}}]}`)
	shelltest.Run("import later.json\nsubscribe /exchange/later\nsend /exchange/later x -H x-delay:9000\nexpect none\nexpect message --within 9s", "-b", "embedded:lavinmq").Want(t, 0)
	shelltest.Write(t, "log.json", `{"queues": [{"name": "q"}], "bindings": [{"source": "amq.rabbitmq.log", "destination": "q", "destination_type": "queue", "routing_key": "#"}]}`)
	shelltest.Run("import log.json\nbindings").Want(t, 0, "amq.rabbitmq.log  #")
}
