//go:build live

package look_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/shell/internal/shelltest"
)

func TestLiveListingsPage(t *testing.T) {
	var script strings.Builder
	for i := range 520 {
		fmt.Fprintf(&script, "queue declare page-%d --exclusive\n", i)
	}
	if r := shelltest.Run(script.String()+"queues page-*", append(shelltest.WithAPI(t, "AMQP"), "-o", "json")...).Want(t, 0); strings.Count(r.Text, `"type":"queue"`) != 520 {
		t.Fatal("the listing is not whole")
	}
}

func TestLiveCountsPassNothingFalsely(t *testing.T) {
	t.Parallel()
	args, _ := shelltest.InOwnVhost(t)
	const stale = "queue declare q${run} x-queue-type=quorum x-expires=60000\nsend q${run} x\nsubscribe q${run} --ack client\nexpect message\nexpect queue q${run} unacked=0 --within 0s"
	shelltest.Run(stale, args...).Want(t, 1, "unacked=1")
	shelltest.Run("queue declare q${run} x-expires=500\nexpect queue q${run} ready=1 --within 3s", "-b", shelltest.Live(t, "AMQP")).Want(t, 1, "no such queue")
}

// checkSight runs the commands that only look, beside another user's consumer.
func checkSight(t *testing.T, url, api, note string) {
	other, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	shelltest.Run("queue declare seen\nbind amq.topic seen k --allow-diversion\nqueue declare held\nsend held x", "-b", url).Want(t, 0)
	defer shelltest.Run("queue delete seen\nqueue delete held", "-b", url)
	channel, _ := other.Channel()
	if _, err := channel.Consume("seen", "", true, false, false, false, nil); err != nil {
		t.Fatal(err)
	}
	args := []string{"-b", url, "--api", api}
	shelltest.Run("queues\nexchanges\nbindings\npolicies\nexplain /topic/k\nexpect queue seen consumers=1\nexpect queue held ready=1 unacked=0 consumers=0", args...).
		Want(t, 0, "amq.topic  k").Lacks(t, "no consumer:")
	for _, step := range []string{"consumers", "connections", "graph", "queue show seen"} {
		shelltest.Run(step, args...).Want(t, 0, note).Lacks(t, "\nno consumers")
	}
}

func TestLiveWithoutMetrics(t *testing.T) {
	checkSight(t, shelltest.Live(t, "BARE_AMQP"), shelltest.Live(t, "BARE_API"), "metrics collector is off")
}

func TestLiveAsAManagementUser(t *testing.T) {
	shelltest.Rabbitmqctl(t, "add_user", "viewer", "viewer")
	defer shelltest.Rabbitmqctl(t, "delete_user", "viewer")
	shelltest.Rabbitmqctl(t, "set_user_tags", "viewer", "management")
	shelltest.Rabbitmqctl(t, "set_permissions", "viewer", ".*", ".*", ".*")
	api := strings.Replace(shelltest.Live(t, "API"), "://", "://viewer:viewer@", 1)
	checkSight(t, shelltest.Live(t, "AMQP"), api, "user viewer cannot see other users'")

	shelltest.Run("queue declare exported x-max-length=3\nbind amq.topic exported k\npolicy set exported ^exported max-length=2", shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	defer shelltest.Run("queue delete exported\npolicy delete exported", shelltest.WithAPI(t, "AMQP")...)
	own := shelltest.Run("export - --this-vhost", "-b", shelltest.Live(t, "AMQP"), "--api", api, "-o", "raw").Want(t, 0, "not an administrator", `"max-length": 2`).Text
	if whole := shelltest.Run("export - --this-vhost", append(shelltest.WithAPI(t, "AMQP"), "-o", "raw")...).Text; !strings.HasSuffix(own, whole) {
		t.Fatalf("from the listings:\n%s\nfrom the definitions:\n%s", own, whole)
	}
}

func TestLiveBlockedConnectionsAreListedSo(t *testing.T) {
	other, err := amqp.Dial(shelltest.Live(t, "AMQP"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	for deadline := time.Now().Add(shelltest.Patience); !strings.Contains(shelltest.Run("connections", shelltest.WithAPI(t, "AMQP")...).Text, "blocking"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no connection is listed as blocking")
		}
	}
}
