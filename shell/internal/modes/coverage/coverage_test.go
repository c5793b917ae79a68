package coverage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/shelltest"
)

func shop() string { return shelltest.InRepo("shell/internal/modes/coverage/testdata/shop.json") }

// measure runs some scripts as a suite that must pass, and returns its coverage.
func measure(t *testing.T, scripts []string, args ...string) gjson.Result {
	t.Helper()
	folder := t.TempDir()
	for i, script := range scripts {
		shelltest.Write(t, fmt.Sprintf("%s/%d.stomp", folder, i), script)
	}
	result := shelltest.Run("", append([]string{"test", folder, "--coverage", "-o", "json"}, args...)...).Want(t, 0)
	reports := shelltest.EventsOf(result.Text, "coverage")
	if len(reports) != 1 {
		t.Fatalf("%d reports in:\n%s", len(reports), result.Text)
	}
	return reports[0]
}

// named lists the parts whose covered field has this JSON.
func named(report gjson.Result, covered string) (names []string) {
	for _, p := range report.Get("parts").Array() {
		if p.Get("covered").Raw != covered {
			continue
		}
		switch name := p.Get("name").Str; p.Get("kind").Str {
		case "binding":
			names = append(names, fmt.Sprintf("%s>%s:%s", name, p.Get("binding.destination"), p.Get("binding.routing_key")))
		case "queue":
			names = append(names, name)
		case "dead_letter_route":
			names = append(names, "dead:"+name)
		default:
			names = append(names, "alternate:"+name)
		}
	}
	slices.Sort(names)
	return names
}

func wantNames(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, slices.Sorted(slices.Values(strings.Fields(want)))) {
		t.Errorf("got %q, want %s", got, want)
	}
}

// journeys are scripts on shop.json, with what they cover. A live broker must show just the same.
var journeys = []struct{ name, script, covered string }{
	{"one binding of two", "send /exchange/orders/order.eu.created a", "orders>billing:order.*.created billing"},
	{"through an exchange", `send "/exchange/orders/audit.it's.x" a`, "orders>audit:audit.# audit>log:audit.it's.* log"},
	{"half way", "send /exchange/orders/audit.x a", "orders>audit:audit.#"},
	{"alternate", "send /exchange/orders/other a", "alternate:orders stray>unrouted: unrouted"},
	{"default exchange", "send /amq/queue/parked a", "parked"},
	{"a listener rules out the alternate", "subscribe /exchange/orders/other --allow-diversion\nsend /exchange/orders/other a\nexpect message", ""},
	{"only explained", "explain /exchange/orders/refund.x", ""},
	{"aborted", "begin\nsend /exchange/orders/refund.x a\nabort", ""},
	{"refused", "send /exchange/audit/audit.x.y a\nexpect error", ""},
	{"bound too late", "send /exchange/orders/refund.x a\nbind orders log refund.x --allow-diversion\nsubscribe /amq/queue/refunds\nexpect message", "orders>refunds:refund.# refunds"},
	{"deleted since", "queue declare t\nbind amq.topic t k\nsend /topic/k a\nqueue purge t\nqueue delete t", "amq.topic>t:k t"},
	{
		"rejected",
		"subscribe /amq/queue/billing --ack client\nsubscribe /amq/queue/parked --id parked\n" +
			"send /amq/queue/billing a\nexpect message\nnack --no-requeue\nexpect message parked",
		"billing dead:billing dlx>parked: parked",
	},
	{
		"expired under a policy",
		"subscribe /amq/queue/parked\nsend /exchange/orders/refund.x a -H expiration:1\nexpect message",
		"orders>refunds:refund.# refunds dead:refunds dlx>parked: parked",
	},
	{
		"a death that was only written",
		"subscribe /amq/queue/parked\nsend /amq/queue/parked a -H x-first-death-queue:billing\nexpect message",
		"parked",
	},
}

func TestJourneys(t *testing.T) {
	for _, j := range journeys {
		t.Run(j.name, func(t *testing.T) {
			report := measure(t, []string{j.script}, "--definitions", shop())
			wantNames(t, named(report, "true"), j.covered)
			if !report.Get("exact").Bool() || named(report, "null") != nil {
				t.Errorf("the engine knows of every part, but: %s", report)
			}
		})
	}
}

