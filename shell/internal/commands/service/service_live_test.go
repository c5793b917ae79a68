//go:build live && linux

package service_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveAServiceReachesTheBrokerAndKeepsWhatItDeclares(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	shelltest.InFolder(t)
	shelltest.Write(t, "service", "queue declare rpc\nreply rpc pong\nsleep 1h")
	script := `queue declare ours
		start --ready subscribed stompsh run service
		start --ready subscribed stompsh subscribe ours
		queue declare rpc
		request rpc ping
		expect message --body pong
		http GET ${broker.api}/api/overview`
	test(t, script, args...).Want(t, 0).Lacks(t, "note")
	// The second service consumed from the test's queue, which could be removed only because it had stopped by then.
	shelltest.Run("queues", args...).Want(t, 0, "rpc").Lacks(t, "ours")
	shelltest.Write(t, "both.stomp", "subscribe /topic/t\nexec stompsh send /topic/t hello\nexpect message --body hello")
	shelltest.Run("", append([]string{"compare", "both.stomp"}, args...)...).Want(t, 0, "1 passed")
}

func TestLiveAProgramGetsTheURLOfEachTransport(t *testing.T) {
	for transport, variable := range map[string]string{"AMQP": "AMQP_URL", "STOMP": "STOMP_URL", "WS": "WS_URL"} {
		shelltest.Run(`subscribe /topic/${run}
			exec stompsh send /topic/${run} one
			exec sh -c 'stompsh -b $`+variable+` send /topic/$0 two' ${run}
			expect message --body one
			expect message --body two`, "-b", shelltest.Live(t, transport)).Want(t, 0)
	}
}
