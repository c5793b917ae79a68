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
