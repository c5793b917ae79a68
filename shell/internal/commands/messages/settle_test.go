package messages_test

import (
	"fmt"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// runner runs steps on one broker.
type runner func(steps string) shelltest.Result

// onEachTransport runs a check over AMQP and over STOMP, each in a vhost of its own.
func onEachTransport(t *testing.T, b shelltest.Broker, check func(*testing.T, runner)) {
	for name, url := range map[string]string{"amqp": b.AMQP, "stomp": b.STOMP} {
		t.Run(name, func(t *testing.T) {
			_, flags, _ := b.InNewVhost(t)
			check(t, func(steps string) shelltest.Result {
				return shelltest.Run(steps, append([]string{"-b", url, "--api", b.API}, flags...)...)
			})
		})
	}
}

// holding returns the steps after which a subscription holds the messages m1, m2 and so on of a new queue.
func holding(queue, arguments, mode string, count int) string {
	steps := fmt.Sprintf("queue declare %s %s\nsubscribe %[1]s --id %[1]s --ack %[3]s --prefetch 20\n", queue, arguments, mode)
	for n := 1; n <= count; n++ {
		steps += fmt.Sprintf("send %s m%d\nexpect message %[1]s --body m%[2]d\n", queue, n)
	}
	return steps
}

// expectOnly returns the steps that show a queue to hold just these bodies, in this order, once the connection has ended.
func expectOnly(queue string, bodies ...string) string {
	steps := fmt.Sprintf("DISCONNECT receipt:bye\nsend %s last\nsubscribe %[1]s --id rest\n", queue)
	for _, body := range append(bodies, "last") {
		steps += "expect message rest --body " + body + "\n"
	}
	return steps
}

func TestRanges(t *testing.T) { onEachTransport(t, shelltest.StartBroker(t), checkRanges) }

func checkRanges(t *testing.T, run runner) {
	const each, upTo = "client-individual", "client"
	run(holding("a", "", each, 9)+"ack 4\nack 3-7 9 5\n"+expectOnly("a", "m1", "m2", "m8")).
		Want(t, 0, "acknowledged #3\n", "acknowledged 3 messages, #5 to #7\n", "acknowledged #9\n")
	run(holding("b", "", upTo, 5)+"ack 1-2 3\n"+expectOnly("b", "m4", "m5")).Want(t, 0, "acknowledged 3 messages, #1 to #3")
	run(holding("c", "", upTo, 5)+"ack 3-4").Want(t, 2, "#4 also covers #1, #2").Lacks(t, "acknowledged")
	run(holding("d", "", each, 2)+"ack 1 7").Want(t, 2, "there is no message #7").Lacks(t, "acknowledged")
	run(holding("e", "", each, 3)+"nack 1-2 --no-requeue\nack all\nack all\n"+expectOnly("e")).
		Want(t, 0, "rejected 2 messages", "acknowledged #3", "no message awaits an ack")

	for _, mode := range []string{each, upTo} {
		queue := "tx-" + mode
		run(holding(queue, "", mode, 5)+`BEGIN transaction:t
ack all -H transaction:t
ABORT transaction:t
BEGIN transaction:u
ack 1-2 -H transaction:u
ack 1-4 -H transaction:u
COMMIT transaction:u
`+expectOnly(queue, "m5")).Want(t, 0)

		for _, kind := range []string{"classic", "quorum"} {
			queue := kind + "-" + mode
			steps := holding(queue, "x-queue-type="+kind, mode, 6) + "nack all\n"
			for n := 1; n <= 6; n++ {
				steps += fmt.Sprintf("expect message --body m%d -H redelivered:true\n", n)
			}
			run(steps+"expect none\nack all\n"+expectOnly(queue)).Want(t, 0, "requeued 6 messages, #1 to #6", "#7 to #12")
		}

		// On RabbitMQ's plugin, one subscription's ACK covers those of the other.
		x, y := "x-"+mode, "y-"+mode
		mixed := holding(x, "", upTo, 1) + holding(y, "", mode, 2) + "send " + x + " m2\nexpect message\nsend " + y + " m3\nexpect message\n"
		run(mixed+"ack 1-4\n"+expectOnly(y, "m3")+"unsubscribe rest\n"+expectOnly(x)).Want(t, 0)
	}
}

func TestMistakenRanges(t *testing.T) {
	for step, want := range map[string]string{
		"ack 7-3": "write 3-7", "ack 1-": "a range such as 3-7", "nack every": "or all", "ack 1-9": "there is no message #9",
		"ack 1\nack 1-1": "none of #1 to #1 awaits an ack",
	} {
		shelltest.Run(holding("q", "", "client-individual", 2)+step).Want(t, 2, want)
	}
}

func TestTheGuardSeesAllBeforeAnyIsSettled(t *testing.T) {
	checkGuardComesFirst(t, shelltest.StartBroker(t))
}

func checkGuardComesFirst(t *testing.T, b shelltest.Broker) {
	_, _, run := b.InNewVhost(t)
	run("queue declare safe\nsend safe s\nqueue declare frail x-queue-type=quorum x-delivery-limit=0\nsend frail f").Want(t, 0)
	const take = "subscribe safe --ack client-individual\nexpect message\n" +
		"subscribe frail --ack client-individual --allow-redelivery\nexpect message\n"
	run(take+"nack all --dry-run\nnack all\nexpect error force\nexpect none\nack all").
		Want(t, 0, "at its delivery limit", "acknowledged 2 messages, #1 to #2").Lacks(t, "requeued #")
}

func TestSavedStepsFindTheirMessagesUnderOtherNumbers(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run(holding("q", "", "client-individual", 5)+`ack 1-2 4
nack all --no-requeue --allow-drops
subscribe same --id same
send same x -H n:1 -H reply-to:/temp-queue/r
send same x -H n:2 --count 30
send same x -H n:3
resend --set-header 'k:7' 7 copies
resend 37 copies
answer 6 {"to": "${run}"}
show 1 --save body
expect queue q ready=0 unacked=0
save s.stomp`).Want(t, 0)
	const shift = "subscribe /topic/shift\nsend /topic/shift x --count 3\nexpect message --count 3\n"
	saved := shelltest.Read(t, "s.stomp")
	shelltest.Result{Text: saved}.Want(t, 0, "--no-requeue --allow-drops", `{"to": "${run}"}`)
	t.Chdir(t.TempDir())
	shelltest.Run(shift+saved+"peek copies\nshow 42 .headers.n\nshow 43 .headers.n").
		Want(t, 0, "acknowledged 2 messages, #4 to #5", "acknowledged #7", "rejected #6", "rejected #8", "\n2\n", "\n3\n")
	if body := shelltest.Read(t, "body"); body != "m1" {
		t.Errorf("it saved %q", body)
	}
}

func TestNumbersAreTakenAsTheyArePrinted(t *testing.T) {
	t.Chdir(t.TempDir())
	held := holding("q", "", "client-individual", 7)
	shelltest.Run(held+"nack #1-#2 --no-requeue\nack 3,#4\nack #5, #6\nshow #5 .body\nshow #1 --diff #2\nresend #5 copies\nsave s.stomp").
		Want(t, 0, "rejected 2 messages, #1 to #2", "#3 to #4", "#5 to #6", "\nm5\n", "#1 → #2", "routed to copies")
	shelltest.Run("", "run", "s.stomp").Want(t, 0)
	for _, step := range []string{"ack ,", "ack 1,,2", "ack # all", "ack ##1", "show #", "show #x"} {
		shelltest.Run(held+step).Want(t, 2, "must be a whole number").Lacks(t, "acknowledged")
	}
}

func TestSettlingSaysWhatATransactionHolds(t *testing.T) {
	for step, status := range map[string]int{"ack all": 0, "ack": 2, "nack 1-2": 2} {
		shelltest.Run(holding("q", "", "client-individual", 2)+"begin\nack all\n"+step).
			Want(t, status, "a transaction already holds the ack or nack of 2 messages").Lacks(t, "awaits an ack")
	}
}
