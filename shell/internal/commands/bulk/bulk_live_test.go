//go:build live

package bulk_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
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
	checkHarms(t, bulkHarms, shelltest.Live(t, "AMQP"), shelltest.Live(t, "API"))
	checkHarms(t, harmsOfSignals, shelltest.Live(t, "AMQP"), shelltest.Live(t, "API"))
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

func TestLiveMoveAndPeekLoseNothing(t *testing.T) {
	checkConservation(t, shelltest.Live(t, "AMQP"), shelltest.Live(t, "API"), 40)
}

func TestLiveKilledMoveLosesNothing(t *testing.T) {
	const count = 3000
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, i)
	}
	url := shelltest.Live(t, "AMQP")
	shelltest.Run(lines.String(), "-b", url, "send", "kill-from", "--lines", "-").Want(t, 0)
	shelltest.Run("", "-b", url, "queue", "declare", "kill-to").Want(t, 0)
	// Each move is killed as it is about to publish a later message than the one before.
	for _, body := range []string{"0\xce", "7\xce", "130\xce", "700\xce", "1500\xce", "2900\xce"} {
		p := shelltest.NewFaultProxy(t, url, shelltest.Stall, body)
		move := exec.Command("stompsh", "-b", p.URL, "move", "kill-from", "kill-to", "--allow-drops")
		if err := move.Start(); err != nil {
			t.Fatal(err)
		}
		p.AwaitStrike(t)
		shelltest.KillAndWait(move)
	}
	shelltest.Run("expect queue kill-from unacked=0\nmove kill-from kill-to\nexpect queue kill-from ready=0\nqueue delete kill-from", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	moved := strings.Fields(shelltest.Run("peek kill-to --count 9999\nqueue delete kill-to", append(shelltest.WithAPI(t, "AMQP"), "-o", "raw")...).Want(t, 0).Text)
	if distinct := slices.Compact(slices.Sorted(slices.Values(moved))); len(distinct) != count {
		t.Fatalf("%d of %d messages are left", len(distinct), count)
	}
}
