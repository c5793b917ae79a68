package messages_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// runInOwnQueue runs steps in which Q stands for a new queue, which is deleted afterwards.
func runInOwnQueue(steps string, on []string) shelltest.Result {
	steps = "defer queue delete Q\n" + steps
	return shelltest.Run(strings.ReplaceAll(steps, " Q", " q"+strings.ToLower(rand.Text())), on...)
}

const quorumWithTwo = "queue declare Q x-queue-type=quorum\nsend Q a --count 2\n"

func checkWhatOnly10Has(t *testing.T, on ...string) {
	t.Helper()
	runInOwnQueue(quorumWithTwo+`subscribe Q --ack client
expect message --count 2
nack 2 --failed --annotate x-why:busy
expect message -H x-why:busy --count 2
nack all --undeliverable
expect none
expect queue Q ready=0`, on).Want(t, 0, "requeued", "rejected")
	runInOwnQueue(`queue declare Q x-queue-type=stream
send Q red -H colour:red
send Q blue -H colour:blue
subscribe Q --sql "colour = 'blue'" -H x-stream-offset:first --ack client --prefetch 5
expect message -H colour:blue
expect none`, on).Want(t, 0).Lacks(t, "red  [")
	const classic = "queue declare Q\nsend Q a\n"
	runInOwnQueue(classic+"subscribe Q --sql 'n > 1'", on).Want(t, 3, "only a stream has")
	runInOwnQueue(classic+"subscribe Q --ack client\nexpect message\nnack --annotate x-a:b", on).Want(t, 3, "only a quorum queue keeps annotations")
	runInOwnQueue(classic+"subscribe Q --ack client\nexpect message\nnack --annotate a:b", on).Want(t, 2, "must start with x-")
}

func TestModifyAndSQL(t *testing.T) {
	t.Parallel()
	served := shelltest.StartBroker(t)
	checkWhatOnly10Has(t)
	checkWhatOnly10Has(t, "-b", served.AMQP, "--protocol", "amqp10")
	for remedy, on := range map[string]string{"add --protocol amqp10": served.AMQP, "use an amqp:// broker": served.STOMP, "LavinMQ": "embedded:lavinmq"} {
		shelltest.Run("subscribe /topic/t --sql 'n > 1'", "-b", on).Want(t, 3, "--sql takes AMQP 1.0", remedy)
		shelltest.Run("subscribe /topic/t --ack client\nsend /topic/t a\nexpect message\nnack --failed", "-b", on).Want(t, 3, "takes AMQP 1.0", remedy)
	}
	shelltest.Run("subscribe /topic/t --sql 'n >'").Want(t, 2, "--sql")
	shelltest.Run("nack --no-requeue --failed").Want(t, 2)
}

func TestUndeliverableIsGuardedLikeNoRequeue(t *testing.T) {
	t.Parallel()
	const held = "subscribe /topic/t --ack client\nsend /topic/t a\nexpect message\n"
	shelltest.Run(held+"nack --undeliverable --dry-run\nack").Want(t, 0, "discard the message, or dead-letter it", "acknowledged #1")

	// RabbitMQ 4.3 counts a return only if it has failed.
	on := append(shelltest.ServeWithAPI(t, "-b embedded:4.3"), "--protocol", "amqp10")
	shelltest.Run("queue declare q x-queue-type=quorum x-delivery-limit=0\nsend q a", on...).Want(t, 0)
	const last = "subscribe q --ack client-individual --allow-redelivery\nexpect message\n"
	shelltest.Run(last+"nack --failed", on...).Want(t, 3, "--allow-drops")
	shelltest.Run(last+"nack\nexpect message\nack", on...).Want(t, 0)
}

func TestConnectNamesAMQP10OnTheEngine(t *testing.T) {
	t.Parallel()
	shelltest.Run("connect modern --protocol amqp10\nconnect plain").
		Want(t, 0, "connected modern: embedded, vhost /, AMQP 1.0", "connected plain: embedded, vhost /, STOMP 1.2")
}

func TestTraceShowsPerformativesAndNoPassword(t *testing.T) {
	t.Parallel()
	url := shelltest.ServeAMQP(t)
	result := shelltest.Run("trace on\nconnect new --protocol amqp10\n@new subscribe /topic/t\n@new send /topic/t hello\n@new expect message", "-b", url)
	result.Want(t, 0, "AMQP 1.0", "→ sasl-init mechanism=PLAIN user=guest\n", "← open", "→ attach", "→ flow").Lacks(t, "basic.publish")
	transfer, routed := strings.Index(result.Text, "→ transfer address=/exchanges/amq.topic/t"), strings.Index(result.Text, "\nrouted")
	if transfer < 0 || routed < transfer {
		t.Errorf("the transfer is not shown before its result:\n%s", result.Text)
	}
}

func TestCopiesOverAMQP10AreWhole(t *testing.T) {
	t.Parallel()
	on := append(shelltest.ServeWithAPI(t, ""), "--protocol", "amqp10")
	shelltest.Run(`queue declare q x-queue-type=quorum x-delivery-limit=1
queue declare other
send q a -H correlation-id:c`, on...).Want(t, 0)
	shelltest.Run(`subscribe q --ack client-individual --allow-redelivery
expect message
nack --annotate x-why:busy
expect message -H x-delivery-count:1
resend 2 other`, on...).Want(t, 0, "Copies are now at the back of q")
	for _, queue := range []string{"q", "other"} {
		shelltest.Run("subscribe "+queue+"\nexpect message -H correlation-id:c -H x-why:busy", append(on, "--protocol", "amqp091")...).
			Want(t, 0).Lacks(t, "x-delivery-count", "x-routing-key")
	}
}
