//go:build live && !windows

package session_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

func liveRoutes(t *testing.T) map[string]route {
	owner := shelltest.Live(t, "AMQP")
	return map[string]route{
		"amqp": {owner, []string{"-b", owner}}, "amqp+api": {owner, shelltest.WithAPI(t, "AMQP")},
		"stomp": {owner, []string{"-b", shelltest.Live(t, "STOMP")}}, "stomp+api": {owner, shelltest.WithAPI(t, "STOMP")},
		"ws": {owner, []string{"-b", shelltest.Live(t, "WS")}}, "ws+api": {owner, shelltest.WithAPI(t, "WS")},
		"amqp10+api": {owner, append(shelltest.WithAPI(t, "AMQP"), "--protocol", "amqp10")},
	}
}

func TestLiveAMessageLeavesItsQueueOnlyOnceItIsDealtWith(t *testing.T) {
	cases := maps.Clone(acknowledgingCases)
	cases["a kill loses at most one last delivery"] = checkKillOnLastDeliveries
	cases["a kill loses at most one last delivery of a holder's"] = checkKillAmidLastDeliveries
	cases["a kill loses at most one of those that another consumer gives back"] = checkKillAfterAnotherGivesBack
	cases["what has come back before keeps its order"] = func(t *testing.T, r route, _ string) {
		q := r.queue(t, 120, quorumQueue)
		r.wear(q, 110, 1)
		r.run("", "subscribe", q.destination, "--ack", "client", "--count", "3", "--allow-redelivery").Want(t, 0, "one at a time")
		q.await(func(s amqp.Queue) bool { return s.Consumers == 0 && s.Messages == 120 })
		r.runOntoFullDisk("subscribe", q.destination, "-o", "raw").Want(t, 3, "no space left")
		q.holds(numbered(0, 120)...)
	}
	cases["first deliveries that are taken singly do not hold up a script"] = func(t *testing.T, r route, _ string) {
		q := r.queue(t, 1500, shelltest.QuorumWithLimit(0))
		r.run("subscribe "+q.destination+" --ack client --allow-redelivery\nexpect message --count 3").Want(t, 0).Lacks(t, "m1499")
		if left := q.drain(1500); len(left) != 1500 {
			t.Fatalf("%d messages are left", len(left))
		}
	}
	cases["a first delivery that no file can hold is published again"] = checkNoRoomForSpares
	cases["count spends no delivery of the messages behind"] = func(t *testing.T, r route, _ string) {
		q := r.queue(t, 300, quorumQueue)
		for _, count := range []string{"1", "5", "150"} {
			r.run("", "subscribe", q.destination, "--count", count).Want(t, 0)
		}
		for _, d := range q.holds(numbered(156, 300)...) {
			if d.Redelivered {
				t.Fatalf("%s has spent a delivery", d.Body)
			}
		}
	}
	cases["an end amid deliveries keeps a quorum queue's order"] = func(t *testing.T, r route, _ string) {
		q := r.queue(t, 2000, quorumQueue)
		subscribe := "subscribe " + q.destination + " --allow-redelivery"
		r.test(t, subscribe).Want(t, 0)
		q.await(func(s amqp.Queue) bool { return s.Messages == 2000 })
		r.run(subscribe+" --ack client\nexpect message\nunsubscribe sub-1").Want(t, 0)
		q.holds(numbered(0, 2000)...)
	}
	cases["a quorum queue without a limit keeps its order"] = func(t *testing.T, r route, _ string) {
		q := r.queue(t, 25, shelltest.QuorumWithLimit(-1))
		r.run("", "subscribe", q.destination, "--ack", "client", "--count", "12", "--prefetch", "12", "--allow-redelivery").Want(t, 0)
		q.holds(numbered(0, 25)...)
	}
	cases["a single active consumer keeps its turn"] = func(t *testing.T, r route, _ string) {
		for _, ack := range []string{"auto", "client"} {
			q := r.queue(t, 0, amqp.Table{
				"x-queue-type": "quorum", "x-single-active-consumer": true, "x-dead-letter-exchange": "none", "x-message-ttl": 600_000,
			})
			done := make(chan shelltest.Result, 1)
			go func() {
				done <- r.run("subscribe " + q.destination + " --ack " + ack + "\nexpect message --count 10 --within 20s")
			}()
			q.await(func(s amqp.Queue) bool { return s.Consumers == 1 })
			standby := shelltest.OrFatal(shelltest.OutsideClient(t, r.owner).Consume(q.name, "", true, false, false, false, nil))(t)
			q.put(amqp.Publishing{}, numbered(0, 10)...)
			(<-done).Want(t, 0, "m9")
			want := []string{"end"}
			if ack == "client" {
				want = append(numbered(0, 10), "end")
			}
			q.await(func(s amqp.Queue) bool { return s.Consumers == 1 })
			q.put(amqp.Publishing{}, "end")
			for _, body := range want {
				if got := string((<-standby).Body); got != body {
					t.Fatalf("under ack:%s the next consumer got %s, want %s", ack, got, body)
				}
			}
		}
	}
	cases["reply acknowledges returned requests as it answers them"] = func(t *testing.T, r route, _ string) {
		const count = 300
		q, answers := r.queue(t, 0, quorumQueue), r.queue(t, 0, nil)
		q.put(amqp.Publishing{ReplyTo: answers.name}, numbered(0, count)...)
		r.wear(q, count, 1)
		cmd := exec.Command("stompsh", slices.Concat(r.on, []string{"reply", q.destination, "pong", "--allow-redelivery"})...)
		shelltest.OrFatal(0, cmd.Start())(t)
		t.Cleanup(func() { shelltest.KillAndWait(cmd) })
		answers.await(func(s amqp.Queue) bool { return s.Messages >= 50 })
		shelltest.KillAndWait(cmd)
		if left := q.await(func(s amqp.Queue) bool { return s.Consumers == 0 }).Messages; left > count-40 {
			t.Fatalf("%d of %d requests are left, though 50 were answered", left, count)
		}
	}
	cases["a dead letter's old count means nothing in a classic queue"] = func(t *testing.T, r route, config string) {
		q := r.queue(t, 0, nil)
		q.put(amqp.Publishing{Headers: amqp.Table{"x-delivery-count": 21}}, "dead")
		q.put(amqp.Publishing{}, "m0")
		r.wear(q, 1, 1)
		r.run("subscribe /queue/"+q.name+" --ack client --prefetch 1\nexpect message\nnack\nexpect message").Want(t, 0)
		q.holds("dead", "m0")
		if files := q.spareFiles(config); files != nil {
			t.Fatalf("%v is left", files)
		}
	}
	checkAcknowledging(t, liveRoutes(t), cases)
}

