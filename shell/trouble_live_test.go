//go:build live

package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveTrouble(t *testing.T) {
	checkTroubles(t, troubles, shelltest.WithAPI(t, "AMQP")...)
	shelltest.Rabbitmqctl(t, "add_user", "colon", `a:b`)
	shelltest.Rabbitmqctl(t, "set_permissions", "colon", ".*", ".*", ".*")
	checkTroubles(t, map[string]trouble{
		"a classic frame":    {"SUBSCRIBE destination: exchange:amq.topic routing_key:#", 3, []string{"dropped the classic form", "Write destination:/topic/#"}},
		"ActiveMQ's tail":    {"subscribe /topic/a.>", 0, []string{"write /topic/a.#"}},
		"a colon":            {"CONNECT login:colon passcode:a:b", 0, []string{"connected main"}},
		"a backslash":        {`CONNECT login:colon passcode:'a\b'`, 3, []string{"RabbitMQ reads them there"}},
		"host is the vhost":  {"CONNECT host:localhost", 3, []string{"'localhost'", "the host header is the vhost"}},
		"a slash":            {"subscribe /queue/a/b", 3, []string{"a%2Fb"}},
		"a missing exchange": {"send /exchange/missing/k x --count 3\nexpect error not_found", 0, nil},
		"a fatal refusal":    {"subscribe /topic/t --id s\nsubscribe /amq/queue/none\nexpect error", 0, []string{"closed connection main over this refusal", "s has missed"}},
	}, "-b", shelltest.Live(t, "STOMP"))
	shelltest.Run("expect none", "-b", strings.Replace(shelltest.Live(t, "WS"), "/ws", "/stomp", 1)).Want(t, 3, "HTTP 404", "/ws")
	shelltest.Run("queue declare q${run} --exclusive\nsend a${run} x \npeek q${run}\npeek a${run}\nqueue delete a${run}", "-b", shelltest.Live(t, "AMQP")).Want(t, 0, "peeked at queue q", "peeked at queue a")
}
