//go:build (floods || live) && !windows

package session_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// checkKillOnLastDeliveries kills a subscriber whose output is stuck, while every message is on its last delivery.
func checkKillOnLastDeliveries(t *testing.T, r route, config string) {
	const count = 40
	q := r.queue(t, 0, quorumQueue)
	for _, body := range numbered(0, count) {
		q.put(amqp.Publishing{}, body+padding)
	}
	r.wear(q, count, 20)
	cmd := exec.Command("stompsh", slices.Concat(r.on, []string{"subscribe", q.destination, "-o", "raw"})...)
	out := shelltest.Start(t, cmd)
	q.await(func(s amqp.Queue) bool { return s.Messages <= count-3 })
	q.killAndCount(cmd, out, count, config)
}

// checkKillAfterAnotherGivesBack has a consumer join a subscriber that has taken a backlog, and give many last deliveries back at once.
func checkKillAfterAnotherGivesBack(t *testing.T, r route, config string) {
	const count, fresh = 40, 300
	q := r.queue(t, 0, shelltest.QuorumWithLimit(1))
	q.put(amqp.Publishing{}, slices.Repeat([]string{"x"}, fresh)...)
	cmd := exec.Command("stompsh", slices.Concat(r.on, []string{"subscribe", q.destination, "-o", "raw"})...)
	out := shelltest.Start(t, cmd)
	shelltest.OrFatal(out.Discard(fresh * len("x\n")))(t)
	rival := shelltest.OutsideClient(t, r.owner)
	deliveries := shelltest.OrFatal(rival.Consume(q.name, "", false, false, false, false, amqp.Table{"x-priority": 1}))(t)
	for _, body := range numbered(0, count) {
		q.put(amqp.Publishing{}, body+padding)
		<-deliveries
	}
	shelltest.OrFatal(0, rival.Close())(t)
	shelltest.OrFatal(out.Peek(1))(t)
	q.await(func(s amqp.Queue) bool { return s.Messages <= count-3 })
	q.killAndCount(cmd, out, count, config)
}

// killAndCount kills a subscriber, and fails if more than one of its queue's messages is neither shown nor left.
func (q sharedQueue) killAndCount(cmd *exec.Cmd, out io.Reader, count int, config string) {
	t := q.t
	_ = cmd.Process.Kill()
	seen := map[string]bool{}
	for _, body := range strings.Fields(string(shelltest.OrFatal(io.ReadAll(out))(t))) {
		seen[body] = true
	}
	shown := len(seen)
	left := q.drain(count - shown - 1)
	if shown+len(left) < count-1 || len(q.spareFiles(config)) > 1 {
		t.Fatalf("of %d messages, %d were shown and %d are left", count, shown, len(left))
	}
}

// checkKillAmidLastDeliveries kills each kind of subscriber that holds its messages, as soon as it has begun to take a backlog.
func checkKillAmidLastDeliveries(t *testing.T, r route, config string) {
	const count = 100
	script := filepath.Join(t.TempDir(), "t.stomp")
	for _, step := range []string{"subscribe %s --ack client", "reply %s pong", "test"} {
		q := r.queue(t, 0, shelltest.QuorumWithLimit(1))
		for _, body := range numbered(0, count) {
			q.put(amqp.Publishing{}, body+strings.Repeat(padding, 5))
		}
		r.wear(q, count, 1)
		args := []string{"test", script}
		shelltest.Write(t, script, "subscribe "+q.destination+" --allow-redelivery\nsleep 1m")
		if step != "test" {
			args = strings.Fields(fmt.Sprintf(step, q.destination) + " --allow-redelivery")
		}
		cmd := exec.Command("stompsh", slices.Concat(r.on, args)...)
		shelltest.OrFatal(0, cmd.Start())(t)
		t.Cleanup(func() { shelltest.KillAndWait(cmd) })
		q.await(func(s amqp.Queue) bool { return s.Messages < count-1 })
		shelltest.KillAndWait(cmd)
		left := q.await(func(s amqp.Queue) bool { return s.Consumers == 0 }).Messages
		if saved := q.paddedSpares(config); saved+left < count-1 {
			t.Fatalf("%s: of %d messages, %d are in the file and %d are left", args[0], count, saved, left)
		}
	}
}
