package shell

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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

func wantPlantedMistakes(t *testing.T, r result) {
	t.Helper()
	found := map[string]string{}
	for line := range strings.Lines(r.want(t, 1).text) {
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
	stompsh(soundShop+"lint", "-o", "json").want(t, 0).lacks(t, `"finding"`)
	wantPlantedMistakes(t, stompsh(soundShop+plantMistakes+"lint", "-o", "json"))

	file, report := filepath.Join(t.TempDir(), "shop.json"), filepath.Join(t.TempDir(), "lint.xml")
	stompsh(soundShop+plantMistakes+"export "+file).want(t, 0)
	wantPlantedMistakes(t, stompsh("", "lint", file, "-o", "json", "--junit", report, "--ignore", "no-users"))
	if xml := read(t, report); !strings.Contains(xml, `classname="bad-wildcard"`) {
		t.Errorf("the report is:\n%s", xml)
	}
	stompsh("queue declare q\nbind amq.direct q a.*\nlint").want(t, 1)
	stompsh("queue declare q\nbind amq.direct q a.*\nlint --ignore wildcard-on-direct").want(t, 0)
	stompsh("", "lint", "-b", "embedded", "--ignore", "bad-wildcrd").want(t, 2, "bad-wildcard")
}

func TestWhyNamesEachCause(t *testing.T) {
	for queue, cause := range stuckCauses {
		stompsh(plantStuckOnes+"sleep 1m\nwhy "+queue).want(t, 0, cause)
	}
	text := stompsh(plantStuckOnes+"sleep 1m\nstatus").want(t, 0).text
	_, attention, _ := strings.Cut(text, "no alarms")
	if held, full := strings.Index(attention, "held is"), strings.Index(attention, "brimming"); held < 0 || full < held || strings.Contains(attention, "island") {
		t.Errorf("the stuck queues should come before the full one, and the empty one not at all:\n%s", text)
	}
}

func TestDiffShowsChangesAndRouting(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "after.json")
	stompsh(soundShop+"export "+before+"\nunbind orders billing orders.*.paid\nbind orders billing orders.us.paid\n"+
		"queue delete lost\nqueue declare lost x-max-length=5\nbind unrouted lost\nexport "+after).want(t, 0)
	stompsh("", "diff", before, before).want(t, 0)
	stompsh("", "diff", before, after).want(t, 1, "x-max-length none → 5", "deleted first", ".paid", "no longer reaches billing")
	stompsh(soundShop+"subscribe /topic/private\ndiff "+before+" embedded").want(t, 0)
	stompsh("import "+before+" --dry-run\nexpect queue billing --within 1ms").want(t, 1, "now reaches billing")
}

func TestListingsSortAndFilter(t *testing.T) {
	const queues = "queue declare few\nqueue declare many\nqueue declare none\nsend few a\nsend many a --count 5\n"
	text := stompsh(queues+"queues --sort ready --where '.messages_ready > 0'").want(t, 0).text
	if _, table, _ := strings.Cut(text, "READY"); strings.Contains(table, "none") || strings.Index(table, "many") > strings.Index(table, "few") {
		t.Errorf("the table is:\n%s", text)
	}
	stompsh(queues+"queues --sort raedy").want(t, 2, "ready")
	stompsh("vhost declare shop\nvhost use shop\nqueue declare q\nvhosts\nqueues").want(t, 0, "shop")
	stompsh("connection close anyone", "--read-only").want(t, 3, "read-only")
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
		stompsh(step, "-b", "embedded:4.3").want(t, 3, code)
		stompsh(step+"\nlint").want(t, 0)
		stompsh(step+"\nlint --for 4.3").want(t, 1, "refused-by-4.3", code)
		stompsh("listen --amqp 0 --quiet\nconnect app ${listen.amqp}\n@app "+step+"\nexpect finding refused-by-4.3").want(t, 0, code)
	}
	runEach(t, glob(t, "../scripts/smoke/*.stomp"), "-b", "embedded:4.3")
}

func TestLintLetsPassDeadLettersThatSomeKeyRoutes(t *testing.T) {
	const work = "exchange declare rest topic\nexchange declare dead topic alternate-exchange=rest\nqueue declare kept\n" +
		"queue declare work x-dead-letter-exchange=dead\nbind amq.topic work orders.#\nbind rest kept other\n"
	stompsh(work+"bind dead kept orders.eu.de.shop.paid.v1\nlint").want(t, 0)
	stompsh(work+"bind rest kept orders.eu\nlint").want(t, 0)
	stompsh(work+"bind dead kept users.#\nlint").want(t, 1, "dead-letters-dropped")
}

func TestLintSuggestsAKeyThatItAccepts(t *testing.T) {
	for key, meant := range map[string]string{"orders*": "orders.#", "*paid": "#.paid", "eu*paid": "eu.#.paid", "*.b*.c": "*.b.#.c", "a.**": "a.#"} {
		stompsh("queue declare q\nbind amq.topic q '"+key+"'\nlint").want(t, 1, "write "+meant)
	}
}

func TestStatusNamesWhatItTakesForADelayQueue(t *testing.T) {
	stompsh("queue declare work x-message-ttl=3600000 x-dead-letter-exchange=amq.fanout\nsend work a\nstatus").want(t, 0, "whether work should have a consumer")
}

func TestDiffSeesTheDefaultQueueType(t *testing.T) {
	file := filepath.Join(t.TempDir(), "all.json")
	write(t, file, `{"vhosts": [{"name": "/", "metadata": {"default_queue_type": "quorum"}}]}`)
	stompsh("diff embedded "+file).want(t, 1, "classic → quorum")
	stompsh("import "+file+" --dry-run").want(t, 0, "classic → quorum")
	stompsh("import "+file+"\ndiff embedded "+file).want(t, 0)
}

func TestASlipInVhostUseKeepsTheSubscriptions(t *testing.T) {
	stompsh("vhost declare shop\nsubscribe /queue/jobs\nvhost use shpo\nexpect error not_found\nsend jobs work\nexpect message").want(t, 0, "did you mean shop")
}
