package hints_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
)

func TestIgnoredHeaders(t *testing.T) {
	for _, test := range []struct {
		verb                      frames.Command
		destination, header, want string
	}{
		{frames.Send, "/queue/a", "persistent", ""},
		{frames.Send, "/queue/a", "tipe", ""},
		{frames.Send, "/queue/a", "replyTo", "the header replyTo means nothing to the broker; did you mean reply-to?"},
		{frames.Send, "/amq/queue/a", "durable", "durable does not change the queue, which is used as it stands"},
		{frames.Subscribe, "/queue/a", "exchange", "exchange is ignored, because the destination starts with a slash"},
		{frames.Subscribe, "a", "routing_key", "routing_key binds nothing without an exchange header"},
		{frames.Unsubscribe, "a", "routing_key", ""},
	} {
		headers := frames.Headers{{Name: "destination", Value: test.destination}, {Name: test.header, Value: "1"}}
		got := strings.Join(hints.IgnoredHeaders(frames.Frame{Command: test.verb, Headers: headers}), "\n")
		if got != test.want {
			t.Errorf("%s %s %s: got %q, want %q", test.verb, test.destination, test.header, got, test.want)
		}
	}
}

func TestFailuresComeWithAdvice(t *testing.T) {
	const setUp = "queue declare orders x-max-length=5\nconnect worker\n@worker subscribe /topic/news --id news\n" +
		"@worker queue declare private --exclusive"
	for step, want := range map[string]string{
		"queue purge ordres":       "did you mean orders?",
		"send /exchange/nowhere/k": "make it with: exchange declare nowhere TYPE",
		"queue declare orders":     "a declare must repeat what is there; to change it, delete it first",
		"subscribe /queue/orders":  "to use the queue as it stands, write /amq/queue/orders",
		"exchange declare x topik": "the usual types are direct, fanout, topic, headers; did you mean topic?",
		"unsubscribe news": "subscriptions lists them; connection worker has one, " +
			"so start the step with @worker",
		"expect message --within 0s": "connection main has no subscription",
	} {
		commandtest.With(t, setUp, func(sh *commandtest.Shell) {
			err := sh.Try(step)
			if err == nil {
				t.Fatalf("%s succeeded", step)
			}
			if got := fail.Describe(err).Details; !slices.Contains(got, want) {
				t.Errorf("%s: got %q, want %q among them", step, got, want)
			}
		})
	}
}

func TestNearestMiss(t *testing.T) {
	const setUp = "queue declare jobs\nexchange declare orders topic\nsubscribe /topic/orders.eu --id eu"
	commandtest.With(t, setUp, func(sh *commandtest.Shell) {
		advisor := hints.Advisor{Conn: sh.Hub.Current, Hub: sh.Hub}
		for _, test := range []struct {
			exchange, key string
			want          []string
		}{
			{"", "jbos", []string{"did you mean jobs?"}},
			{"", "unrelated", nil},
			{"orders", "eu", []string{
				"exchange orders has no binding",
				"eu is bound to amq.topic by orders.eu; for the exchange orders, subscribe to /exchange/orders/eu",
			}},
		} {
			got := advisor.NearestMiss(t.Context(), advisor.Conn.Inspect(), &broker.Message{Exchange: test.exchange, RoutingKey: test.key})
			if !slices.Equal(got, test.want) {
				t.Errorf("%q %q: got %q, want %q", test.exchange, test.key, got, test.want)
			}
		}
	})
}
