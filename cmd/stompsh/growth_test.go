//go:build bench && linux

package main

import (
	"fmt"
	"strings"
	"testing"
)

func repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// BenchmarkGrowth runs scripts whose cost could grow with the square of their size, at a size and at ten times it.
func BenchmarkGrowth(b *testing.B) {
	for _, job := range []struct {
		name   string
		size   int
		script func(n int) string
	}{
		{"save", 500, func(n int) string {
			return "subscribe q\n" + repeated(n, "send q x%d\nqueue declare ''\n") + "save --overwrite " + file(b, "")
		}},
		{"policies", 500, func(n int) string {
			policies := repeated(n, `{"name":"p%[1]d","pattern":"^q%[1]d$","definition":{"max-length":5}},`)
			queues := repeated(n, `{"name":"q%d","durable":true},`)
			return "import " + file(b, fmt.Sprintf(`{"queues":[%s],"policies":[%s]}`,
				strings.TrimSuffix(queues, ","), strings.TrimSuffix(policies, ",")))
		}},
		{"typed", 3000, func(n int) string { return "send q x" + repeated(n, " -H h%d:=1") }},
		{"shown", 3000, func(n int) string {
			return "subscribe q\nsend q x" + repeated(n, " -H h%d:=1") + "\nexpect message\nshow"
		}},
		{"standby", 2000, func(n int) string {
			return "queue declare q x-single-active-consumer=true\n" +
				repeated(n, "subscribe /amq/queue/q --id s%d\n") + "disconnect"
		}},
		{"priorities", 2000, func(n int) string {
			return repeated(n, "subscribe /queue/q --id s%[1]d -H x-priority:%[1]d\n")
		}},
		{"storm", 300, func(n int) string {
			const full = "queue declare q%[1]d x-max-length=0 x-dead-letter-exchange=amq.fanout\nbind amq.fanout q%[1]d\n"
			return repeated(n, full) + "send /exchange/amq.fanout x"
		}},
		{"headers", 1500, func(n int) string {
			return "queue declare q\nbind amq.headers q" + repeated(n, " a%d=1") +
				"\nsend /exchange/amq.headers x" + repeated(n, " -H a%d:=1")
		}},
	} {
		of := func(n int) func() float64 { return process(file(b, job.script(n)), program) }
		b.Run(job.name, row{unit: "ms", rounds: 3, ours: of(10 * job.size), peer: of(job.size), target: 15}.report)
	}
}
