//go:build live

package shell_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveDumpThenReplayChangesNothing(t *testing.T) {
	checkDumpThenReplay(t, shelltest.Live(t, "AMQP"))
}

func TestLiveAKilledDumpOrMoveLosesNothing(t *testing.T) {
	t.Run("amqp", func(t *testing.T) { checkKills(t, shelltest.Live(t, "AMQP"), 50) })
	t.Run("api", func(t *testing.T) { checkKills(t, shelltest.Live(t, "AMQP"), 50, "--api", shelltest.Live(t, "API")) })
}

func TestLiveBulkCommandsHarmNothing(t *testing.T) {
	checkBulkHarms(t, shelltest.Live(t, "AMQP"), shelltest.Live(t, "API"))
}

// The page's transcript is the engine's. Its steps, with their expectations, must pass on RabbitMQ too.
func TestLiveDeadLetterPage(t *testing.T) {
	job := typedIn(codeBlock.FindStringSubmatch(shelltest.Read(t, "../docs/debug/recover-dead-letters.md"))[2])
	t.Chdir(t.TempDir())
	shelltest.Write(t, "job.stomp", job)

	shelltest.Run("", "test", "job.stomp", "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 0, "1 passed")
}

func TestLiveRecordAndReplayOverSTOMP(t *testing.T) {
	for _, name := range []string{"STOMP", "WS", "ACTIVEMQ"} {
		t.Chdir(t.TempDir())
		const expect = "expect message --body $'a\\x00\\xff' -H colour:red -H correlation-id:c\n"
		shelltest.Run("subscribe /topic/rec-${run} --id s --record f\nsend /topic/rec-${run} $'a\\x00\\xff' -H colour:red -H correlation-id:c\n"+expect+
			"replay f\n"+expect+"subscribe /topic/other-${run}\nreplay f /topic/other-${run} --count 1 --set-header n:2\nexpect message -H n:2",
			"-b", shelltest.Live(t, name)).Want(t, 0, "STOMP carries every header as text", "replayed 1 message")
	}
}

func TestLiveReplayReadsTheAnswerToAGet(t *testing.T) {
	t.Chdir(t.TempDir())
	amqp, api := shelltest.Live(t, "AMQP"), shelltest.Live(t, "API")
	shelltest.OutsideClient(t, amqp, "api-get")
	shelltest.Run("send api-get bare\nsend api-get $'\\xff' -H n:=5 -H persistent:true -H priority:3", "-b", amqp).Want(t, 0)
	request := shelltest.OrFatal(http.NewRequest(http.MethodPost, api+"/api/queues/%2F/api-get/get",
		strings.NewReader(`{"count":9,"ackmode":"ack_requeue_false","encoding":"auto"}`)))(t)
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	shelltest.Write(t, "answer.json", string(shelltest.OrFatal(io.ReadAll(response.Body))(t)))
	shelltest.Run("replay answer.json\nsubscribe api-get\nexpect message --body bare\nexpect message --body $'\\xff' -H n:=5 -H persistent:true -H priority:3",
		"-b", amqp).Want(t, 0)
}

func TestLiveALongMoveKeepsTheOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.OutsideClient(t, shelltest.Live(t, "AMQP"), "order-a", "order-b")
	var lines strings.Builder
	for n := range 3000 {
		fmt.Fprintln(&lines, n)
	}
	shelltest.Write(t, "lines", lines.String())
	shelltest.Run("send order-a --lines lines\ntally order-a\nmove order-a order-b --count 2000\nexpect queue order-a ready=1000\nmove order-a order-b",
		"-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 0, "moved 2000 messages from order-a to order-b\n")
	shelltest.Run("", "move", "order-b", "order-a", "--allow-drops", "-b", shelltest.Live(t, "AMQP")).Want(t, 0, "moved 3000")
	if got := shelltest.Run("", "subscribe", "order-a", "--count", "3000", "-o", "raw", "-b", shelltest.Live(t, "AMQP")).Text; got != lines.String() {
		t.Fatalf("the order has changed:\n%.300s", got)
	}
}

func TestLiveAMoveSparesAutoDeleteAndSingleActiveConsumer(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Write(t, "s.stomp", `queue declare from-${run} --auto-delete
queue declare single-${run} x-single-active-consumer=true
queue declare to-${run}
send from-${run} m --count 1500
move from-${run} single-${run}
expect queue from-${run} ready=0
subscribe single-${run} --ack client --prefetch 1
expect message
move single-${run} to-${run}
expect queue to-${run} ready=1499
ack
send single-${run} next
expect message --body next`)
	shelltest.Run("", "test", "s.stomp", "-b", shelltest.Live(t, "AMQP"), "--api", shelltest.Live(t, "API")).Want(t, 0)
}