// RabbitMQ's plugin settles all that came earlier on the connection with an ACK under ack:client.
func TestLiveAnAckCoversNoOtherSubscription(t *testing.T) {
	r := liveRoutes(t)["stomp"]
	held, taken := r.queue(t, 3, nil), r.queue(t, 2, nil)
	hold := fmt.Sprintf("subscribe %s --ack client-individual\nexpect message --count 3\nsubscribe %s", held.destination, taken.destination)
	r.run(hold+" --ack client\nexpect message\nack").Want(t, 3, "3 messages of other subscriptions")
	r.run(hold+"\nexpect message --count 2").Want(t, 0)
	held.holds(numbered(0, 3)...)
	taken.holds()
}

// RabbitMQ nacks a message that is on its way to a queue while that is deleted.
func TestLiveTheEndOfATapNacksNoPublish(t *testing.T) {
	for _, name := range []string{"amqp+api", "stomp+api"} {
		t.Run(name, func(t *testing.T) { checkEndOfTap(t, liveRoutes(t)[name]) })
	}
}

func checkEndOfTap(t *testing.T, r route) {
	q := r.queue(t, 0, amqp.Table{"x-max-length": 1})
	shelltest.OrFatal(0, q.ch.QueueBind(q.name, q.name, "amq.topic", false, nil))(t)
	publisher := shelltest.OutsideClient(t, r.owner)
	confirms := publisher.NotifyPublish(make(chan amqp.Confirmation, 100))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	nacks := make(chan int, 1)
	go func() {
		count := 0
		for range cap(confirms) {
			_ = publisher.Publish("amq.topic", q.name, false, false, amqp.Publishing{})
		}
		for c := range confirms {
			if !c.Ack {
				count++
			}
			if ctx.Err() != nil || publisher.Publish("amq.topic", q.name, false, false, amqp.Publishing{}) != nil {
				break
			}
		}
		nacks <- count
	}()
	for _, end := range []string{"unsubscribe s", "disconnect", "exit"} {
		for range 6 {
			r.run("tap amq.topic "+q.name+" --id s\nexpect message\n"+end).Want(t, 0)
			r.run("subscribe /topic/"+q.name+" --id s\nexpect message\n"+end).Want(t, 0)
		}
	}
	stop()
	if count := <-nacks; count > 0 {
		t.Fatalf("%d publishes were nacked", count)
	}
}

