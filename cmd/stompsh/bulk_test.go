//go:build bench && linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// callAPI makes a request of RabbitMQ's management API.
func callAPI(method, path, body string) {
	request := must(http.NewRequest(method, rabbit("API")+"/api/"+path, strings.NewReader(body)))
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	check(err)
	check(response.Body.Close())
	if response.StatusCode >= 300 {
		panic(response.Status)
	}
}

// BenchmarkMove times each side until the destination has every message.
func BenchmarkMove(b *testing.B) {
	const count, to = 50_000, "bench-to"
	ch, url := onRabbit(b), rabbit("AMQP")
	must(ch.QueueDeclare(to, true, false, false, false, nil))
	b.Cleanup(func() { must(ch.QueueDelete(to, false, false, false)) })
	fill := process(os.DevNull, program, "-b", url,
		"send", benchQueue, "sixteen bytes...", "-H", "persistent:true", "--count", strconv.Itoa(count))
	refill := func() {
		must(ch.QueuePurge(to, false))
		must(ch.QueuePurge(benchQueue, false))
		fill()
	}
	move := func(flags ...string) func() float64 {
		run := process(os.DevNull, append([]string{program, "-b", url, "--api", rabbit("API"), "move", benchQueue, to}, flags...)...)
		return func() float64 { refill(); return run() }
	}
	const settings = `{"value":{"src-uri":"amqp://","src-queue":%q,` +
		`"dest-uri":"amqp://","dest-queue":%q,"ack-mode":"on-confirm"}}`
	shovel := func() float64 {
		defer callAPI(http.MethodDelete, "parameters/shovel/%2F/bench", "")
		return timed(func() {
			callAPI(http.MethodPut, "parameters/shovel/%2F/bench", fmt.Sprintf(settings, benchQueue, to))
			for must(ch.QueueDeclarePassive(to, true, false, false, false, nil)).Messages < count {
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	peer := func() float64 { refill(); return shovel() }
	b.Run("both", row{unit: "ms", rounds: 3, target: 2.5, ours: move(), peer: peer}.report)
	b.Run("amqp091", row{unit: "ms", rounds: 3, target: 2, ours: move("--protocol", "amqp091"), peer: peer}.report)
}

// BenchmarkReadQuorum compares two ways to empty a quorum queue with a subscriber that syncs the same messages to a file.
func BenchmarkReadQuorum(b *testing.B) {
	const count, from, to = "20000", "bench-quorum", "bench-to"
	ch := onRabbit(b)
	must(ch.QueueDeclare(from, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}))
	must(ch.QueueDeclare(to, true, false, false, false, nil))
	b.Cleanup(func() {
		_, _ = must(ch.QueueDelete(from, false, false, false)), must(ch.QueueDelete(to, false, false, false))
	})
	step := func(words ...string) func() float64 {
		return process(os.DevNull, append([]string{program, "-b", rabbit("AMQP"), "--api", rabbit("API")}, words...)...)
	}
	fill := step("send", "/amq/queue/"+from, "sixteen bytes...", "-H", "persistent:true", "--count", count)
	path := filepath.Join(b.TempDir(), "messages.jsonl")
	afterFilling := func(words ...string) func() float64 {
		return func() float64 {
			check(os.RemoveAll(path))
			must(ch.QueuePurge(to, false))
			fill()
			return step(words...)()
		}
	}
	record := afterFilling("subscribe", "/amq/queue/"+from, "--record", path, "--count", count, "--allow-redelivery")
	b.Run("dump", row{unit: "ms", rounds: 5, target: 3, peer: record, ours: afterFilling("dump", from, path, "--take")}.report)
	b.Run("move", row{unit: "ms", rounds: 5, target: 3, peer: record, ours: afterFilling("move", from, to)}.report)
}

// peakMemory runs stompsh, and returns the most megabytes that it had resident.
// The kernel's own figure for the peak would include this process's, from before the exec.
func peakMemory(args ...string) float64 {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	check(cmd.Start())
	peak, now := 0.0, resident(strconv.Itoa(cmd.Process.Pid))
	for megabytes := now(); megabytes > 0; megabytes = now() {
		peak = max(peak, megabytes)
		time.Sleep(20 * time.Millisecond)
	}
	check(cmd.Wait())
	return peak
}

// BenchmarkFileMemory compares the peaks for a million messages with the limit of 64 MB.
func BenchmarkFileMemory(b *testing.B) {
	ch, path := onRabbit(b), filepath.Join(b.TempDir(), "messages.jsonl")
	onBroker := func(args ...string) []string { return append(args, "-b", rabbit("AMQP"), "--api", rabbit("API")) }
	limit := func() float64 { return 64 }
	peakMemory(onBroker("send", benchQueue, strings.Repeat("x", 100), "--count", "1000000")...)
	b.Run("dump", row{unit: "MB", rounds: 1, target: 1, peer: limit, ours: func() float64 {
		return peakMemory(onBroker("dump", benchQueue, path)...)
	}}.report)
	must(ch.QueuePurge(benchQueue, false))
	b.Run("replay", row{unit: "MB", rounds: 1, target: 1, peer: limit, ours: func() float64 {
		return peakMemory(onBroker("replay", path)...)
	}}.report)
}
