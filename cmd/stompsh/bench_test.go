//go:build bench && linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// program is stompsh as make builds it.
const program = "../../bin/stompsh"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

// rabbit returns what .ci/with-brokers has told of its RabbitMQ.
func rabbit(name string) string {
	value, set := os.LookupEnv("STOMPSH_TEST_" + name)
	if !set {
		panic("there is no RabbitMQ to compare with; run make bench")
	}
	return value
}

// row is one comparison. Its ratio is ours to the peer's, and must not be beyond target.
type row struct {
	unit       string
	rounds     int
	ours, peer func() float64
	// higherIsBetter makes target a floor instead of a ceiling.
	higherIsBetter bool
	target         float64
}

// report takes turns between the two sides, so that a busy machine slows both, and compares their medians.
func (r row) report(b *testing.B) {
	var ours, peer []float64
	for range r.rounds {
		ours = append(ours, r.ours())
		peer = append(peer, r.peer())
	}
	slices.Sort(ours)
	slices.Sort(peer)
	mine, theirs := ours[r.rounds/2], peer[r.rounds/2]
	ratio := mine / theirs
	bound, missed := "at most", ratio > r.target
	if r.higherIsBetter {
		bound, missed = "at least", ratio < r.target
	}
	verdict := "met"
	if missed {
		verdict = "MISSED"
	}
	fmt.Printf("| %-22s | %9.1f %-5s | peer %9.1f | ratio %8.4g | target %-8s %6.4g | %s\n",
		strings.TrimPrefix(b.Name(), "Benchmark"), mine, r.unit, theirs, ratio, bound, r.target, verdict)
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() * 1000
}

// process times a whole process, whose standard input is the named file.
func process(stdin string, words ...string) func() float64 {
	return func() float64 {
		cmd := exec.Command(words[0], words[1:]...)
		in := must(os.Open(stdin))
		defer func() { _ = in.Close() }()
		var notes strings.Builder
		cmd.Stdin, cmd.Stderr = in, &notes
		return timed(func() {
			if err := cmd.Run(); err != nil {
				panic(fmt.Sprintf("%v: %s", err, &notes))
			}
		})
	}
}

