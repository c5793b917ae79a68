package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

// trouble is a mistake that people make, and what the shell must say of it.
type trouble struct {
	script string
	status int
	says   []string
}

// troubles hold on the engine, and on RabbitMQ over AMQP with the API. Their names end in ${run}.
var troubles = map[string]trouble{
	"a missing exchange":      {"send /exchange/amq.drect/k x", 3, []string{"404", "did you mean amq.direct?"}},
	"an empty topic pattern":  {"subscribe /exchange/amq.topic\nsend /topic/a x\nexplain /topic/a", 0, []string{"no queue was reached", "# matches every key", "it would reach no queue"}},
	"a slash in a name":       {"subscribe /topic/a/b", 3, []string{"slash", "/topic/a.b", "/topic/a%2Fb"}},
	"competing for one queue": {"subscribe /topic/t -H x-queue-name:n${run}\nsubscribe /topic/t -H x-queue-name:n${run}\nexplain /topic/t", 0, []string{"competes with 1 other", "2 consumers compete"}},
	"an implicit declare":     {"queue declare q${run} --exclusive x-message-ttl=5\nsubscribe /queue/q${run} -H exclusive:true", 3, []string{"declares its queue", "x-message-ttl", "write /amq/queue/q"}},
	"near-miss headers":       {"subscribe /topic/t -H auto_delete:true -H prefetch_count:1 -H routing-key:a", 0, []string{"mean auto-delete?", "mean prefetch-count?", "mean routing_key?"}},
	"an ACK by message-id":    {"subscribe /topic/t --ack client\nsend /topic/t x\nexpect message\nACK message-id:${message.header.message-id}", 3, []string{"ack N and nack N"}},
	"a full prefetch":         {"subscribe /topic/t --id s --ack client --prefetch 1\nsend /topic/t x\nexpect message\nexpect none\nexplain /topic/t", 0, []string{"prefetch of s is full", "s is blocked: its prefetch is full (1 of 1"}},
	"a reply queue":           {"send /topic/t x -H reply-to:/temp-queue/r\nsubscriptions", 0, []string{"subscribed /temp-queue/r", "main  /temp-queue/r"}},
	"an auto-deleted queue":   {"subscribe /queue/q${run} --id s -H auto-delete:true\nunsubscribe s\nsubscribe /queue/q${run} -H auto-delete:true", 0, []string{" deleted\nsubscribed sub-1", "(declared: durable, auto-delete)"}},
	"a binary body":           {"subscribe /topic/t\nsend /topic/t $'a\\x00b'\nexpect message -H content-length:3\nshow", 0, []string{"(3 bytes) 61 00 62", "00000000  61 00 62"}},
	"a queue at its limit":    {"queue declare '' --exclusive x-max-length=0 x-overflow=reject-publish\nbind amq.direct '' k\nexplain amq.direct k", 0, []string{"no consumer", "would be nacked"}},
	"a header's type":         {"queue declare '' --exclusive\nbind amq.headers '' n:=1\nexplain amq.headers '' -H n:1", 0, []string{"header n is 1 of type longstr, not of type long"}},
	"a topic that is no exchange": {
		"exchange declare test${run} topic --auto-delete\nsubscribe /exchange/test${run}/other\nsubscribe /topic/test${run}.123\nsend /exchange/test${run}/123 x", 0,
		[]string{"bound to amq.topic by test", "subscribe to /exchange/test"},
	},
	"an alternate that is not used": {
		"exchange declare a${run} topic alternate-exchange=amq.fanout --auto-delete\nexchange declare b${run} topic --auto-delete\nsubscribe /exchange/b${run}/x.craeted\n" +
			"bind a${run} b${run} x.# --to-exchange\nexplain a${run} x.created\ntap a${run}", 0,
		[]string{"│  └─ ✗ x.craeted   word 2 is \"created\", not \"craeted\"", "✗ alternate amq.fanout: a binding matched", "the tap copies the bindings"},
	},
}

func checkTroubles(t *testing.T, all map[string]trouble, args ...string) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) { shelltest.Run(c.script, args...).Want(t, c.status, c.says...) })
	}
}

