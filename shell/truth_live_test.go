//go:build live

package shell

import (
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestLiveMoveAndPeekLoseNothing(t *testing.T) {
	checkConservation(t, live(t, "AMQP"), live(t, "API"), 40)
}
func TestLiveMovesAreSafe(t *testing.T)      { checkTroubles(t, safeMoves, withAPI(t, "AMQP")...) }
func TestLiveStatementsAreTrue(t *testing.T) { checkTroubles(t, trueStatements, withAPI(t, "AMQP")...) }

func TestLiveImportKeepsWhatItDoesNotName(t *testing.T) {
	checkImportKeepsSettings(t, withAPI(t, "AMQP")...)
}

// A run may move its own messages without the API, and is then stopped by a depth that falls short.
func TestLiveMoveWithoutTheAPI(t *testing.T) {
	stompsh("queue declare blind-to x-max-length=3", "-b", live(t, "AMQP")).want(t, 0)
	stompsh(`send from${run} x --count 10
		move from${run} blind-to
		expect error should hold 7 messages but holds 3
		expect queue from${run} ready=7
		queue delete blind-to
		queue declare blind-to
		move from${run} blind-to
		expect queue blind-to ready=7
		queue delete blind-to
		queue delete from${run}`, "-b", live(t, "AMQP")).want(t, 0)
}

func TestLiveNothingUnwrittenIsAcknowledged(t *testing.T) {
	stompsh("send unwritten x --count 300", "-b", live(t, "AMQP")).want(t, 0)
	for _, transport := range []string{"AMQP", "STOMP", "WS"} {
		for _, line := range []string{
			`stompsh -b "$0" subscribe unwritten --timeout 1s >&-`,
			`stompsh -b "$0" subscribe unwritten --timeout 1s >/dev/full`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" >&-`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" -o raw >/dev/full`,
		} {
			if err := exec.Command("sh", "-c", line, live(t, transport)).Run(); err == nil {
				t.Errorf("%s: %s succeeded", transport, line)
			}
			stompsh("expect queue unwritten ready=300", "-b", live(t, "AMQP")).want(t, 0)
		}
	}
	stompsh("subscribe unwritten\nexpect message --count 300", "-b", live(t, "STOMP")).want(t, 0)
	stompsh("expect queue unwritten consumers=0 ready=0\nqueue delete unwritten", "-b", live(t, "AMQP")).want(t, 0)
}

func TestLiveGatewayGivesEachSendItsVerdict(t *testing.T) {
	stompsh("queue declare verdicts x-max-length=0 x-overflow=reject-publish", "-b", live(t, "AMQP")).want(t, 0)
	defer stompsh("queue delete verdicts", "-b", live(t, "AMQP"))
	gateway := startServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+live(t, "AMQP"))
	conn := dialTCP(t, gateway.stomp)
	_, _ = io.WriteString(conn, "CONNECT\nlogin:guest\npasscode:guest\n\n\x00SEND\ndestination:/amq/queue/verdicts\nreceipt:full\n\nx\x00DISCONNECT\nreceipt:bye\n\n\x00")
	answer, _ := io.ReadAll(conn)
	result{text: string(answer)}.want(t, 0, "Publish nacked", "receipt-id:full").lacks(t, "RECEIPT")
}

// checkSight runs the commands that only look, beside another user's consumer.
func checkSight(t *testing.T, url, api, note string) {
	other, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	stompsh("queue declare seen\nbind amq.topic seen k --allow-diversion\nqueue declare held\nsend held x", "-b", url).want(t, 0)
	defer stompsh("queue delete seen\nqueue delete held", "-b", url)
	channel, _ := other.Channel()
	if _, err := channel.Consume("seen", "", true, false, false, false, nil); err != nil {
		t.Fatal(err)
	}
	args := []string{"-b", url, "--api", api}
	stompsh("queues\nexchanges\nbindings\npolicies\nexplain /topic/k\nexpect queue seen consumers=1\nexpect queue held ready=1 unacked=0 consumers=0", args...).
		want(t, 0, "amq.topic  k").lacks(t, "no consumer:")
	for _, step := range []string{"consumers", "connections", "graph", "queue show seen"} {
		stompsh(step, args...).want(t, 0, note).lacks(t, "\nno consumers")
	}
}

func TestLiveWithoutMetrics(t *testing.T) {
	checkSight(t, live(t, "BARE_AMQP"), live(t, "BARE_API"), "metrics collector is off")
}

func TestLiveAsAManagementUser(t *testing.T) {
	rabbitmqctl(t, "add_user", "viewer", "viewer")
	defer rabbitmqctl(t, "delete_user", "viewer")
	rabbitmqctl(t, "set_user_tags", "viewer", "management")
	rabbitmqctl(t, "set_permissions", "viewer", ".*", ".*", ".*")
	api := strings.Replace(live(t, "API"), "://", "://viewer:viewer@", 1)
	checkSight(t, live(t, "AMQP"), api, "user viewer cannot see other users'")

	stompsh("queue declare exported x-max-length=3\nbind amq.topic exported k\npolicy set exported ^exported max-length=2", withAPI(t, "AMQP")...).want(t, 0)
	defer stompsh("queue delete exported\npolicy delete exported", withAPI(t, "AMQP")...)
	own := stompsh("export - --this-vhost", "-b", live(t, "AMQP"), "--api", api, "-o", "raw").want(t, 0, "not an administrator", `"max-length": 2`).text
	if whole := stompsh("export - --this-vhost", append(withAPI(t, "AMQP"), "-o", "raw")...).text; !strings.HasSuffix(own, whole) {
		t.Fatalf("from the listings:\n%s\nfrom the definitions:\n%s", own, whole)
	}
}

func TestLiveStreamDepth(t *testing.T) {
	t.Parallel()
	stompsh("queue declare lagging x-queue-type=stream", "-b", live(t, "AMQP")).want(t, 0)
	defer stompsh("queue delete lagging", "-b", live(t, "AMQP"))
	// Just after the publish the stream may still answer with zero, which must not pass.
	if r := stompsh("send lagging x --count 5\nexpect queue lagging ready=0 --within 0s", "-b", live(t, "AMQP")); r.status != 1 {
		r.want(t, 3, "cannot be known")
	}
	stompsh("expect queue lagging ready=0 --within 0s", withAPI(t, "AMQP")...).want(t, 1, "ready=5")
	stompsh("queue show lagging", withAPI(t, "AMQP")...).want(t, 0, "ready      5")
	stompsh("subscribe lagging --ack client --prefetch 9 -H x-stream-offset:first\nexpect message --count 5", "-b", live(t, "AMQP"), "--read-only").want(t, 0)
}

func TestLiveNamesWhatItReached(t *testing.T) {
	host := hostOf(live(t, "AMQP"))
	stompsh("connections", "-b", "amqp://127.0.0.1:1,"+host).want(t, 0, "* main        "+host)
	stompsh("", append([]string{"connections"}, withAPI(t, "AMQP")...)...).want(t, 0).lacks(t, "closed")
	stompsh("vhost declare prod\nCONNECT host:prod\nexplain nosuch k\nexpect error\ndisconnect\nvhost delete prod", withAPI(t, "AMQP")...).want(t, 0, "in vhost 'prod'")
	stompsh("queues\nexpect error", append(withAPI(t, "AMQP"), "--vhost", "nosuch")...).want(t, 3).lacks(t, "ok:")
	stompsh("exchange declare logs fanout", "-b", live(t, "AMQP")).want(t, 0)
	stompsh("subscribe /exchange/logs\ngraph\nexchange delete logs", "-b", live(t, "AMQP")).want(t, 0, "logs (?)", "→ sub-1")
	const autoDelete = "SUBSCRIBE id:a destination:/queue/gone${run} auto-delete:true\nunsubscribe a"
	stompsh(autoDelete, withAPI(t, "STOMP")...).want(t, 0, " deleted").lacks(t, "stays")
	stompsh(autoDelete, "-b", live(t, "STOMP")).want(t, 0).lacks(t, "stays")
}

func TestLiveOlderRabbitMQHasNoDefaultDeliveryLimit(t *testing.T) {
	stompsh("queue declare q${run} x-queue-type=quorum\nsend q${run} x\nqueue show q${run}\npeek q${run}\nqueue delete q${run}",
		"-b", live(t, "OLD_AMQP"), "--api", live(t, "OLD_API")).want(t, 0).lacks(t, "delivery-limit")
}

func TestLiveBlockedConnectionsAreListedSo(t *testing.T) {
	other, err := amqp.Dial(live(t, "AMQP"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	for deadline := time.Now().Add(patience); !strings.Contains(stompsh("connections", withAPI(t, "AMQP")...).text, "blocking"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no connection is listed as blocking")
		}
	}
}

func TestLivePromptAsksBeforeLastingHarm(t *testing.T) {
	const setUp = "send billing.dlq x --count 2\nexchange declare bound topic\nbind bound billing.dlq k"
	stompsh(setUp, "-b", live(t, "AMQP")).want(t, 0)
	v := openTerminal(t, 120, 50, withAPI(t, "AMQP")...).shows("Ctrl-D leaves")
	for _, c := range [][2]string{
		{"subscribe billing.dlq", "billing.dlq holds 2 messages"},
		{"subscribe biling.dlq", "no queue biling.dlq, but there is billing.dlq"},
		{"SEND destination:/queue/billing.dql -- x", "no queue billing.dql"},
		{"queue declare billing_dlq", "no queue billing_dlq"},
		{"exchange delete bound", "Delete the exchange bound, with 1 binding?"},
	} {
		v.types(c[0] + "\r").shows(c[1]).types("n\r").endsWith(">")
	}
	openTerminal(t, 120, 50, "-b", live(t, "AMQP")).shows("Ctrl-D leaves").types("exchange delete bound\r").shows("with its bindings?").types("y\r").shows("deleted exchange")
	stompsh("expect queue biling.dlq --absent\nsubscribe billing.dlq\nexpect message --count 2\nqueue delete billing.dlq", "-b", live(t, "AMQP")).want(t, 0)
}

func dialTCP(t *testing.T, url string) net.Conn {
	conn, err := net.Dial("tcp", hostOf(url))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}
