//go:build !windows

package session_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/gateway"
	"stompsh/shell"
	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// route is one way for the shell to reach a broker whose queues belong to another client.
type route struct {
	// owner is the other client's AMQP URL, and on holds the shell's flags.
	owner string
	on    []string
}

func (r route) hasAPI() bool { return slices.Contains(r.on, "--api") }

func (r route) overAMQP() bool { return strings.HasPrefix(r.on[1], "amqp") }

func (r route) run(script string, args ...string) shelltest.Result {
	return shelltest.Run(script, slices.Concat(r.on, args)...)
}

// test runs a script as a test.
func (r route) test(t *testing.T, script string) shelltest.Result {
	path := filepath.Join(t.TempDir(), "t.stomp")
	shelltest.Write(t, path, script)
	return r.run("", "test", path)
}

// sharedQueue is a queue of the other client's.
type sharedQueue struct {
	t    *testing.T
	ch   *amqp.Channel
	name string
	// destination names it as it stands.
	destination string
}

var quorumQueue = amqp.Table{"x-queue-type": "quorum"}

// queue declares a queue that holds the messages m0, m1 and so on.
func (r route) queue(t *testing.T, count int, arguments amqp.Table) sharedQueue {
	q := sharedQueue{t: t, ch: shelltest.OutsideClient(t, r.owner), name: "others-" + rand.Text()}
	q.destination = "/amq/queue/" + q.name
	shelltest.OrFatal(q.ch.QueueDeclare(q.name, true, false, false, false, arguments))(t)
	t.Cleanup(func() { _, _ = q.ch.QueueDelete(q.name, false, false, false) })
	q.put(amqp.Publishing{}, numbered(0, count)...)
	return q
}

func numbered(from, to int) (bodies []string) {
	for n := from; n < to; n++ {
		bodies = append(bodies, fmt.Sprint("m", n))
	}
	return bodies
}

func (q sharedQueue) put(m amqp.Publishing, bodies ...string) {
	var confirms []*amqp.DeferredConfirmation
	for _, body := range bodies {
		m.Body = []byte(body)
		confirms = append(confirms, shelltest.OrFatal(q.ch.PublishWithDeferredConfirm("", q.name, false, false, m))(q.t))
	}
	for _, c := range confirms {
		if !c.Wait() {
			q.t.Fatal("a publish was refused")
		}
	}
}

// await returns the queue's counts once they meet a condition.
func (q sharedQueue) await(holds func(amqp.Queue) bool) amqp.Queue {
	q.t.Helper()
	for deadline := time.Now().Add(shelltest.Patience); ; time.Sleep(10 * time.Millisecond) {
		status := shelltest.OrFatal(q.ch.QueueDeclarePassive(q.name, true, false, false, false, nil))(q.t)
		if holds(status) {
			return status
		}
		if time.Now().After(deadline) {
			q.t.Fatalf("the queue still has %d messages and %d consumers", status.Messages, status.Consumers)
		}
	}
}

// wear makes the queue's first messages come back some times.
func (r route) wear(q sharedQueue, count, times int) {
	for range times {
		ready := q.await(func(s amqp.Queue) bool { return s.Consumers == 0 }).Messages
		conn := shelltest.OrFatal(amqp.Dial(r.owner))(q.t)
		ch := shelltest.OrFatal(conn.Channel())(q.t)
		shelltest.OrFatal(0, ch.Qos(count, 0, false))(q.t)
		deliveries := shelltest.OrFatal(ch.Consume(q.name, "", false, false, false, false, nil))(q.t)
		for range count {
			<-deliveries
		}
		shelltest.OrFatal(0, conn.Close())(q.t)
		q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == ready })
	}
}

// drain takes all that the queue holds, once that is at least some number of messages.
func (q sharedQueue) drain(atLeast int) (taken []amqp.Delivery) {
	q.t.Helper()
	ready := q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages >= atLeast }).Messages
	deliveries := shelltest.OrFatal(q.ch.Consume(q.name, "owner", true, false, false, false, nil))(q.t)
	for range ready {
		taken = append(taken, <-deliveries)
	}
	shelltest.OrFatal(0, q.ch.Cancel("owner", false))(q.t)
	return taken
}

