package shell_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"
)

var anyShortString = rapid.OneOf(rapid.StringN(0, 20, 80), rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 20), func(b []byte) string { return string(b) }))

func anyField(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		anyShortString.AsAny(), rapid.SliceOfN(rapid.Byte(), 1, 9).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Int8().AsAny(), rapid.Uint8().AsAny(), rapid.Int16().AsAny(), rapid.Uint16().AsAny(), rapid.Int32().AsAny(),
		rapid.Uint32().AsAny(), rapid.Int64().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(),
		rapid.Map(rapid.Int64Range(0, 1<<40), func(n int64) any { return time.Unix(n, 0) }),
		rapid.Map(rapid.Int32(), func(n int32) any { return amqp.Decimal{Scale: uint8(n), Value: n} }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyField(depth-1), 0, 3).AsAny(), anyTable(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func anyTable(depth int) *rapid.Generator[amqp.Table] {
	// The prefix keeps clear of the names that mean something to a broker.
	names := rapid.Map(anyShortString, func(name string) string { return "h" + name })
	return rapid.Map(rapid.MapOfN(names, anyField(depth), 1, 6), func(m map[string]any) amqp.Table { return m })
}

var anyPublishing = rapid.Custom(func(t *rapid.T) amqp.Publishing {
	text := func(label string) string { return anyShortString.Draw(t, label) }
	return amqp.Publishing{
		Headers: anyTable(2).Draw(t, "headers"), ContentType: text("type"), ContentEncoding: text("encoding"),
		CorrelationId: text("correlation"), ReplyTo: text("reply"), MessageId: text("id"), Type: text("kind"), AppId: text("app"),
		UserId: rapid.SampledFrom([]string{"", "guest"}).Draw(t, "user"), Expiration: rapid.SampledFrom([]string{"", "900000"}).Draw(t, "ttl"),
		DeliveryMode: rapid.Uint8Range(0, 2).Draw(t, "mode"), Priority: rapid.Uint8().Draw(t, "priority"),
		Timestamp: time.Unix(rapid.Int64Range(1, 1<<40).Draw(t, "time"), 0),
		Body:      []byte(rapid.OneOf(anyShortString, rapid.String()).Draw(t, "body")),
	}
})

// checkDumpThenReplay sends each message to two queues, takes one copy through a file, and compares it with the other.
func checkDumpThenReplay(t *testing.T, url string) {
	const through, direct = "round-trip-file", "round-trip-direct"
	ch := shelltest.OutsideClient(t, url, through, direct)
	path := filepath.Join(t.TempDir(), "f")
	rapid.Check(t, func(rt *rapid.T) {
		messages := rapid.SliceOfN(anyPublishing, 1, 5).Draw(rt, "messages")
		for _, queue := range []string{through, direct} {
			shelltest.OrFatal(ch.QueuePurge(queue, false))(rt)
			for _, m := range messages {
				shelltest.OrFatal(ch.PublishWithDeferredConfirm("", queue, false, false, m))(rt).Wait()
			}
		}
		script := fmt.Sprintf("dump %s '%s' --take --overwrite\nexpect queue %[1]s ready=0\nreplay '%[2]s'", through, path)
		if r := shelltest.Run(script, "-b", url); r.Status != 0 {
			rt.Fatal(r.Text)
		}
		for range messages {
			got, _, gotErr := ch.Get(through, true)
			want, _, wantErr := ch.Get(direct, true)
			want.RoutingKey, want.DeliveryTag = through, got.DeliveryTag
			if gotErr != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
				rt.Fatalf("%v, %v\ngot  %#v\nwant %#v", gotErr, wantErr, got, want)
			}
		}
	})
}

func TestDumpThenReplayChangesNothing(t *testing.T) { checkDumpThenReplay(t, shelltest.ServeAMQP(t)) }

// checkKills kills dump --take and move, each so many times, at a random depth of their queue.
func checkKills(t *testing.T, url string, kills int, flags ...string) {
	const from, to, perRound = "kill-from", "kill-to", 1200
	flags = append(flags, "-b", url)
	path := filepath.Join(t.TempDir(), "f")
	for _, args := range [][]string{{"dump", from, path, "--take", "--append"}, {"move", from, to, "--allow-drops"}} {
		t.Run(args[0], func(t *testing.T) {
			ch := shelltest.OutsideClient(t, url, from, to)
			ready := func() int {
				return shelltest.OrFatal(ch.QueueDeclarePassive(from, true, false, false, false, nil))(t).Messages
			}
			random := rand.New(rand.NewPCG(1, 1))
			seen := map[string]int{}
			collect := func() {
				for d, ok, _ := ch.Get(to, true); ok; d, ok, _ = ch.Get(to, true) {
					seen[string(d.Body)]++
				}
			}
			sent, interrupted := 0, 0
			for interrupted < kills {
				var last *amqp.DeferredConfirmation
				for range perRound - min(perRound-1, ready()) {
					m := amqp.Publishing{Body: []byte(strconv.Itoa(sent)), DeliveryMode: amqp.Persistent}
					last = shelltest.OrFatal(ch.PublishWithDeferredConfirm("", from, false, false, m))(t)
					sent++
				}
				last.Wait()
				if killAtDepth(t, exec.Command("stompsh", slices.Concat(args, flags)...), ready, 100+random.IntN(perRound-100)) {
					interrupted++
				}
				collect()
			}
			// What a killed process held returns to the queue a moment later.
			for deadline := time.Now().Add(10 * time.Second); len(seen) < sent && time.Now().Before(deadline); {
				shelltest.Run("", slices.Concat(args, flags)...).Want(t, 0)
				collect()
				if args[0] == "dump" {
					seen = shelltest.BodiesIn(t, path)
				}
			}
			duplicates := -len(seen)
			for _, copies := range seen {
				duplicates += copies
			}
			t.Logf("%d kills, %d messages, %d lost, %d duplicates", interrupted, sent, sent-len(seen), duplicates)
			if len(seen) != sent {
				t.Error("messages were lost")
			}
		})
	}
}

// killAtDepth reports false if the process ended by itself first.
func killAtDepth(t *testing.T, cmd *exec.Cmd, ready func() int, depth int) bool {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	shelltest.OrFatal(0, cmd.Start())(t)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 && ready() > depth {
		// Each call of ready waits for the broker, so the loop needs no pause.
	}
	_ = cmd.Process.Kill()
	err := <-ended
	if cmd.ProcessState.Exited() && err != nil {
		t.Fatalf("%v: %s", err, &output)
	}
	return !cmd.ProcessState.Exited()
}

func TestAKilledDumpOrMoveLosesNothing(t *testing.T) { checkKills(t, shelltest.ServeAMQP(t), 5) }
