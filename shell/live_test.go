//go:build live

package shell

import (
	"os"
	"strings"
	"testing"
)

// live returns the address of a broker that .ci/with-brokers has started. A missing one is a failure.
func live(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("STOMPSH_TEST_" + name)
	if value == "" {
		t.Fatalf("STOMPSH_TEST_%s is not set; run: make test-live", name)
	}
	return value
}

func hostOf(url string) string {
	return url[strings.LastIndexAny(strings.TrimSuffix(url, "/ws"), "@/")+1:]
}

func TestLivePortableScripts(t *testing.T) {
	t.Run("amqp", func(t *testing.T) { runEach(t, glob(t, portable...), "-b", live(t, "AMQP")) })
	t.Run("api", func(t *testing.T) { runEach(t, glob(t, portable...), "-b", live(t, "AMQP"), "--api", live(t, "API")) })
}

func TestLiveCommandLine(t *testing.T) {
	// Not t.Setenv: the sessions run in parallel, after this function has returned.
	if err := os.Setenv("STOMPSH_TEST_HOST", hostOf(live(t, "AMQP"))); err != nil {
		t.Fatal(err)
	}
	runSessions(t, "testdata/live")
}

func TestLiveQueueScripts(t *testing.T) {
	runEach(t, glob(t, "../scripts/queues/*.stomp"), "-b", live(t, "AMQP"), "--api", live(t, "API"))
}

func TestLiveRefusesWhatItCannotServe(t *testing.T) {
	for script, want := range map[string]string{"restart": "only on the embedded engine", "queue pause a": "RabbitMQ cannot pause", "queue close a": "only on the embedded engine"} {
		stompsh(script+"\nexpect error", "-b", live(t, "AMQP"), "--api", live(t, "API")).want(t, 3, want)
	}
	stompsh("policy set p a max-length=1", "-b", live(t, "AMQP")).want(t, 3, "add --api")
}

func TestLiveRedeclareShowsTypes(t *testing.T) {
	stompsh("queue declare t-${run} --exclusive x-message-ttl=10000\nqueue declare t-${run} --exclusive x-message-ttl:=\"10000\"", "-b", live(t, "AMQP")).
		want(t, 3, "sent as '10000' of type longstr, and the queue has '10000' of type long")
}
