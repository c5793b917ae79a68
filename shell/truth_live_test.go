//go:build live

package shell_test

import (
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestLiveMovesAreSafe(t *testing.T) { checkTroubles(t, safeMoves, shelltest.WithAPI(t, "AMQP")...) }
func TestLiveStatementsAreTrue(t *testing.T) {
	checkTroubles(t, trueStatements, shelltest.WithAPI(t, "AMQP")...)
}

func TestLiveImportKeepsWhatItDoesNotName(t *testing.T) {
	checkImportKeepsSettings(t, shelltest.WithAPI(t, "AMQP")...)
}

// A run may move its own messages without the API, and is then stopped by a depth that falls short.
func TestLiveMoveWithoutTheAPI(t *testing.T) {
	shelltest.Run("queue declare blind-to x-max-length=3", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	shelltest.Run(`send from${run} x --count 10
		move from${run} blind-to
		expect error should hold 7 messages but holds 3
		expect queue from${run} ready=7
		queue delete blind-to
		queue declare blind-to
		move from${run} blind-to
		expect queue blind-to ready=7
		queue delete blind-to
		queue delete from${run}`, "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}

func TestLiveNothingUnwrittenIsAcknowledged(t *testing.T) {
	shelltest.Run("send unwritten x --count 300", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	for _, transport := range []string{"AMQP", "STOMP", "WS"} {
		for _, line := range []string{
			`stompsh -b "$0" subscribe unwritten --timeout 1s >&-`,
			`stompsh -b "$0" subscribe unwritten --timeout 1s >/dev/full`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" >&-`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" -o raw >/dev/full`,
		} {
			if err := exec.Command("sh", "-c", line, shelltest.Live(t, transport)).Run(); err == nil {
				t.Errorf("%s: %s succeeded", transport, line)
			}
			shelltest.Run("expect queue unwritten ready=300", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
		}
	}
	shelltest.Run("subscribe unwritten\nexpect message --count 300", "-b", shelltest.Live(t, "STOMP")).Want(t, 0)
	shelltest.Run("expect queue unwritten consumers=0 ready=0\nqueue delete unwritten", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}

func TestLiveGatewayGivesEachSendItsVerdict(t *testing.T) {
	shelltest.Run("queue declare verdicts x-max-length=0 x-overflow=reject-publish", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	defer shelltest.Run("queue delete verdicts", "-b", shelltest.Live(t, "AMQP"))
	gateway := shelltest.StartServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+shelltest.Live(t, "AMQP"))
	conn := dialTCP(t, gateway.STOMP)
	_, _ = io.WriteString(conn, "CONNECT\nlogin:guest\npasscode:guest\n\n\x00SEND\ndestination:/amq/queue/verdicts\nreceipt:full\n\nx\x00DISCONNECT\nreceipt:bye\n\n\x00")
	answer, _ := io.ReadAll(conn)
	shelltest.Result{Text: string(answer)}.Want(t, 0, "Publish nacked", "receipt-id:full").Lacks(t, "RECEIPT")
}

// checkSight runs the commands that only look, beside another user's consumer.
func checkSight(t *testing.T, url, api, note string) {
	other, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	shelltest.Run("queue declare seen\nbind amq.topic seen k --allow-diversion\nqueue declare held\nsend held x", "-b", url).Want(t, 0)
	defer shelltest.Run("queue delete seen\nqueue delete held", "-b", url)
	channel, _ := other.Channel()
	if _, err := channel.Consume("seen", "", true, false, false, false, nil); err != nil {
		t.Fatal(err)
	}
	args := []string{"-b", url, "--api", api}
	shelltest.Run("queues\nexchanges\nbindings\npolicies\nexplain /topic/k\nexpect queue seen consumers=1\nexpect queue held ready=1 unacked=0 consumers=0", args...).
		Want(t, 0, "amq.topic  k").Lacks(t, "no consumer:")
	for _, step := range []string{"consumers", "connections", "graph", "queue show seen"} {
		shelltest.Run(step, args...).Want(t, 0, note).Lacks(t, "\nno consumers")
	}
}

func TestLiveWithoutMetrics(t *testing.T) {
	checkSight(t, shelltest.Live(t, "BARE_AMQP"), shelltest.Live(t, "BARE_API"), "metrics collector is off")
}

func TestLiveAsAManagementUser(t *testing.T) {
	shelltest.Rabbitmqctl(t, "add_user", "viewer", "viewer")
	defer shelltest.Rabbitmqctl(t, "delete_user", "viewer")
	shelltest.Rabbitmqctl(t, "set_user_tags", "viewer", "management")
	shelltest.Rabbitmqctl(t, "set_permissions", "viewer", ".*", ".*", ".*")
	api := strings.Replace(shelltest.Live(t, "API"), "://", "://viewer:viewer@", 1)
	checkSight(t, shelltest.Live(t, "AMQP"), api, "user viewer cannot see other users'")

	shelltest.Run("queue declare exported x-max-length=3\nbind amq.topic exported k\npolicy set exported ^exported max-length=2", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	defer shelltest.Run("queue delete exported\npolicy delete exported", shelltest.WithAPI(t, "AMQP")...)
	own := shelltest.Run("export - --this-vhost", "-b", shelltest.Live(t, "AMQP"), "--api", api, "-o", "raw").Want(t, 0, "not an administrator", `"max-length": 2`).Text
	if whole := shelltest.Run("export - --this-vhost", append(shelltest.WithAPI(t, "AMQP"), "-o", "raw")...).Text; !strings.HasSuffix(own, whole) {
		t.Fatalf("from the listings:\n%s\nfrom the definitions:\n%s", own, whole)
	}
}

func TestLiveStreamDepth(t *testing.T) {
	t.Parallel()
	shelltest.Run("queue declare lagging x-queue-type=stream", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	defer shelltest.Run("queue delete lagging", "-b", shelltest.Live(t, "AMQP"))
	// Just after the publish the stream may still answer with zero, which must not pass.
	if r := shelltest.Run("send lagging x --count 5\nexpect queue lagging ready=0 --within 0s", "-b", shelltest.Live(t, "AMQP")); r.Status != 1 {
		r.Want(t, 3, "cannot be known")
	}
	shelltest.Run("expect queue lagging ready=0 --within 0s", shelltest.WithAPI(t, "AMQP")...).Want(t, 1, "ready=5")
	shelltest.Run("queue show lagging", shelltest.WithAPI(t, "AMQP")...).Want(t, 0, "ready      5")
	shelltest.Run("subscribe lagging --ack client --prefetch 9 -H x-stream-offset:first\nexpect message --count 5", "-b", shelltest.Live(t, "AMQP"), "--read-only").Want(t, 0)
}

func TestLiveNamesWhatItReached(t *testing.T) {
	host := shelltest.HostOf(shelltest.Live(t, "AMQP"))
	shelltest.Run("connections", "-b", "amqp://127.0.0.1:1,"+host).Want(t, 0, "* main        "+host)
	shelltest.Run("", append([]string{"connections"}, shelltest.WithAPI(t, "AMQP")...)...).Want(t, 0).Lacks(t, "closed")
	shelltest.Run("vhost declare prod\nCONNECT host:prod\nexplain nosuch k\nexpect error\ndisconnect\nvhost delete prod", shelltest.WithAPI(t, "AMQP")...).Want(t, 0, "in vhost 'prod'")
	shelltest.Run("queues\nexpect error", append(shelltest.WithAPI(t, "AMQP"), "--vhost", "nosuch")...).Want(t, 3).Lacks(t, "ok:")
	shelltest.Run("exchange declare logs fanout", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	shelltest.Run("subscribe /exchange/logs\ngraph\nexchange delete logs", "-b", shelltest.Live(t, "AMQP")).Want(t, 0, "logs (?)", "→ sub-1")
	const autoDelete = "SUBSCRIBE id:a destination:/queue/gone${run} auto-delete:true\nunsubscribe a"
	shelltest.Run(autoDelete, shelltest.WithAPI(t, "STOMP")...).Want(t, 0, " deleted").Lacks(t, "stays")
	shelltest.Run(autoDelete, "-b", shelltest.Live(t, "STOMP")).Want(t, 0).Lacks(t, "stays")
}

func TestLiveOlderRabbitMQHasNoDefaultDeliveryLimit(t *testing.T) {
	shelltest.Run("queue declare q${run} x-queue-type=quorum\nsend q${run} x\nqueue show q${run}\npeek q${run}\nqueue delete q${run}",
		"-b", shelltest.Live(t, "OLD_AMQP"), "--api", shelltest.Live(t, "OLD_API")).Want(t, 0).Lacks(t, "delivery-limit")
}

func TestLiveBlockedConnectionsAreListedSo(t *testing.T) {
	other, err := amqp.Dial(shelltest.Live(t, "AMQP"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	for deadline := time.Now().Add(shelltest.Patience); !strings.Contains(shelltest.Run("connections", shelltest.WithAPI(t, "AMQP")...).Text, "blocking"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no connection is listed as blocking")
		}
	}
}

func TestLivePromptAsksBeforeLastingHarm(t *testing.T) {
	const setUp = "send billing.dlq x --count 2\nexchange declare bound topic\nbind bound billing.dlq k"
	shelltest.Run(setUp, "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	v := shelltest.OpenTerminal(t, 120, 50, shelltest.WithAPI(t, "AMQP")...).Shows("Ctrl-D leaves")
	for _, c := range [][2]string{
		{"subscribe billing.dlq", "billing.dlq holds 2 messages"},
		{"subscribe biling.dlq", "no queue biling.dlq, but there is billing.dlq"},
		{"SEND destination:/queue/billing.dql -- x", "no queue billing.dql"},
		{"queue declare billing_dlq", "no queue billing_dlq"},
		{"exchange delete bound", "Delete the exchange bound, with 1 binding?"},
	} {
		v.Types(c[0] + "\r").Shows(c[1]).Types("n\r").EndsWith(">")
	}
	shelltest.OpenTerminal(t, 120, 50, "-b", shelltest.Live(t, "AMQP")).Shows("Ctrl-D leaves").Types("exchange delete bound\r").Shows("with its bindings?").Types("y\r").Shows("deleted exchange")
	shelltest.Run("expect queue biling.dlq --absent\nsubscribe billing.dlq\nexpect message --count 2\nqueue delete billing.dlq", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}

func dialTCP(t *testing.T, url string) net.Conn {
	conn, err := net.Dial("tcp", shelltest.HostOf(url))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(shelltest.Patience))
	return conn
}