// holds empties the queue, and fails unless it held just these bodies, in this order.
func (q sharedQueue) holds(want ...string) []amqp.Delivery {
	q.t.Helper()
	taken := q.drain(len(want))
	var got []string
	for _, d := range taken {
		got = append(got, string(d.Body))
	}
	if !slices.Equal(got, want) {
		q.t.Fatalf("the queue holds %d messages, want %d:\ngot  %.300s\nwant %.300s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
	return taken
}

var shownBody = regexp.MustCompile(`  (m\d+)\b`)

func shownIn(output string) (bodies []string) {
	for _, match := range shownBody.FindAllStringSubmatch(output, -1) {
		bodies = append(bodies, match[1])
	}
	return bodies
}

// fullDisk fails every write.
type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func (r route) runOntoFullDisk(args ...string) shelltest.Result {
	var remarks bytes.Buffer
	status := shell.Main(slices.Concat(r.on, args), shell.Process{Stdin: strings.NewReader(""), Stdout: fullDisk{}, Stderr: &remarks})
	return shelltest.Result{Status: status, Text: remarks.String()}
}

// spareFiles returns the files in which messages of a queue have been left.
func (q sharedQueue) spareFiles(config string) []string {
	return shelltest.OrFatal(filepath.Glob(filepath.Join(config, "stompsh", "last-deliveries", q.name+"*")))(q.t)
}

// acknowledgingCases hold on every route. Each gets the config folder.
var acknowledgingCases = map[string]func(t *testing.T, r route, config string){
	"a test takes only what it expects": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 1500, nil)
		r.test(t, fmt.Sprintf("subscribe %s\nsend %[1]s probe\nexpect message --body m1 --any-order\nexpect message --body probe --skip", q.destination)).Want(t, 0)
		q.holds(slices.Concat(numbered(0, 1), numbered(2, 1500))...)
	},
	"a test that fails, unsubscribes or expects none takes nothing": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 30, nil)
		for steps, status := range map[string]int{
			"expect message --body other": 1, "expect none": 1, "expect none --body other": 0,
			"sleep 50ms\nunsubscribe sub-1": 0, "sleep 50ms\ndisconnect": 0, "sleep 50ms\ncrash": 0, "exit": 0,
		} {
			r.test(t, "subscribe "+q.destination+"\n"+steps).Want(t, status)
			q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == 30 })
		}
		q.holds(numbered(0, 30)...)
	},
	"a header does not make a shared queue the test's own": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 5, nil)
		r.test(t, "send /queue/"+q.name+" m5\nsubscribe /queue/"+q.name+" -H exclusive:true\nexpect message").Want(t, 0)
		q.holds(numbered(1, 6)...)
	},
	"one subscription's window does not limit the next": func(t *testing.T, r route, _ string) {
		idle, q := r.queue(t, 0, quorumQueue), r.queue(t, 150, nil)
		r.run("subscribe "+idle.destination+"\nsubscribe "+q.destination+" --ack client\nexpect message --count 150").Want(t, 0)
	},
	"a test's own messages need no expectation": func(t *testing.T, r route, _ string) {
		if !r.hasAPI() {
			t.Skip("only the API counts unacked messages")
		}
		r.test(t, "subscribe /queue/own${run}\nsend own${run} x --count 5\nexpect queue own${run} ready=0 unacked=0 --within 20s").Want(t, 0)
	},
	"a test takes what it records": func(t *testing.T, r route, _ string) {
		q, file := r.queue(t, 30, nil), filepath.Join(t.TempDir(), "r.jsonl")
		r.test(t, fmt.Sprintf("subscribe %s --record %s\nexpect message --body m29 --skip", q.destination, file)).Want(t, 0)
		if recorded := len(shelltest.BodiesIn(t, file)); recorded != 30 {
			t.Fatalf("%d messages were recorded", recorded)
		}
		q.holds()
	},
	"a test takes the answer to its request": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 3, nil)
		r.test(t, fmt.Sprintf("subscribe %s\nreply /topic/%s\nrequest /topic/%[2]s ping -H reply-to:%[1]s", q.destination, q.name)).Want(t, 0)
		q.holds(numbered(0, 3)...)
	},
	"reply takes only what it answers": func(t *testing.T, r route, _ string) {
		q, answers := r.queue(t, 20, nil), r.queue(t, 0, nil)
		q.put(amqp.Publishing{ReplyTo: answers.name}, "ping")
		q.put(amqp.Publishing{}, numbered(20, 25)...)
		r.run("", "reply", q.destination, "pong", "--count", "23").Want(t, 0, "no reply-to")
		answers.holds("pong")
		q.holds(numbered(0, 25)...)
	},
	"subscribe takes what it prints": func(t *testing.T, r route, _ string) {
		for _, kind := range []amqp.Table{nil, quorumQueue} {
			q := r.queue(t, 3000, kind)
			var shown []string
			for _, count := range []string{"1", "2", "1234"} {
				shown = append(shown, shownIn(r.run("", "subscribe", q.destination, "--count", count).Want(t, 0).Text)...)
				q.await(func(s amqp.Queue) bool { return s.Consumers == 0 })
			}
			shown = append(shown, shownIn(r.run("subscribe "+q.destination+"\nexpect message --count 3").Want(t, 0).Text)...)
			if !slices.Equal(shown, numbered(0, len(shown))) || len(shown) < 1240 {
				t.Fatalf("it showed %v", shown)
			}
			q.holds(numbered(len(shown), 3000)...)
		}
	},
	"output that fails takes nothing": func(t *testing.T, r route, _ string) {
		for _, kind := range []amqp.Table{nil, quorumQueue} {
			q := r.queue(t, 300, kind)
			r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "no space left")
			q.holds(numbered(0, 300)...)
		}
	},
	"the prompt holds a flood back": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 0, nil)
		v := shelltest.OpenTerminal(t, 200, 50, r.on...).Types("subscribe " + q.destination + "\r")
		if !r.hasAPI() && !r.overAMQP() {
			v.Shows("Drain it?").Types("y\r")
		}
		v.Shows("subscribed sub-1")
		q.put(amqp.Publishing{}, numbered(0, 5000)...)
		v.Until("the note, which may have scrolled away", func(string) bool { return strings.Contains(v.Output(), "is slowed to") })
		v.Types("unsubscribe sub-1\r").Shows("unsubscribed sub-1").Types("exit\r").Exits(0)
		shown := shownIn(v.Output())
		if !slices.Equal(shown, numbered(0, len(shown))) || len(shown) < 100 {
			t.Fatalf("it showed %v", shown)
		}
		q.holds(numbered(len(shown), 5000)...)
	},
	"looking at a quorum queue needs consent, and keeps its order": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 25, quorumQueue)
		look := []string{"subscribe", q.destination, "--ack", "client", "--count", "25"}
		r.run("", look...).Want(t, 3, "spend a delivery", "--allow-redelivery")
		if r.overAMQP() { // Otherwise the backlog shows only once the API has counted it.
			r.test(t, "subscribe "+q.destination).Want(t, 3, "--allow-redelivery")
			r.run("", "reply", q.destination, "--count", "1").Want(t, 3, "--allow-redelivery")
		}
		for range 3 {
			r.run("", append(look, "--allow-redelivery")...).Want(t, 0, "m24")
			q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == 25 })
		}
		q.holds(numbered(0, 25)...)
	},
	"holding messages needs consent where many could come with no delivery to spare": func(t *testing.T, r route, _ string) {
		shared := r.queue(t, 0, quorumQueue)
		shelltest.OrFatal(shelltest.OutsideClient(t, r.owner).Consume(shared.name, "", false, false, false, false, nil))(t)
		queues := []sharedQueue{r.queue(t, 0, shelltest.QuorumWithLimit(0))}
		if r.overAMQP() { // Otherwise a consumer shows only once the API has counted it.
			queues = append(queues, shared)
		}
		quiet := r.queue(t, 0, quorumQueue)
		r.test(t, "subscribe "+quiet.destination).Want(t, 3, "--allow-redelivery")
		r.run("reply "+quiet.destination).Want(t, 3, "--allow-redelivery")
		r.run("subscribe "+quiet.destination+" --ack client").Want(t, 0)
		for _, q := range queues {
			r.run("subscribe "+q.destination+" --ack client").Want(t, 3, "--allow-redelivery")
			r.run("subscribe "+q.destination).Want(t, 0)
		}
	},
	"a last delivery survives every way of going back": func(t *testing.T, r route, config string) {
		const byHand = " --ack client\nexpect message --count 10\n"
		for _, goBack := range []func(subscribe string){
			func(s string) { r.run(s+byHand).Want(t, 0, "10 messages had no delivery left") },
			func(s string) { r.run(s+byHand+"unsubscribe sub-1").Want(t, 0, "no delivery left") },
			func(s string) { r.run(s+byHand+"unsubscribe sub-1 -H durable:true").Want(t, 0, "no delivery left") },
			func(s string) { r.run(s+byHand+"crash").Want(t, 0) },
			func(s string) { r.run(s+byHand+"nack").Want(t, 3, "at its delivery limit", "--allow-drops") },
			func(s string) { r.test(t, s+"\nexpect none --body other --for 1s").Want(t, 0, "no delivery left") },
		} {
			q := r.queue(t, 0, quorumQueue)
			q.put(amqp.Publishing{CorrelationId: "c", ReplyTo: "back", Headers: amqp.Table{"kind": "k"}}, numbered(0, 10)...)
			r.wear(q, 10, 20)
			goBack("subscribe " + q.destination + " --allow-redelivery")
			for _, d := range q.holds(numbered(0, 10)...) {
				if d.CorrelationId != "c" || d.ReplyTo != "back" || d.Headers["kind"] != "k" || d.Headers["content-length"] != nil {
					t.Fatalf("a copy differs: %+v", d)
				}
			}
			if files := q.spareFiles(config); files != nil {
				t.Fatalf("%v is left", files)
			}
		}
	},
	"the copy of a last delivery keeps a binary body, and tells what has changed": func(t *testing.T, r route, _ string) {
		bodies := []string{"a\x00b", "\xff\xfe", ""}
		q := r.queue(t, 0, quorumQueue)
		q.put(amqp.Publishing{}, bodies...)
		r.wear(q, len(bodies), 20)
		got := r.run("subscribe "+q.destination+" --ack client --allow-redelivery\nexpect message --count 3").Want(t, 0, "no delivery left")
		if warned := strings.Contains(got.Text, "headers are now text, and include a receipt"); warned == r.overAMQP() {
			t.Fatal(got.Text)
		}
		q.holds(bodies...)
	},
	"a subscription that ends at once loses no last delivery": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 10, quorumQueue)
		r.wear(q, 10, 20)
		r.run("subscribe "+q.destination+" --ack client --allow-redelivery").Want(t, 0, "no delivery left")
		if left := q.drain(10); len(left) != 10 {
			t.Fatalf("%d messages are left", len(left))
		}
	},
	"last deliveries that come at once are on disk though the output is stuck": checkKillOnHeldLastDeliveries,
	"a backlog that has come back is taken whole, within the prefetch": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 30, quorumQueue)
		r.wear(q, 12, 1)
		subscribe := "subscribe " + q.destination + " --allow-redelivery"
		r.test(t, subscribe+"\nexpect message --body m29 --skip").Want(t, 0)
		q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == 29 })
		r.run(subscribe+" --ack client --prefetch 5\nexpect message --count 5\nexpect none --for 200ms\nack 5\nexpect message --count 5\nack 10").Want(t, 0)
		q.drain(19)
	},
	"a last delivery survives output that fails": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 60, quorumQueue)
		r.wear(q, 60, 20)
		r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "no delivery left")
		if left := q.drain(60); len(left) != 60 {
			t.Fatalf("%d messages are left", len(left))
		}
	},
	"a queue's own delivery limit is found, or a file is left to replay": func(t *testing.T, r route, config string) {
		q := r.queue(t, 5, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1, "x-message-ttl": 600_000, "x-dead-letter-exchange": "none"})
		r.wear(q, 5, 1)
		r.run("", "subscribe", q.destination, "--ack", "client", "--count", "5", "--allow-redelivery").Want(t, 0)
		if files := q.spareFiles(config); files != nil && (r.overAMQP() || r.hasAPI()) {
			t.Fatalf("%v is left", files)
		}
		for _, file := range q.spareFiles(config) {
			q.holds()
			shelltest.Run("", "-b", r.owner, "replay", file, q.name, "--allow-drops").Want(t, 0)
		}
		q.holds(numbered(0, 5)...)
	},
	"a first delivery may be the last": func(t *testing.T, r route, config string) {
		for _, goBack := range []func(q sharedQueue){
			func(q sharedQueue) {
				r.test(t, fmt.Sprintf("subscribe %s --allow-redelivery\nsend %[1]s m0\nexpect none --body other --for 300ms", q.destination)).Want(t, 0)
			},
			func(q sharedQueue) {
				q.put(amqp.Publishing{}, "m0")
				r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "no space left")
			},
		} {
			q := r.queue(t, 0, shelltest.QuorumWithLimit(0))
			goBack(q)
			if files := q.spareFiles(config); files == nil || r.overAMQP() || r.hasAPI() {
				q.holds("m0")
			} else if saved := shelltest.BodiesIn(t, files[0]); saved["m0"] != 1 {
				t.Fatalf("the file holds %v", saved)
			}
		}
	},
	"a copy pushes no other message out of a full queue": func(t *testing.T, r route, config string) {
		if !r.hasAPI() {
			t.Skip("only the API shows a queue's length limit")
		}
		q := r.queue(t, 1, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 0, "x-max-length": 2})
		send := "send " + q.destination
		r.run("subscribe "+q.destination+" --ack client --prefetch 1 --allow-redelivery\nexpect message\n"+send+" m1\n"+send+" m2").
			Want(t, 0, "could push others out", "replay")
		q.holds("m1", "m2")
		if saved := shelltest.BodiesIn(t, q.spareFiles(config)[0]); len(saved) != 1 || saved["m0"] != 1 {
			t.Fatalf("the file holds %v", saved)
		}
	},
	"one command declares no queue by a bare name": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 1, quorumQueue)
		slip := q.name + "x"
		r.run("", "subscribe", slip, "--timeout", "1ms").Want(t, 3, "no queue", "write /queue/"+slip)
		r.run("", "reply", slip, "pong", "--timeout", "1ms").Want(t, 3, "no queue")
		if _, err := shelltest.OutsideClient(t, r.owner).QueueDeclarePassive(slip, true, false, false, false, nil); err == nil {
			t.Fatal("the queue has been declared")
		}
		r.run("", "subscribe", q.name, "--count", "1").Want(t, 0, "m0")
	},
	"a count also limits what is acknowledged by hand": func(t *testing.T, r route, _ string) {
		q := sharedQueue{t: t, ch: shelltest.OutsideClient(t, r.owner), name: "counted-" + rand.Text()}
		shelltest.OrFatal(q.ch.QueueDeclare(q.name, true, false, false, false, amqp.Table{"x-expires": 60_000}))(t)
		q.put(amqp.Publishing{}, numbered(0, 9)...)
		r.run("", "subscribe", "/amq/queue/"+q.name, "--ack", "client", "--count", "2").Want(t, 0, "#2 ").Lacks(t, "#3 ")
		q.holds(numbered(0, 9)...)
	},
	"another client's auto-delete queue is left alone": func(t *testing.T, r route, _ string) {
		for _, durable := range []bool{true, false} {
			q := sharedQueue{t: t, ch: shelltest.OutsideClient(t, r.owner), name: "others-" + rand.Text()}
			shelltest.OrFatal(q.ch.QueueDeclare(q.name, durable, true, false, false, amqp.Table{"x-expires": 60_000}))(t)
			q.put(amqp.Publishing{}, numbered(0, 3)...)
			r.run("", "subscribe", q.name, "--count", "1").Want(t, 3)
			r.run("", "subscribe", "/amq/queue/"+q.name, "--count", "1").Want(t, 3, "auto-delete", "--allow-deletion")
			q.holds(numbered(0, 3)...)
		}
	},
}