func file(b *testing.B, text string) string {
	path := filepath.Join(b.TempDir(), "input")
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// serve starts stompsh serve, and returns the URL of its one listener and its process id.
func serve(b *testing.B, protocol string) (url, pid string) {
	// The limit is high because a producer may get millions of messages ahead of its consumer.
	return listening(b, "serve", "--"+protocol, "0", "--max-memory", "8GiB")
}

// listening starts the program, and returns the first URL that it prints and its process id.
func listening(b *testing.B, args ...string) (url, pid string) {
	cmd := exec.Command(program, args...)
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return strings.Fields(must(bufio.NewReader(out).ReadString('\n')))[2], strconv.Itoa(cmd.Process.Pid)
}

func resident(pid string) func() float64 {
	return func() float64 {
		kB := regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(must(os.ReadFile("/proc/" + pid + "/status")))
		if kB == nil {
			return 0 // it has exited
		}
		return must(strconv.ParseFloat(string(kB[1]), 64)) / 1000
	}
}

// BenchmarkIdleMemory comes first, while RabbitMQ is idle too.
func BenchmarkIdleMemory(b *testing.B) {
	_, pid := serve(b, "stomp")
	row{unit: "MB", rounds: 1, ours: resident(pid), peer: resident(rabbit("PID")), target: 1.0 / 6}.report(b)
}

const shortScript = "subscribe /queue/q\nsend /queue/q hello\nexpect message --body hello\n"

// installed copies a program, as unpacking a release would. The file that the linker leaves can start a third more slowly
// than a copy of the same bytes, and not by the same amount each time.
func installed(b *testing.B, path string) string {
	copied := filepath.Join(b.TempDir(), "stompsh")
	check(os.WriteFile(copied, must(os.ReadFile(path)), 0o700))
	return copied
}

// builtAt builds stompsh as it was at a commit, in the way that make does.
func builtAt(b *testing.B, commit string) string {
	folder := b.TempDir()
	const script = `git -C ../.. archive "$1" | tar -x -C "$2" && cd "$2" && CGO_ENABLED=0 go build -o bin/ ./cmd/stompsh`
	if out, err := exec.Command("sh", "-c", script, "sh", commit, folder).CombinedOutput(); err != nil {
		b.Fatalf("commit %s cannot be built from this clone's history: %v\n%s", commit, err, out)
	}
	return filepath.Join(folder, "bin", "stompsh")
}

// BenchmarkShortScript compares with a release from before the libraries for schemas, protobuf and jq.
func BenchmarkShortScript(b *testing.B) {
	script := file(b, shortScript)
	row{
		unit: "ms", rounds: 501, target: 1.3,
		ours: process(script, installed(b, program)),
		peer: process(script, installed(b, builtAt(b, "8490533"))),
	}.report(b)
}

func BenchmarkStartToExit(b *testing.B) {
	script := file(b, shortScript)
	boot := func() float64 { return must(strconv.ParseFloat(rabbit("BOOT_MS"), 64)) }
	row{unit: "ms", rounds: 101, ours: process(script, installed(b, program)), peer: boot, target: 1.0 / 1000}.report(b)
}

func BenchmarkServeSTOMP(b *testing.B) {
	url, _ := serve(b, "stomp")
	row{
		unit: "msg/s", rounds: 5, target: 60, higherIsBetter: true,
		ours: func() float64 { return stompRate(url, 2_000_000) },
		peer: func() float64 { return stompRate(rabbit("STOMP"), 100_000) },
	}.report(b)
}

func BenchmarkServeAMQP(b *testing.B) {
	url, _ := serve(b, "amqp")
	b.Run("bulk", row{
		unit: "msg/s", rounds: 5, target: 12, higherIsBetter: true,
		ours: func() float64 { return rawAMQPRate(url, 2_000_000) },
		peer: func() float64 { return rawAMQPRate(rabbit("AMQP"), 200_000) },
	}.report)
	// This one mostly measures its client, and is only for information.
	b.Run("amqp091", row{
		unit: "msg/s", rounds: 3, target: 1, higherIsBetter: true,
		ours: func() float64 { return amqpRate(url, 100_000) },
		peer: func() float64 { return amqpRate(rabbit("AMQP"), 100_000) },
	}.report)
}

func BenchmarkServeDurably(b *testing.B) {
	url, _ := listening(b, "serve", "--amqp", "0", "--data", b.TempDir())
	row{
		unit: "msg/s", rounds: 3, target: 3, higherIsBetter: true,
		ours: func() float64 { return durableRate(url, 100_000) },
		peer: func() float64 { return durableRate(rabbit("AMQP"), 50_000) },
	}.report(b)
}

const (
	benchQueue = "bench"
	manyLines  = 100_000
)

// onRabbit makes an empty queue, and returns a channel to look after it with.
func onRabbit(b *testing.B) *amqp.Channel {
	conn := must(amqp.Dial(rabbit("AMQP")))
	ch := must(conn.Channel())
	must(ch.QueueDeclare(benchQueue, true, false, false, false, nil))
	b.Cleanup(func() { _, _ = must(ch.QueueDelete(benchQueue, false, false, false)), conn.Close() })
	return ch
}

func BenchmarkSendLines(b *testing.B) {
	ch, lines := onRabbit(b), file(b, strings.Repeat("sixteen bytes...\n", manyLines))
	// The broker must have taken all of one side's messages before the other's turn.
	drained := func(send func() float64) func() float64 {
		return func() float64 {
			ms := send()
			for purged := 0; purged < manyLines; {
				purged += must(ch.QueuePurge(benchQueue, false))
			}
			return ms
		}
	}
	row{
		unit: "ms", rounds: 5, target: 1.5,
		ours: drained(process(lines, program, "-b", rabbit("AMQP"), "send", benchQueue, "--lines", "-")),
		peer: drained(process(lines, "amqp-publish", "-u", rabbit("AMQP"), "-r", benchQueue, "-l")),
	}.report(b)
}

func BenchmarkSubscribeJSON(b *testing.B) {
	onRabbit(b)
	url, count := rabbit("AMQP"), strconv.Itoa(manyLines)
	fill := process(os.DevNull, program, "-b", url, "send", benchQueue, "sixteen bytes...", "--count", count)
	follow := process(os.DevNull, program, "-b", url, "subscribe", benchQueue, "-o", "json", "--count", count)
	row{
		unit: "ms", rounds: 5, target: 1.25,
		ours: func() float64 { fill(); return follow() },
		peer: func() float64 { fill(); return timed(func() { consumeBare(url, benchQueue, manyLines) }) },
	}.report(b)
}

func BenchmarkOneSend(b *testing.B) {
	onRabbit(b)
	row{
		unit: "ms", rounds: 101, target: 2,
		ours: process(os.DevNull, installed(b, program), "-b", rabbit("AMQP"), "send", benchQueue, "hello"),
		peer: process(os.DevNull, "amqp-publish", "-u", rabbit("AMQP"), "-r", benchQueue, "-b", "hello"),
	}.report(b)
}

func BenchmarkTopicRouting(b *testing.B) {
	ctx := context.Background()
	among := func(bindings int) func() float64 {
		engine := must(gateway.NewEngine(gateway.EngineOptions{}))
		b.Cleanup(func() { check(engine.Close()) })
		conn := must(engine.Connect(ctx, broker.Login{}, broker.NoWatcher{}))
		must(conn.DeclareQueue(ctx, broker.Queue{Name: "q", Durable: true}))
		for i := range bindings {
			key := fmt.Sprintf("site%d.device%d.*", i%100, i)
			check(conn.Bind(ctx, broker.Binding{Source: "amq.topic", Destination: "q", To: broker.KindQueue, Key: key}))
		}
		var messages []*broker.Message
		for i := 0; i < bindings; i += bindings / 1000 {
			key := fmt.Sprintf("site%d.device%d.heat", i%100, i)
			messages = append(messages, &broker.Message{Exchange: "amq.topic", RoutingKey: key})
		}
		const count = 200_000
		return func() float64 {
			ms := timed(func() {
				for i := range count {
					conn.Publish(ctx, messages[i%len(messages)], func(broker.Outcome) {})
				}
			})
			if routed := must(conn.PurgeQueue(ctx, "q")); routed != count {
				b.Fatalf("%d of %d were routed", routed, count)
			}
			return ms * 1e6 / count
		}
	}
	row{unit: "ns", rounds: 9, ours: among(100_000), peer: among(1000), target: 2}.report(b)
}

func BenchmarkLongScript(b *testing.B) {
	of := func(steps int) func() float64 {
		const fourSteps = "send /queue/q hello\nexpect message --body hello\nack\nexpect queue q ready=0\n"
		script := "subscribe /queue/q --ack client\n" + strings.Repeat(fourSteps, steps/4)
		return process(file(b, script), program, "run", "-")
	}
	row{unit: "ms", rounds: 9, ours: of(100_000), peer: of(10_000), target: 12}.report(b)
}

func BenchmarkLongLoop(b *testing.B) {
	of := func(cases int) func() float64 {
		table := file(b, strings.Repeat(`{"id": 7}`+"\n", cases))
		script := "subscribe /queue/q\nfor case --file " + table + "\n" +
			"send q ${case}\nexpect message --any-order --json id=${case.id}\nend\n"
		return process(file(b, script), program)
	}
	row{unit: "ms", rounds: 5, ours: of(100_000), peer: of(10_000), target: 12}.report(b)
}

// BenchmarkFollowMemory compares a subscriber's peak after ten million messages with its peak after one million.
func BenchmarkFollowMemory(b *testing.B) {
	url, _ := serve(b, "amqp")
	after := func(messages int) func() float64 {
		return func() float64 {
			count := strconv.Itoa(messages)
			sender := exec.Command(program, "-b", url, "send", "/queue/q", "sixteen bytes...", "--count", count)
			check(sender.Start())
			peak := peakMemory("-b", url, "subscribe", "/queue/q", "--count", count)
			check(sender.Wait())
			return peak
		}
	}
	row{unit: "MB", rounds: 1, ours: after(10_000_000), peer: after(1_000_000), target: 1.25}.report(b)
}
