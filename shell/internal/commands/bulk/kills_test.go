//go:build floods || live

package bulk_test

import (
	"math/rand/v2"
	"os"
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

// harmsOfSignals are checked on served engines, and on RabbitMQ.
var harmsOfSignals = map[string]func(othersBroker){
	"a kill costs one last delivery":  checkLastDeliveries,
	"an interrupt spends no delivery": checkInterruptSpendsNothing,
}

func checkLastDeliveries(b othersBroker) {
	const count, kills = 600, 3
	for _, limit := range []int32{0, 1} {
		for _, command := range []string{"move", "dump"} {
			from, to, file := b.queue(shelltest.QuorumWithLimit(limit)).fill(count), b.queue(nil), filepath.Join(b.TempDir(), "f")
			if limit == 1 {
				failing := shelltest.OutsideClient(b.T, b.url)
				shelltest.OrFatal(failing.Consume(from.name, "", false, false, false, false, nil))(b.T)
				from.await(func(status amqp.Queue) bool { return status.Messages == 0 })
				shelltest.OrFatal(0, failing.Close())(b.T)
				from.await(func(status amqp.Queue) bool { return status.Messages == count })
			}
			step := b.withAPI("move", from.name, to.name, "--allow-damage")
			if command == "dump" {
				step = b.withAPI("dump", from.name, file, "--take", "--append", "--count", "9999", "--allow-damage")
			}
			for _, depth := range [kills]int{480, 330, 150} {
				killAtDepth(b.T, exec.Command("stompsh", step...), from.ready, depth)
				from.await(func(status amqp.Queue) bool { return status.Consumers == 0 })
			}
			safe := map[string]int{}
			if command == "dump" {
				safe = shelltest.BodiesIn(b.T, file)
			}
			for _, d := range slices.Concat(from.drain(from.ready()), to.drain(to.ready())) {
				safe[string(d.Body)]++
			}
			b.Logf("%s, with a limit of %d: %d kills lost %d of %d", command, limit, kills, count-len(safe), count)
			if count-len(safe) > kills {
				b.Error("that is more than one for each kill")
			}
		}
	}
}

func checkInterruptSpendsNothing(b othersBroker) {
	const count = 6000
	from, to, file := b.queue(shelltest.QuorumWithLimit(3)).fill(count), b.queue(nil), filepath.Join(b.TempDir(), "f")
	for _, step := range [][]string{{"move", from.name, to.name}, {"dump", from.name, file, "--take"}} {
		depth := from.ready() - 1000
		cmd := exec.Command("stompsh", b.withAPI(step...)...)
		shelltest.OrFatal(0, cmd.Start())(b.T)
		from.await(func(status amqp.Queue) bool { return status.Messages <= max(0, depth) })
		_ = cmd.Process.Signal(os.Interrupt) // It may have finished.
		_ = cmd.Wait()
	}
	moved := to.ready()
	to.wantUntouched(0, moved)
	dumped := 0
	if _, err := os.Stat(file); err == nil {
		dumped = len(shelltest.BodiesIn(b.T, file))
	}
	from.wantUntouched(moved+dumped, count)
}
