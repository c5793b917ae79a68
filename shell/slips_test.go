package shell

import (
	"strings"
	"testing"
)

const twoOrders = "queue declare out\nsend in {\"cur\": \"EUR\"}\nsend in {\"cur\": \"USD\"}\n"

func TestAdviceHidesAPassword(t *testing.T) {
	stompsh(twoOrders+"move in redis://app:hunter2@127.0.0.1:1/shop").
		want(t, 3, "queue declare redis://app:***@").lacks(t, "hunter2")
}

func TestABrokersURLIsNotTakenForAName(t *testing.T) {
	for _, step := range []string{"send %s hi", "subscribe %s", "queue delete %s", "exchange declare %s topic"} {
		stompsh(strings.Replace(step, "%s", "amqp://app:hunter2@mq/shop", 1)).
			want(t, 2, "a broker's URL with a password").lacks(t, "hunter2")
	}
	stompsh("queue declare amqp://mq/shop").want(t, 0, "declared queue amqp://mq/shop")
}

func TestJUnitDoesNotReplaceAnInput(t *testing.T) {
	const script, definitions = "send q hello\n", "{}\n"
	inFolder(t, "a.stomp", script, "b.stomp", script, "shop.json", definitions)
	stompsh("", "test", "--junit", "a.stomp", "b.stomp").want(t, 2, "a.stomp exists")
	stompsh("", "lint", "-b", "embedded", "--junit", "shop.json").want(t, 2, "shop.json exists")
	if read(t, "a.stomp") != script || read(t, "shop.json") != definitions {
		t.Fatal("a file was replaced")
	}
}

func TestSetRefusesTheFiltersNameForTheBody(t *testing.T) {
	stompsh(twoOrders+"move in out --set .json.cur=GBP").want(t, 2, "a path starts inside the body, so write cur")
	for _, c := range []struct{ body, set, want string }{
		{`{"json":{"cur":"EUR"},"cur":"EUR"}`, ".json.cur=GBP", `{"json":{"cur":"GBP"},"cur":"EUR"}`},
		{`{"cur":"EUR"}`, "json.cur=GBP", `{"cur":"EUR","json":{"cur":"GBP"}}`},
		{`{"cur":"EUR"}`, ".json.id=1", `{"cur":"EUR","json":{"id":1}}`},
	} {
		stompsh("queue declare out\nsend in "+c.body+"\nmove in out --set "+c.set+"\npeek out").want(t, 0, c.want)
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
		stompsh(twoOrders+step+"\nexpect queue in ready=2").want(t, 0, hint)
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
		stompsh(setUp+"move in out --where '"+where+"'\nexpect queue out ready=1").want(t, 0).lacks(t, "could not read")
	}
}

func TestEmptyListingSaysThatItWasFiltered(t *testing.T) {
	stompsh(twoOrders+"queues --where '.messages > 0'").want(t, 0, "no row has .messages", "ready", "no queues match")
	stompsh(twoOrders+"queues --where '.ready > 5'").want(t, 0, "no queues match").lacks(t, "no row has")
	stompsh(twoOrders+"queues zz").want(t, 0, "no queues match")
	stompsh(twoOrders+"tally in --body zz").want(t, 0, "no messages match")
	stompsh("queues").want(t, 0, "no queues\n")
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
		stompsh("", strings.Fields(line)...).want(t, 2, want)
	}
}

func TestSlipsInSteps(t *testing.T) {
	const setUp = twoOrders + "exchange declare orders topic\n"
	stompsh(setUp+"why orders").want(t, 3, "orders is an exchange, not a queue; to have both: queue declare orders")
	stompsh(setUp+"bind out orders k").want(t, 3, "out is a queue, not an exchange")
	stompsh(setUp+"policy set p ^in x-max-length=5").want(t, 3, "a policy's keys have no x-; write max-length")
	stompsh(setUp+"expect queue in ready>=1").want(t, 2, "--where '.ready >= N'")
	stompsh(setUp+"peek in\nack 1").want(t, 2, "it was only peeked at")
}

func TestReadOnlyTestHasNothingToCleanUp(t *testing.T) {
	broker := apiOf(t, "")
	inFolder(t, "a.stomp", "tap amq.topic --id t\nbind amq.direct ${sub.t.queue} k\nexpect none t --for 1ms\n")
	stompsh("", append(broker, "test", "a.stomp", "--read-only")...).want(t, 0, "1 passed, 0 failed").lacks(t, "read-only")
}

func TestAMissNamesOnlyTheFirstHeaders(t *testing.T) {
	const bind = "queue declare q\nbind amq.headers q a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1\n"
	stompsh(bind+"explain amq.headers ''").want(t, 0, "header j is missing; and 2 more").lacks(t, "header k")
}
