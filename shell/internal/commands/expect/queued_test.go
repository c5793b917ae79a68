package expect_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAQueueHoldsAMessage(t *testing.T) { checkQueuedMessages(t) }

// checkQueuedMessages is run on the engine, and on RabbitMQ.
func checkQueuedMessages(t *testing.T, broker ...string) {
	run := func(steps string) shelltest.Result { return shelltest.Run(steps, broker...) }
	const inOrder = "subscribe q --ack client --prefetch 9 --allow-redelivery\nexpect message --json n=1\nexpect message --json n=2\nexpect message --json n=3\n"
	filled := func(arguments string) string {
		return "queue declare q " + arguments + "\ndefer queue delete q\n" + `send q {"n": ${counter}, "id": "${uuid}"} --count 3 -H kind:job` + "\n"
	}
	run(filled("")+`expect queue q ready=3 --like {"n": 2, "id": "<id>"} -H kind:job`+"\n"+inOrder).Want(t, 0, "and holds a message")
	run(filled("")+`expect queue q --like {"n": 4} --within 100ms`).Want(t, 1, "none among 3 ready messages", "✗ .json.n is 3, not 4")
	run(filled("")+"expect queue q ready=2 --json n=1 --within 100ms").Want(t, 1, "ready=3")
	run("expect queue none --body x --within 100ms").Want(t, 1, "there is no such queue")
	run("expect queue q --where '.json.n == 1'").Want(t, 2, "use --like")
	run("expect queue q --absent --body x").Want(t, 2, "cannot go with")

	// Another run has filled this queue, so looking needs consent.
	run("queue declare q x-queue-type=quorum\n"+`send q {"n": ${counter}} --count 3`).Want(t, 0)
	if broker != nil {
		run("expect queue q --json n=2").Want(t, 3, "--allow-redelivery")
		shelltest.Run("expect queue q --json n=2 --force", append([]string{"--read-only"}, broker...)...).Want(t, 3, "read-only")
		run("expect queue q --json n=2 --allow-redelivery\n"+inOrder+"ack all\nqueue delete q").Want(t, 0)
	}

	// Eight messages come one by one, as each expires in another queue.
	trickle := "queue declare q x-queue-type=quorum\ndefer queue delete q\n" +
		"queue declare slow x-dead-letter-exchange='' x-dead-letter-routing-key=q\ndefer queue delete slow\n"
	for n := 1; n <= 8; n++ {
		trickle += fmt.Sprintf("send slow {\"n\": %d} -H expiration:%d\n", n, 100*n)
	}
	perLook := 1
	if broker != nil {
		perLook = 2 // It reads over both versions of AMQP.
	}
	spentFew := fmt.Sprintf(`expect message --json n=1 --where '(.headers["x-delivery-count"] // 0 | tonumber) <= %d'`, 3*perLook)
	r := run(trickle+"expect queue q --json n=8 --within 3s --allow-redelivery\n"+strings.Replace(inOrder, "expect message --json n=1", spentFew, 1)).Want(t, 0)
	if looks := strings.Count(r.Text, "has spent"); looks > 3 {
		t.Errorf("%d looks have spent deliveries", looks)
	}
	r = run(filled("x-queue-type=quorum")+"expect queue q --json n=4 --within 1500ms --allow-redelivery").Want(t, 1)
	if looks := strings.Count(r.Text, "has spent"); looks > 1 {
		t.Errorf("%d looks at a queue that did not change", looks)
	}
}

func TestAQueueIsSearchedAgainWhenItsCountStaysTheSame(t *testing.T) {
	shelltest.Run("queue declare q x-max-length=1\nqueue declare slow x-dead-letter-exchange='' x-dead-letter-routing-key=q\n"+
		"send q old\nsend slow new -H expiration:1000\nexpect queue q --body new").Want(t, 0)
}
