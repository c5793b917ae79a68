//go:build bench && linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The entries of a definitions file.
const (
	queueEntry   = `{"name":%q,"vhost":%q,"durable":true,"auto_delete":false,"arguments":{%s}}`
	bindingEntry = `{"source":%q,"vhost":"/","destination":%q,"destination_type":"queue",` +
		`"routing_key":%q,"arguments":{}}`
)

// definitions writes a file of queues with five bindings each. Every hundredth queue has the variant in its keys.
func definitions(b *testing.B, queues int, variant string) string {
	var declared, bound []string
	for i := range queues {
		name := fmt.Sprint("q", i)
		declared = append(declared, fmt.Sprintf(queueEntry, name, "/", `"x-dead-letter-exchange":"amq.fanout"`))
		for k := range 5 {
			key := fmt.Sprintf("shop%d.*.kind%d", i, k)
			if i%100 == 0 {
				key += variant
			}
			bound = append(bound, fmt.Sprintf(bindingEntry, "amq.topic", name, key))
		}
	}
	declared = append(declared, fmt.Sprintf(queueEntry, "dead", "/", ""))
	bound = append(bound, fmt.Sprintf(bindingEntry, "amq.fanout", "dead", ""))
	const whole = `{"queues":[%s],"bindings":[%s]}`
	return file(b, fmt.Sprintf(whole, strings.Join(declared, ","), strings.Join(bound, ",")))
}

// benchmarkTopology holds a command on 10,000 queues against importing them, and against itself on a tenth.
func benchmarkTopology(b *testing.B, on func(queues int) func() float64) {
	importing := process(os.DevNull, program, "-b", "embedded", "import", definitions(b, 10_000, ""))
	b.Run("import", row{unit: "ms", rounds: 5, ours: on(10_000), peer: importing, target: 3}.report)
	b.Run("tenth", row{unit: "ms", rounds: 5, ours: on(10_000), peer: on(1_000), target: 12}.report)
}

func BenchmarkLint(b *testing.B) {
	benchmarkTopology(b, func(queues int) func() float64 {
		return process(os.DevNull, program, "lint", definitions(b, queues, ""))
	})
}

func BenchmarkDiff(b *testing.B) {
	benchmarkTopology(b, func(queues int) func() float64 {
		const differ = `"$0" diff "$1" "$2" 2>/dev/null; test $? = 1`
		before := definitions(b, queues, "")
		after := definitions(b, queues, ".new")
		return process(os.DevNull, "sh", "-c", differ, program, before, after)
	})
}

// BenchmarkReadyToServe times each broker from its start until a client has found the last of 1,000 queues.
// RabbitMQ's time is that of its boot, and then of importing the file.
func BenchmarkReadyToServe(b *testing.B) {
	var queues []string
	for i := range 1000 {
		queues = append(queues, fmt.Sprintf(queueEntry, fmt.Sprint("q", i), "ready", ""))
	}
	path := file(b, `{"vhosts":[{"name":"ready"}],"queues":[`+strings.Join(queues, ",")+`]}`)
	ours := func() float64 {
		return timed(func() {
			url, _ := listening(b, "serve", "--amqp", "0", "--definitions", path)
			ch := must(must(amqp.Dial(url + "/ready")).Channel())
			must(ch.QueueDeclarePassive("q999", true, false, false, false, nil))
		})
	}
	onPeer := func(words ...string) float64 {
		command := append([]string{program, "-b", rabbit("AMQP"), "--api", rabbit("API")}, words...)
		return process(os.DevNull, command...)()
	}
	peer := sync.OnceValue(func() float64 {
		defer onPeer("vhost", "delete", "ready")
		return must(strconv.ParseFloat(rabbit("BOOT_MS"), 64)) + onPeer("import", path)
	})
	row{unit: "ms", rounds: 9, ours: ours, peer: peer, target: 1.0 / 100}.report(b)
}
