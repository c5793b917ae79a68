package shell_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

const (
	soundShop      = "source testdata/diagnose/sound.stomp\n"
	plantMistakes  = "source testdata/diagnose/mistakes.stomp\n"
	plantStuckOnes = "source testdata/diagnose/stuck.stomp\n"
)

// plantedMistakes maps each finding of mistakes.stomp to a part of its subject.
var plantedMistakes = map[string]string{
	"missing-dead-letter-exchange": "no.exchange", "dead-letters-dropped": "no.binding", "dead-letter-cycle": "ping",
	"missing-alternate-exchange": "events", "wildcard-on-direct": "audit.*", "bad-wildcard": "orders*", "tied-policies": "tied-",
	"shadowed-policy": "low", "unbound-exchange": "forgotten", "misspelled-argument": "typo", "discards-at-delivery-limit": "poison",
}

// stuckCauses maps each queue of stuck.stomp to what why must say of it.
var stuckCauses = map[string]string{
	"abandoned": "has no consumer", "held": "holds its whole prefetch", "single": "1 more on standby, since it has a single active consumer",
	"brimming": "at its length limit, and refuses new messages", "misbound": "a wildcard must be a whole word", "island": "it has no binding",
}

func wantPlantedMistakes(t *testing.T, r shelltest.Result) {
	t.Helper()
	found := map[string]string{}
	for line := range strings.Lines(r.Want(t, 1).Text) {
		var f struct{ Type, Code, Subject string }
		_ = json.Unmarshal([]byte(line), &f) // Other events have other fields.
		if f.Type != "finding" {
			continue
		}
		if planted, known := plantedMistakes[f.Code]; !known || !strings.Contains(f.Subject, planted) {
			t.Errorf("a false finding: %s", line)
		}
		found[f.Code] = f.Subject
	}
	if len(found) != len(plantedMistakes) {
		t.Errorf("only these were found: %v", slices.Sorted(maps.Keys(found)))
	}
}

func TestLintNamesEachMistakeAndNoOther(t *testing.T) {
	shelltest.Run(soundShop+"lint", "-o", "json").Want(t, 0).Lacks(t, `"finding"`)
	wantPlantedMistakes(t, shelltest.Run(soundShop+plantMistakes+"lint", "-o", "json"))

	file, report := filepath.Join(t.TempDir(), "shop.json"), filepath.Join(t.TempDir(), "lint.xml")
	shelltest.Run(soundShop+plantMistakes+"export "+file).Want(t, 0)
	wantPlantedMistakes(t, shelltest.Run("", "lint", file, "-o", "json", "--junit", report, "--ignore", "no-users"))
	if xml := shelltest.Read(t, report); !strings.Contains(xml, `classname="bad-wildcard"`) {
		t.Errorf("the report is:\n%s", xml)
	}
	shelltest.Run("queue declare q\nbind amq.direct q a.*\nlint").Want(t, 1)
	shelltest.Run("queue declare q\nbind amq.direct q a.*\nlint --ignore wildcard-on-direct").Want(t, 0)
	shelltest.Run("", "lint", "-b", "embedded", "--ignore", "bad-wildcrd").Want(t, 2, "bad-wildcard")
}

func TestWhyNamesEachCause(t *testing.T) {
	for queue, cause := range stuckCauses {
		shelltest.Run(plantStuckOnes+"sleep 1m\nwhy "+queue).Want(t, 0, cause)
	}
	text := shelltest.Run(plantStuckOnes+"sleep 1m\nstatus").Want(t, 0).Text
	_, attention, _ := strings.Cut(text, "no alarms")
	if held, full := strings.Index(attention, "held is"), strings.Index(attention, "brimming"); held < 0 || full < held || strings.Contains(attention, "island") {
		t.Errorf("the stuck queues should come before the full one, and the empty one not at all:\n%s", text)
	}
}

func TestDiffShowsChangesAndRouting(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "after.json")
	shelltest.Run(soundShop+"export "+before+"\nunbind orders billing orders.*.paid\nbind orders billing orders.us.paid\n"+
		"queue delete lost\nqueue declare lost x-max-length=5\nbind unrouted lost\nexport "+after).Want(t, 0)
	shelltest.Run("", "diff", before, before).Want(t, 0)
	shelltest.Run("", "diff", before, after).Want(t, 1, "x-max-length none → 5", "deleted first", ".paid", "no longer reaches billing")
	shelltest.Run(soundShop+"subscribe /topic/private\ndiff "+before+" embedded").Want(t, 0)
	shelltest.Run("import "+before+" --dry-run\nexpect queue billing --within 1ms").Want(t, 1, "now reaches billing")
}