// padding makes a few messages fill a pipe.
var padding = strings.Repeat(" ", 20<<10)

// paddedSpares counts the whole, padded messages in a queue's spare files.
func (q sharedQueue) paddedSpares(config string) (count int) {
	for _, file := range q.spareFiles(config) {
		for line := range strings.Lines(string(shelltest.OrFatal(os.ReadFile(file))(q.t))) {
			if strings.Contains(line, padding) && strings.HasSuffix(line, "\n") {
				count++
			}
		}
	}
	return count
}

// checkKillOnHeldLastDeliveries has another client give many messages back at once, to a subscriber that acknowledges nothing.
func checkKillOnHeldLastDeliveries(t *testing.T, r route, config string) {
	const count = 40
	q := r.queue(t, 0, quorumQueue)
	for _, body := range numbered(0, count) {
		q.put(amqp.Publishing{}, body+padding)
	}
	r.wear(q, count, 19)
	rival := shelltest.OutsideClient(t, r.owner)
	shelltest.OrFatal(0, rival.Qos(count, 0, false))(t)
	shelltest.OrFatal(rival.Consume(q.name, "", false, false, false, false, nil))(t)
	q.await(func(s amqp.Queue) bool { return s.Messages == 0 })
	cmd := exec.Command("stompsh", slices.Concat(r.on, []string{"subscribe", q.destination, "--ack", "client", "--allow-redelivery", "-o", "raw"})...)
	out := shelltest.Start(t, cmd)
	q.put(amqp.Publishing{}, "first", "second") // Once the second has come, the window is wide.
	shelltest.OrFatal(out.ReadString('d'))(t)
	shelltest.OrFatal(0, rival.Close())(t)
	q.await(func(s amqp.Queue) bool { return s.Messages == 0 && q.paddedSpares(config) >= count })
	shelltest.KillAndWait(cmd)
	if saved := q.paddedSpares(config); saved != count {
		t.Fatalf("of %d messages, %d are in the file", count, saved)
	}
}

func checkAcknowledging(t *testing.T, routes map[string]route, cases map[string]func(*testing.T, route, string)) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	for way, r := range routes {
		t.Run(way, func(t *testing.T) {
			for name, check := range cases {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					check(t, r, config)
				})
			}
		})
	}
}

func engineRoutes(t *testing.T) map[string]route {
	engine := shelltest.OrFatal(gateway.NewEngine(gateway.EngineOptions{}))(t)
	server := shelltest.OrFatal(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0", STOMP: "127.0.0.1:0"}))(t)
	t.Cleanup(func() {
		_ = server.Close()
		_ = engine.Close()
	})
	owner := server.AMQPURL()
	return map[string]route{"amqp": {owner, []string{"-b", owner}}, "stomp": {owner, []string{"-b", server.STOMPURL()}}}
}

func TestAMessageLeavesItsQueueOnlyOnceItIsDealtWith(t *testing.T) {
	checkAcknowledging(t, engineRoutes(t), acknowledgingCases)
}