func TestFilesAddUpUnderOneName(t *testing.T) {
	const setUp = "queue declare q.${run}\nbind amq.topic q.${run} a.${run}\nbind amq.topic q.${run} b.${run}\nbind amq.topic q.${run} c.${run}\n"
	report := measure(t, []string{setUp + "send /topic/a.${run} x", setUp + "send /topic/b.${run} x", setUp}, "--jobs", "3")
	wantNames(t, named(report, "true"), "q.${run} amq.topic>q.${run}:a.${run} amq.topic>q.${run}:b.${run}")
	wantNames(t, named(report, "false"), "amq.topic>q.${run}:c.${run}")
	if step := report.Get("parts.#(covered==false).step").Str; step != "send /topic/c.${run} test" {
		t.Errorf("the step is %s", step)
	}
}

const scaffolding = `subscribe /topic/a.#
subscribe /topic/b --id lasting -H durable:true -H auto-delete:false
subscribe /topic/c -H x-queue-name:listener
tap amq.direct k
queue declare mine --exclusive x-dead-letter-exchange=amq.fanout
bind amq.topic mine k
queue declare shared
`

// withService has a service declare a topology and publish to it. The script hears only one of its two messages.
func withService(t *testing.T) string {
	service := t.TempDir() + "/service"
	shelltest.Write(t, service, `exchange declare events topic
for name in heard unheard unused
  queue declare ${name}
  bind events ${name} ${name}
end
send /exchange/events/unheard a
send /exchange/events/heard b
echo started
sleep 1h`)
	return "start --ready started stompsh run '" + service + "'\ntest heard\n  subscribe /amq/queue/heard\n  expect message\nend\n"
}

func TestAServiceCounts(t *testing.T) {
	report := measure(t, []string{withService(t), withService(t)}, "--jobs", "2")
	wantNames(t, named(report, "true"), "events>heard:heard heard events>unheard:unheard unheard")
	wantNames(t, named(report, "false"), "events>unused:unused unused")
}

func TestScaffoldingIsLeftOut(t *testing.T) {
	report := measure(t, []string{scaffolding})
	wantNames(t, named(report, "false"), "shared")
	wantNames(t, named(report, "true"), "")
}

func TestAQueueThatRefusesIsNotCovered(t *testing.T) {
	report := measure(t, []string{"queue declare full x-max-length=0 x-overflow=reject-publish\nsend /amq/queue/full a\nexpect error"})
	wantNames(t, named(report, "false"), "full")
}

func TestRoutesThatLeadNowhereSayWhy(t *testing.T) {
	report := measure(t, []string{`exchange declare x direct alternate-exchange=gone
queue declare a x-message-ttl=1 x-dead-letter-exchange=amq.direct
queue declare b x-message-ttl=1 x-dead-letter-exchange=gone
send /exchange/x/k m
send /amq/queue/a m
send /amq/queue/b m
sleep 1s`})
	wantNames(t, named(report, "false"), "dead:a dead:b alternate:x")
	const missing = "no exchange gone was seen, and without it these messages are dropped"
	want := fmt.Sprintf("[%q,%q,%q]", "a message died in a, but amq.direct took it to no queue", missing, missing)
	if got := report.Get("parts.#(covered==false)#.hint").Raw; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachSuggestedStepCoversItsPart(t *testing.T) {
	for i, p := range measure(t, []string{"echo"}, "--definitions", shop()).Get("parts").Array() {
		step := p.Get("step").Str
		if p.Get("kind").Str == "dead_letter_route" {
			continue
		}
		if step == "" || !measure(t, []string{step}, "--definitions", shop()).Get(fmt.Sprintf("parts.%d.covered", i)).Bool() {
			t.Errorf("its step does not cover %s", p)
		}
	}
}

func TestTheTextEndsInTheUsualLine(t *testing.T) {
	shelltest.InFolder(t, "a.stomp", "queue declare q\nbind amq.topic q a.*\nbind amq.topic q b\nsend /topic/b x\nexpect queue q ready=2")
	const want = "not covered:\n  binding amq.topic → q by a.*\n    try: send /topic/a.x test\n" +
		"coverage: 1 of 2 bindings, 1 of 1 queue\nran on the embedded engine\n0 passed, 1 failed\n"
	if got := shelltest.Run("", "test", ".", "--coverage").Want(t, 1).Text; !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s", got)
	}
	shelltest.Run("", "test", ".").Want(t, 1).Lacks(t, "cover")
	shelltest.Run("", "test", ".", "--coverage", "--check").Want(t, 2)
}

func TestPasswordsAreMasked(t *testing.T) {
	shelltest.InFolder(t, "a.stomp", "user set u password=hunter2-secret\nqueue declare hunter2-secret")
	shelltest.Run("", "test", ".", "--coverage").Want(t, 0, "not covered").Lacks(t, "hunter2")
}
