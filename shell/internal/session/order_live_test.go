//go:build live && !windows

package session_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell"
	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// shortPipe takes some lines, and fails every write after those.
type shortPipe struct{ lines int }

func (p *shortPipe) Write(text []byte) (int, error) {
	if p.lines <= 0 {
		return 0, syscall.EPIPE
	}
	p.lines -= strings.Count(string(text), "\n")
	return len(text), nil
}

// publishSteadily adds m<from> and so on, with short pauses. stop returns the number that would have come next.
func (r route) publishSteadily(q sharedQueue, from int) (stop func() int) {
	ch := shelltest.OutsideClient(q.t, r.owner)
	stopping, next := make(chan struct{}), make(chan int)
	go func() {
		for n := from; ; n++ {
			select {
			case <-stopping:
				next <- n
				return
			case <-time.After(2 * time.Millisecond):
				_ = ch.Publish("", q.name, false, false, amqp.Publishing{Body: fmt.Append(nil, "m", n)}) // The queue then lacks it.
			}
		}
	}()
	return func() int {
		close(stopping)
		return <-next
	}
}

func (q sharedQueue) awaitReturn(count int) {
	q.t.Helper()
	q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == count })
}

func TestLiveReturnedMessagesStayBehindThoseThatGoBack(t *testing.T) {
	routes := liveRoutes(t)
	withLimits := map[string]route{"amqp": routes["amqp+api"], "stomp": routes["stomp+api"]}
	checkAcknowledging(t, withLimits, map[string]func(*testing.T, route, string){
		"output that fails part way": func(t *testing.T, r route, _ string) {
			for _, end := range [][]string{{"--timeout", "20s"}, {"--count", "5"}} {
				q := r.queue(t, 12, quorumQueue)
				r.wear(q, 12, 1)
				args := slices.Concat(r.on, []string{"subscribe", q.destination, "-o", "raw"}, end)
				shell.Main(args, shell.Process{Stdin: strings.NewReader(""), Stdout: &shortPipe{lines: 2}, Stderr: io.Discard})
				q.holds(numbered(2, 12)...)
			}
		},
		"few fresh messages spend a delivery": func(t *testing.T, r route, _ string) {
			for worn, spared := range map[int]int{1: 2, 10: 11, 400: 450} {
				q := r.queue(t, 500, quorumQueue)
				r.wear(q, worn, 1)
				r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "to keep the order")
				if d := q.holds(numbered(0, 500)...)[spared]; d.Redelivered {
					t.Fatalf("behind %d returned messages, %s has spent a delivery", worn, d.Body)
				}
			}
		},
		"a look at the first few": func(t *testing.T, r route, _ string) {
			for _, kind := range []amqp.Table{quorumQueue, shelltest.QuorumWithLimit(-1)} {
				q := r.queue(t, 12, kind)
				r.wear(q, 8, 1)
				r.run("", "subscribe", q.destination, "--ack", "client", "--count", "3", "--prefetch", "3", "--allow-redelivery").Want(t, 0, "m2").Lacks(t, "m3")
				q.awaitReturn(12)
				r.run("subscribe "+q.destination+" --ack client --prefetch 2 --allow-redelivery\nexpect message --count 2").Want(t, 0)
				q.holds(numbered(0, 12)...)
			}
		},
		"several subscriptions end together": func(t *testing.T, r route, _ string) {
			first, second, spent := r.queue(t, 12, quorumQueue), r.queue(t, 12, quorumQueue), r.queue(t, 2, shelltest.QuorumWithLimit(1))
			r.wear(first, 8, 1)
			r.wear(second, 8, 1)
			r.wear(spent, 2, 1)
			var script string
			for _, q := range []sharedQueue{first, second, spent} {
				script += "subscribe " + q.destination + " --ack client-individual --prefetch 2 --allow-redelivery\n"
			}
			r.run(script+"expect message --count 6").Want(t, 0, "2 messages had no delivery left")
			first.holds(numbered(0, 12)...)
			second.holds(numbered(0, 12)...)
			spent.holds("m0", "m1")
		},
		"a single active consumer": func(t *testing.T, r route, _ string) {
			q := r.queue(t, 12, amqp.Table{"x-queue-type": "quorum", "x-single-active-consumer": true})
			r.wear(q, 8, 1)
			r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "no space left")
			q.holds(numbered(0, 12)...)
		},
		"a last delivery among them survives": func(t *testing.T, r route, config string) {
			q := r.queue(t, 6, shelltest.QuorumWithLimit(2))
			r.wear(q, 6, 1)
			r.wear(q, 3, 1) // These three are now behind the others, and have no delivery left.
			r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "3 messages had no delivery left")
			q.holds("m3", "m4", "m5", "m0", "m1", "m2")
			if files := q.spareFiles(config); files != nil {
				t.Fatalf("%v is left", files)
			}
		},
	})
}

func TestLiveALateMessageGoesBackBehindTheOthers(t *testing.T) {
	routes := liveRoutes(t)
	delete(routes, "ws")
	delete(routes, "ws+api")
	endAmidPublishes := func(end func(r route, destination string)) func(*testing.T, route, string) {
		return func(t *testing.T, r route, _ string) {
			q := r.queue(t, 5, quorumQueue)
			stop := r.publishSteadily(q, 5)
			end(r, q.destination)
			q.holds(numbered(0, stop())...)
		}
	}
	checkAcknowledging(t, routes, map[string]func(*testing.T, route, string){
		"at a command's timeout": endAmidPublishes(func(r route, destination string) {
			r.run("", "subscribe", destination, "--ack", "client", "--prefetch", "5000", "--timeout", "100ms", "--allow-redelivery")
		}),
		"at a script's end": endAmidPublishes(func(r route, destination string) {
			r.run("subscribe " + destination + " --ack client --prefetch 5000 --allow-redelivery\nexpect message")
		}),
	})
}