func TestTrouble(t *testing.T) {
	checkTroubles(t, troubles)
	checkTroubles(t, map[string]trouble{
		"host is the vhost": {"CONNECT host:localhost", 3, []string{"'localhost'", "the host header is the vhost"}},
		"paused":            {"subscribe q\nqueue pause q\nexplain q", 0, []string{"the queue is paused"}},
		"standing by":       {"queue declare q x-single-active-consumer=true\nsubscribe q --id a\nsubscribe q --id b\nexplain q", 0, []string{"b is not the active consumer"}},
		"near misses first": {
			"queue declare q\nbind amq.topic q z.z\nbind amq.topic q y\nbind amq.topic q x\nbind amq.topic q w\nbind amq.topic q v\nbind amq.topic q a.*.c\nbind amq.topic q ab.cd\nexplain amq.topic ab.dc", 0,
			[]string{"amq.topic (topic)\n├─ ✗ ab.cd ", "and 2 more, further off"},
		},
		"a dead letter's history":             {"subscribe d\nqueue declare q x-message-ttl=0 x-dead-letter-exchange= x-dead-letter-routing-key=d\nsend q {\"a\":1}\nshow", 0, []string{"[died: expired in q]", "{\n  \"a\": 1\n}"}},
		"a move with CC":                      {"queue declare b\nsend a x -H CC:=[\"c\"]\nmove a b", 0, []string{"CC header is stripped", "moved 1 message from a to b"}},
		"a move that only a tap would get":    {"tap amq.topic\nsend a x\nmove a /topic/typo\nexpect error no_route\nexpect queue a ready=1", 0, nil},
		"a move that would overflow":          {"queue declare b x-max-length=1\nsend a x --count 2\nmove a b", 3, []string{"drops its oldest"}},
		"a mistyped move from a quorum queue": {"queue declare q x-queue-type=quorum x-delivery-limit=0\nsend q x\nmove q /topic/typo\nexpect error\nexpect queue q ready=1", 0, nil},
		"a tap on an auto-delete exchange":    {"exchange declare x fanout --auto-delete\ntap x", 0, []string{"subscribed"}},
		"digits in a name":                    {"queue declare q404\nqueue declare q404 --transient\nexpect error 404", 1, nil},
		"a forgotten COMMIT":                  {"BEGIN transaction:t\nsend q x -H transaction:t", 0, []string{"transaction t ended without COMMIT; its 1 frame"}},
		"the end of time":                     {"send q x\nsleep 2562047h\npeek q", 0, []string{"1 of 1"}},
		"messages that go with their queue":   {"queue declare q --auto-delete\nsend q x --count 3\nsubscribe q --id s --ack client --prefetch 1\nunsubscribe s", 0, []string{"and with it 3 messages"}},
		"nobody answers":                      {"request q ping", 1, []string{"none within 5s", "no consumer"}},
	})
}

func TestReadOnly(t *testing.T) {
	for _, step := range []string{
		"send /topic/t x", "SEND destination:/topic/t", "request /topic/t", "reply /topic/t", "subscribe q", "subscribe /amq/queue/q",
		"subscribe /topic/t -H x-queue-name:q", "subscribe /topic/t --id d -H durable:true", "subscribe /topic/t -H x-dead-letter-exchange:x",
		"queue declare q", "queue delete q", "queue purge q", "queue pause q", "exchange declare x topic", "exchange delete x", "bind amq.topic q k",
		"unbind amq.topic amq.fanout --to-exchange", "move q r", "policy set p . max-length=1", "policy delete p", "vhost delete /", "import f", "restart",
	} {
		t.Run(step, func(t *testing.T) { shelltest.Run(step, "--read-only").Want(t, 3, "embedded is read-only") })
	}
	shelltest.Run("tap amq.topic --id t\nbind amq.direct ${sub.t.queue} k\nexplain /topic/a\nqueues\nexport -\nunsubscribe t", "--read-only").Want(t, 0)
}

func TestMoveNeverOverfills(t *testing.T) {
	shelltest.Run("queue declare to x-max-length-bytes=10\nsend from 12345 --count 9\nmove from to\nexpect error is full\nexpect queue to ready=2\nexpect queue from ready=7").Want(t, 0)
	shelltest.Run("queue declare dead\nqueue declare q x-max-length=1 x-dead-letter-exchange= x-dead-letter-routing-key=dead\nsend q x --count 5\nqueue purge q\n"+
		"move dead\nexpect error is full\nexpect queue q ready=1\nexpect queue dead ready=3").Want(t, 0, "moved 1 message")
}

func TestAnAnswerLoopCanBeStopped(t *testing.T) {
	shelltest.Run("reply /queue/a --id r -H reply-to:/queue/a\nsend /queue/a x -H reply-to:/queue/a\nunsubscribe r").Want(t, 0)
}

func TestALimitedStreamLeavesRoom(t *testing.T) {
	shelltest.Run("queue declare s x-queue-type=stream x-max-length-bytes=1000\nsend s x --count 50000", "--max-memory", "1MiB").Want(t, 0)
}

func TestSaveKeepsASourcedFilesConnection(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Write(t, "part.stomp", "subscribe q --id s")
	shelltest.Run("connect w\n@w source part.stomp\nsend q x\nsave all.stomp").Want(t, 0)
	shelltest.Run("", "run", "all.stomp").Want(t, 0, "#1 w/s")
}

func TestOddTextInOddPlaces(t *testing.T) {
	shelltest.Run(`queue declare $'a\x7f'`+"\nexport -", "-o", "raw").Want(t, 0, `"a\u007f"`)
	shelltest.Run("@main set password hunter2", "run", "-").Want(t, 0).Lacks(t, "hunter2")
}

func TestAnAbortedAckIsOwedAgain(t *testing.T) {
	shelltest.Run("subscribe q --ack client-individual\nsend q x --count 3\nBEGIN transaction:t\nack -H transaction:t\nack -H transaction:t\nack\nABORT transaction:t\nack").
		Want(t, 0, "acknowledged #3", "acknowledged #1")
}
