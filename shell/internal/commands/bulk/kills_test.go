package bulk_test

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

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