func TestListingsSortAndFilter(t *testing.T) {
	const queues = "queue declare few\nqueue declare many\nqueue declare none\nsend few a\nsend many a --count 5\n"
	text := shelltest.Run(queues+"queues --sort ready --where '.messages_ready > 0'").Want(t, 0).Text
	if _, table, _ := strings.Cut(text, "READY"); strings.Contains(table, "none") || strings.Index(table, "many") > strings.Index(table, "few") {
		t.Errorf("the table is:\n%s", text)
	}
	shelltest.Run(queues+"queues --sort raedy").Want(t, 2, "ready")
	shelltest.Run("vhost declare shop\nvhost use shop\nqueue declare q\nvhosts\nqueues").Want(t, 0, "shop")
	shelltest.Run("connection close anyone", "--read-only").Want(t, 3, "read-only")
}

// refusedBy43 maps steps that 4.2 takes to the reply code with which 4.3 refuses them.
var refusedBy43 = map[string]string{
	"queue declare t${run} --transient":                         "541",
	"queue declare l${run} x-queue-master-locator=client-local": "541",
	"subscribe /queue/s${run} -H durable:false":                 "541",
}

func TestTheEngineAs43(t *testing.T) {
	steps := maps.Clone(refusedBy43)
	steps["queue declare v x-queue-version=1"] = "406"
	steps["queue declare v x-consumer-timeout=60000"] = "406"
	steps["queue declare v x-delayed-retry-type=all"] = "406"
	steps["subscribe '/topic/#.a.#.b.#'"] = "406"
	for step, code := range steps {
		shelltest.Run(step, "-b", "embedded:4.3").Want(t, 3, code)
		shelltest.Run(step+"\nlint").Want(t, 0)
		shelltest.Run(step+"\nlint --for 4.3").Want(t, 1, "refused-by-4.3", code)
		shelltest.Run("listen --amqp 0 --quiet\nconnect app ${listen.amqp}\n@app "+step+"\nexpect finding refused-by-4.3").Want(t, 0, code)
	}
	shelltest.RunEach(t, shelltest.Glob(t, "../scripts/smoke/*.stomp"), "-b", "embedded:4.3")
}

func TestLintLetsPassDeadLettersThatSomeKeyRoutes(t *testing.T) {
	const work = "exchange declare rest topic\nexchange declare dead topic alternate-exchange=rest\nqueue declare kept\n" +
		"queue declare work x-dead-letter-exchange=dead\nbind amq.topic work orders.#\nbind rest kept other\n"
	shelltest.Run(work+"bind dead kept orders.eu.de.shop.paid.v1\nlint").Want(t, 0)
	shelltest.Run(work+"bind rest kept orders.eu\nlint").Want(t, 0)
	shelltest.Run(work+"bind dead kept users.#\nlint").Want(t, 1, "dead-letters-dropped")
}

func TestLintSuggestsAKeyThatItAccepts(t *testing.T) {
	for key, meant := range map[string]string{"orders*": "orders.#", "*paid": "#.paid", "eu*paid": "eu.#.paid", "*.b*.c": "*.b.#.c", "a.**": "a.#"} {
		shelltest.Run("queue declare q\nbind amq.topic q '"+key+"'\nlint").Want(t, 1, "write "+meant)
	}
}

func TestStatusNamesWhatItTakesForADelayQueue(t *testing.T) {
	shelltest.Run("queue declare work x-message-ttl=3600000 x-dead-letter-exchange=amq.fanout\nsend work a\nstatus").Want(t, 0, "whether work should have a consumer")
}

func TestDiffSeesTheDefaultQueueType(t *testing.T) {
	file := filepath.Join(t.TempDir(), "all.json")
	shelltest.Write(t, file, `{"vhosts": [{"name": "/", "metadata": {"default_queue_type": "quorum"}}]}`)
	shelltest.Run("diff embedded "+file).Want(t, 1, "classic → quorum")
	shelltest.Run("import "+file+" --dry-run").Want(t, 0, "classic → quorum")
	shelltest.Run("import "+file+"\ndiff embedded "+file).Want(t, 0)
}

func TestASlipInVhostUseKeepsTheSubscriptions(t *testing.T) {
	shelltest.Run("vhost declare shop\nsubscribe /queue/jobs\nvhost use shpo\nexpect error not_found\nsend jobs work\nexpect message").Want(t, 0, "did you mean shop")
}
