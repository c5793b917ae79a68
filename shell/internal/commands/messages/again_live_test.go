//go:build live

package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveRanges(t *testing.T) { onEachTransport(t, shelltest.LiveBroker(t), checkRanges) }

func TestLiveTheGuardSeesAllBeforeAnyIsSettled(t *testing.T) {
	checkGuardComesFirst(t, shelltest.LiveBroker(t))
}

// A second ACK of a message would have the plugin close the connection.
func TestLiveWhatThePluginCoversIsNoLongerUnsettled(t *testing.T) {
	_, flags, _ := shelltest.LiveBroker(t).InNewVhost(t)
	steps := holding("a", "", "client-individual", 1) + holding("b", "", "client", 2) + "ack 2\nack all\n" + expectOnly("a")
	shelltest.Run(steps, append(shelltest.WithAPI(t, "STOMP"), flags...)...).
		Want(t, 0, "acknowledged 2 messages, #1 to #2\nacknowledged #3\n")
}

func TestLiveACopyIsExact(t *testing.T) { checkExactCopy(t, shelltest.Live(t, "AMQP")) }

func TestLiveResend(t *testing.T) { onEachTransport(t, shelltest.LiveBroker(t), checkResend) }

func TestLiveResendAndRangesOnActiveMQ(t *testing.T) {
	shelltest.Run(`subscribe /queue/again-${run} --id s --ack client-individual
send /queue/again-${run} text -H colour:red -H reply-to:/temp-queue/r -H correlation-id:c -H expires:99999999999999
send /queue/again-${run} $'\x00\xff'
expect message s --count 2
resend 1 --set-header n:2
expect message s --body text -H colour:red -H n:2 --where '.headers["content-length"] == null and (.headers.expires | tonumber) > 99999999990000'
resend 2
expect message s --body $'\x00\xff'
answer 3 yes
expect message /temp-queue/r --body yes -H correlation-id:c
ack all
unsubscribe s
subscribe /queue/again-${run} --id upto --ack client
send /queue/again-${run} more --count 3
expect message upto --body more --count 3
ack all
send /queue/again-${run} bad --count 3
expect message upto --body bad --count 3
nack all --no-requeue
unsubscribe upto
subscribe /queue/again-${run} --id rest
expect none rest`, "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 0, "acknowledged 4 messages", "acknowledged 3 messages", "rejected 3 messages")
}
