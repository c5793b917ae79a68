//go:build bench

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

// definitions writes a file of queues with five bindings each. Every hundredth queue has the variant in its keys.
func definitions(b *testing.B, queues int, variant string) string {
	var declared, bound []string
	for i := range queues {
		declared = append(declared, fmt.Sprintf(`{"name":"q%d","vhost":"/","durable":true,"auto_delete":false,"arguments":{"x-dead-letter-exchange":"amq.fanout"}}`, i))
		for k := range 5 {
			key := fmt.Sprintf("shop%d.*.kind%d", i, k)
			if i%100 == 0 {
				key += variant
			}
			bound = append(bound, fmt.Sprintf(`{"source":"amq.topic","vhost":"/","destination":"q%d","destination_type":"queue","routing_key":%q,"arguments":{}}`, i, key))
		}
	}
	declared = append(declared, `{"name":"dead","vhost":"/","durable":true,"auto_delete":false,"arguments":{}}`)
	bound = append(bound, `{"source":"amq.fanout","vhost":"/","destination":"dead","destination_type":"queue","routing_key":"","arguments":{}}`)
	return file(b, fmt.Sprintf(`{"queues":[%s],"bindings":[%s]}`, strings.Join(declared, ","), strings.Join(bound, ",")))
}

// benchmarkTopology holds a command on 10,000 queues against importing them, and against itself on a tenth.
func benchmarkTopology(b *testing.B, on func(queues int) func() float64) {
	importing := process(os.DevNull, program, "import", definitions(b, 10_000, ""))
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
		return process(os.DevNull, "sh", "-c", differ, program, definitions(b, queues, ""), definitions(b, queues, ".new"))
	})
}

// BenchmarkReadyToServe times each broker from its start until a client has found the last of 1,000 queues.
// RabbitMQ's time is that of its boot, and then of importing the file.
func BenchmarkReadyToServe(b *testing.B) {
	var queues []string
	for i := range 1000 {
		queues = append(queues, fmt.Sprintf(`{"name":"q%d","vhost":"ready","durable":true,"auto_delete":false,"arguments":{}}`, i))
	}
	path := file(b, `{"vhosts":[{"name":"ready"}],"queues":[`+strings.Join(queues, ",")+`]}`)
	ours := func() float64 {
		return timed(func() {
			url, _ := listening(b, "serve", "--amqp", "0", "--definitions", path)
			must(must(must(amqp.Dial(url+"/ready")).Channel()).QueueDeclarePassive("q999", true, false, false, false, nil))
		})
	}
	onPeer := func(words ...string) float64 {
		return process(os.DevNull, append([]string{program, "-b", rabbit("AMQP"), "--api", rabbit("API")}, words...)...)()
	}
	peer := sync.OnceValue(func() float64 {
		defer onPeer("vhost", "delete", "ready")
		return must(strconv.ParseFloat(rabbit("BOOT_MS"), 64)) + onPeer("import", path)
	})
	row{unit: "ms", rounds: 9, ours: ours, peer: peer, target: 1.0 / 100}.report(b)
}
