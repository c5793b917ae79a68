package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

const twoOrders = "queue declare out\nsend in {\"cur\": \"EUR\"}\nsend in {\"cur\": \"USD\"}\n"

func TestAdviceHidesAPassword(t *testing.T) {
	shelltest.Run(twoOrders+"move in redis://app:hunter2@127.0.0.1:1/shop").
		Want(t, 3, "queue declare redis://app:***@").Lacks(t, "hunter2")
}

func TestABrokersURLIsNotTakenForAName(t *testing.T) {
	for _, step := range []string{"send %s hi", "subscribe %s", "queue delete %s", "exchange declare %s topic"} {
		shelltest.Run(strings.Replace(step, "%s", "amqp://app:hunter2@mq/shop", 1)).
			Want(t, 2, "a broker's URL with a password").Lacks(t, "hunter2")
	}
	shelltest.Run("queue declare amqp://mq/shop").Want(t, 0, "declared queue amqp://mq/shop")
}

func TestJUnitDoesNotReplaceAnInput(t *testing.T) {
	const script, definitions = "send q hello\n", "{}\n"
	shelltest.InFolder(t, "a.stomp", script, "b.stomp", script, "shop.json", definitions)
	shelltest.Run("", "test", "--junit", "a.stomp", "b.stomp").Want(t, 2, "a.stomp exists")
	shelltest.Run("", "lint", "-b", "embedded", "--junit", "shop.json").Want(t, 2, "shop.json exists")
	if shelltest.Read(t, "a.stomp") != script || shelltest.Read(t, "shop.json") != definitions {
		t.Fatal("a file was replaced")
	}
}

func TestSetRefusesTheFiltersNameForTheBody(t *testing.T) {
	shelltest.Run(twoOrders+"move in out --set .json.cur=GBP").Want(t, 2, "a path starts inside the body, so write cur")
	for _, c := range []struct{ body, set, want string }{
		{`{"json":{"cur":"EUR"},"cur":"EUR"}`, ".json.cur=GBP", `{"json":{"cur":"GBP"},"cur":"EUR"}`},
		{`{"cur":"EUR"}`, "json.cur=GBP", `{"cur":"EUR","json":{"cur":"GBP"}}`},
		{`{"cur":"EUR"}`, ".json.id=1", `{"cur":"EUR","json":{"id":1}}`},
	} {
		shelltest.Run("queue declare out\nsend in "+c.body+"\nmove in out --set "+c.set+"\npeek out").Want(t, 0, c.want)
	}
}

func TestFilterWithoutJSONChoosesNothing(t *testing.T) {
	const hint = "could not read 2 messages; for the first: it has no .cur, but its body has; write .json.cur"
	for _, step := range []string{
		`move in out --where '.cur != "EUR"'`,
		`move in out --where '.routing_key == "in" and .cur != "EUR"'`,
		`move in out --where '.cur != "json"'`,
		`move in out --where '(.cur != "EUR")'`,
		`move in out --where '.headers.kind == "z" or .cur != "EUR"'`,
		"tally in --by .cur",
	} {
		shelltest.Run(twoOrders+step+"\nexpect queue in ready=2").Want(t, 0, hint)
	}
}

func TestFilterMayLookInBothPlaces(t *testing.T) {
	const setUp = "queue declare out\nsend in {\"cur\": \"EUR\", \"decoded\": true, \"type\": \"order\"}\n"
	for _, where := range []string{
		".cur // .json.cur",
		`.cur == "EUR" or .json.cur == "EUR"`,
		".decoded == null",
		`.type == "message"`,
	} {
		shelltest.Run(setUp+"move in out --where '"+where+"'\nexpect queue out ready=1").Want(t, 0).Lacks(t, "could not read")
	}
}

func TestEmptyListingSaysThatItWasFiltered(t *testing.T) {
	shelltest.Run(twoOrders+"queues --where '.messages > 0'").Want(t, 0, "no row has .messages", "ready", "no queues match")
	shelltest.Run(twoOrders+"queues --where '.ready > 5'").Want(t, 0, "no queues match").Lacks(t, "no row has")
	shelltest.Run(twoOrders+"queues zz").Want(t, 0, "no queues match")
	shelltest.Run(twoOrders+"tally in --body zz").Want(t, 0, "no messages match")
	shelltest.Run("queues").Want(t, 0, "no queues\n")
}

func TestSlipsOnTheCommandLine(t *testing.T) {
	for line, want := range map[string]string{
		"queue list":  `unknown command "queue list"; it takes one of: declare, delete`,
		"list queues": "did you mean queues, exchanges or bindings?",
		"purge jobs":  "did you mean queue purge?",
		"zzz":         "stompsh help lists them",
		"status x":    "status has 1 word too many",
		"status x y":  "status has 2 words too many",
		"peek q -n 2": "unknown shorthand flag: 'n' in -n\n",
	} {
		shelltest.Run("", strings.Fields(line)...).Want(t, 2, want)
	}
}

func TestSlipsInSteps(t *testing.T) {
	const setUp = twoOrders + "exchange declare orders topic\n"
	shelltest.Run(setUp+"why orders").Want(t, 3, "orders is an exchange, not a queue; to have both: queue declare orders")
	shelltest.Run(setUp+"bind out orders k").Want(t, 3, "out is a queue, not an exchange")
	shelltest.Run(setUp+"policy set p ^in x-max-length=5").Want(t, 3, "a policy's keys have no x-; write max-length")
	shelltest.Run(setUp+"expect queue in ready>=1").Want(t, 2, "--where '.ready >= N'")
	shelltest.Run(setUp+"peek in\nack 1").Want(t, 2, "it was only peeked at")
}

func TestReadOnlyTestHasNothingToCleanUp(t *testing.T) {
	broker := shelltest.ServeWithAPI(t, "")
	shelltest.InFolder(t, "a.stomp", "tap amq.topic --id t\nbind amq.direct ${sub.t.queue} k\nexpect none t --for 1ms\n")
	shelltest.Run("", append(broker, "test", "a.stomp", "--read-only")...).Want(t, 0, "1 passed, 0 failed").Lacks(t, "read-only")
}

func TestAMissNamesOnlyTheFirstHeaders(t *testing.T) {
	const bind = "queue declare q\nbind amq.headers q a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1\n"
	shelltest.Run(bind+"explain amq.headers ''").Want(t, 0, "header j is missing; and 2 more").Lacks(t, "header k")
}
