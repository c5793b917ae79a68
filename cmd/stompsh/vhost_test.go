//go:build bench && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// listedColumns are the fields of a queue that queues, status and graph are made of.
const listedColumns = "name,type,state,durable,exclusive,auto_delete,arguments,policy,consumers," +
	"messages_ready,messages_unacknowledged,message_stats"

// fillVhost makes a vhost of queues, each with a binding, and returns the peer's request for their list once that has every count.
func fillVhost(b *testing.B, on []string, queues int) (vhost string, request []string) {
	vhost = fmt.Sprint("listed-", queues)
	var declared, bound []string
	for i := range queues {
		name := fmt.Sprint("q", i)
		declared = append(declared, fmt.Sprintf(queueEntry, name, vhost, ""))
		bound = append(bound, strings.Replace(fmt.Sprintf(bindingEntry, "amq.direct", name, name), `"/"`, fmt.Sprintf("%q", vhost), 1))
	}
	// The broker may take longer over one large file than a request waits.
	const batch = 250
	for first := 0; first < queues; first += batch {
		text := fmt.Sprintf(`{"vhosts":[{"name":%q}],"queues":[%s],"bindings":[%s]}`,
			vhost, strings.Join(declared[first:first+batch], ","), strings.Join(bound[first:first+batch], ","))
		process(os.DevNull, append(on, "import", file(b, text))...)()
	}
	request = []string{"curl", "-fsS", "-u", "guest:guest", rabbit("API") + "/api/queues/" + vhost + "?columns=" + listedColumns}
	for strings.Count(string(must(exec.Command(request[0], request[1:]...).Output())), `"messages_ready"`) < queues {
		time.Sleep(time.Second)
	}
	return vhost, request
}

// BenchmarkLooking holds each command on 5,000 queues against one request for the same columns, and against itself on a tenth.
// It comes last, since the queues stay on the broker and slow it.
func BenchmarkLooking(b *testing.B) {
	on := slices.Clip([]string{program, "-b", rabbit("AMQP"), "--api", rabbit("API")})
	commands := []string{"queues", "status", "graph"}
	small, _ := fillVhost(b, on, 500)
	// The tenth is measured first, while the broker has no more than those.
	tenths := map[string]float64{}
	for _, command := range commands {
		tenths[command] = median(9, process(os.DevNull, append(on, "--vhost", small, command)...))
	}
	large, request := fillVhost(b, on, 5000)
	for _, command := range commands {
		ours := process(os.DevNull, append(on, "--vhost", large, command)...)
		b.Run(command, row{unit: "ms", rounds: 9, ours: ours, peer: process(os.DevNull, request...), target: 2}.report)
		b.Run(command+"-tenth", row{unit: "ms", rounds: 5, ours: ours, peer: func() float64 { return tenths[command] }, target: 15}.report)
	}
}

func median(rounds int, measure func() float64) float64 {
	var all []float64
	for range rounds {
		all = append(all, measure())
	}
	slices.Sort(all)
	return all[rounds/2]
}