func TestLiveAUserWhoMayOnlyReadOneQueueSpendsNoDelivery(t *testing.T) {
	r := liveRoutes(t)["stomp"]
	q := r.queue(t, 9, quorumQueue)
	shelltest.AddUser(t, q.name, "^$", "^$", "^"+q.name+"$")
	shelltest.Run("", "-b", "stomp://"+q.name+":"+q.name+"@"+shelltest.HostOf(shelltest.Live(t, "STOMP")), "subscribe", q.name, "--count", "4").Want(t, 0, "m3").Lacks(t, "note:")
	if q.holds(numbered(4, 9)...)[0].Redelivered {
		t.Fatal("m4 has spent a delivery")
	}
}

func TestLiveActiveMQLosesNothingThatIsGivenBack(t *testing.T) {
	r := route{on: []string{"-b", shelltest.Live(t, "ACTIVEMQ")}}
	queue := "/queue/kept" + rand.Text()
	r.run(fmt.Sprintf("send %s m0\nsend %[1]s m1\nsend %[1]s m2", queue)).Want(t, 0)
	r.run("subscribe "+queue+" --ack client-individual\nexpect message\nnack").Want(t, 3, "gives nothing back on NACK", "--allow-drops")
	r.test(t, "subscribe "+queue+"\nexpect message --body m1 --skip").Want(t, 0)
	r.run("subscribe "+queue+"\nexpect message --body m0\nexpect message --body m2\nexpect none").Want(t, 0)
	r.run("subscribe "+queue+"\nexpect none").Want(t, 0)
}

func TestLiveNothingUnwrittenIsAcknowledged(t *testing.T) {
	shelltest.Run("send unwritten x --count 300", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	for _, transport := range []string{"AMQP", "STOMP", "WS"} {
		for _, line := range []string{
			`stompsh -b "$0" subscribe unwritten --timeout 1s >&-`,
			`stompsh -b "$0" subscribe unwritten --timeout 1s >/dev/full`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" >&-`,
			`printf 'subscribe unwritten\nsleep 1s\n' | stompsh -b "$0" -o raw >/dev/full`,
		} {
			if err := exec.Command("sh", "-c", line, shelltest.Live(t, transport)).Run(); err == nil {
				t.Errorf("%s: %s succeeded", transport, line)
			}
			shelltest.Run("expect queue unwritten ready=300", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
		}
	}
	shelltest.Run("subscribe unwritten\nexpect message --count 300", "-b", shelltest.Live(t, "STOMP")).Want(t, 0)
	shelltest.Run("expect queue unwritten consumers=0 ready=0\nqueue delete unwritten", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}

// RabbitMQ's plugin declares a subscription's queue before it finds that the id is in use.
func TestLiveARefusedIDLeavesNoQueue(t *testing.T) {
	shelltest.LeavesNoTrace(t, func() {
		for _, again := range []string{"subscribe /topic/b --id s", "tap amq.fanout --id s"} {
			liveRoutes(t)["stomp+api"].run("subscribe /topic/a --id s\n"+again).Want(t, 3, "Duplicated")
		}
	})
}

// checkNoRoomForSpares has both the output and the spare file fail, on a queue whose limit of zero only the API shows.
func checkNoRoomForSpares(t *testing.T, r route, _ string) {
	q := r.queue(t, 0, quorumQueue)
	admin := shelltest.WithAPI(t, "AMQP")
	shelltest.Run("", append(admin, "policy", "set", q.name, "^"+q.name+"$", "delivery-limit=0")...).Want(t, 0)
	t.Cleanup(func() { shelltest.Run("", append(admin, "policy", "delete", q.name)...) })
	q.put(amqp.Publishing{}, "m0")
	cmd := exec.Command("sh", slices.Concat([]string{"-c", `exec stompsh "$@" >/dev/full`, "sh"}, r.on, []string{"subscribe", q.destination, "-o", "raw"})...)
	config := t.TempDir()
	shelltest.NoError(t, os.MkdirAll(filepath.Join(config, "stompsh"), 0o700))
	shelltest.NoError(t, os.WriteFile(filepath.Join(config, "stompsh", "last-deliveries"), nil, 0o600))
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+config)
	if said, _ := cmd.CombinedOutput(); !strings.Contains(string(said), "no delivery left") {
		t.Errorf("the shell said: %s", said)
	}
	q.holds("m0")
}
