//go:build live

package serve_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

func proton(name, url string) *exec.Cmd {
	return exec.Command("/usr/bin/python3", "testdata/clients/mistakes10.py", name, url)
}

// watchers10 returns the two commands that watch clients: one in front of RabbitMQ, and one with the engine.
func watchers10(t *testing.T) map[string][]string {
	return map[string][]string{"proxy": append(shelltest.WithAPI(t, "AMQP"), "proxy", "0"), "serve": {"serve", "--amqp", "0", "--trace"}}
}

func awaitFinding(t *testing.T, w *shelltest.Watcher, code, text string) {
	t.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = w.Cmd.Process.Kill() }).Stop()
	for !strings.Contains(w.Findings[code], text) {
		if _, more := w.Next(); !more {
			t.Fatalf("no %s with %q in:\n%s", code, text, w.Text)
		}
	}
}

func TestLiveEachMistakeOverAMQP10IsFound(t *testing.T) {
	for _, c := range []struct{ mistake, code, text string }{
		{"no_credit", "no-credit", "no credit at all"},
		{"prefetch_full", "prefetch-full", "held 2 messages"},
		{"never_settled", "never-settled", "none of its 5 messages"},
		{"refused_link", "refused", "did you mean"},
		{"refused_declare", "refused", "a declare must repeat what is there"},
		{"refused_login", "refused", "refused the login of guest"},
		{"refused_vhost", "refused", "a vhost that is missing"},
		{"refused_token", "refused", "token.refresh"},
		{"rejected", "refused", "the broker rejected a message"},
		{"released", "unrouted", "the broker released it; nearest miss"},
		{"dropped", "unrouted", "the broker drops it; nearest miss"},
		{"near_miss", "near-miss", ".#"},
		{"unsettled_at_detach", "unacked-at-close", "their link was detached"},
		{"redelivery_loop", "redelivery-loop", "again and again"},
		{"filter_left_out", "filter-dropped", "left the filter sql-filter out"},
		{"filter_ignored", "filter-dropped", "stream"},
		{"old_address", "refused-by-4.3", "write /queues/"},
		{"link_churn", "churn", "10 links"},
		{"polling", "polling", "without drain"},
		{"unconvertible", "unconvertible", `"order" holds a uuid`},
	} {
		t.Run(c.mistake, func(t *testing.T) {
			t.Parallel()
			// The two run side by side, since some findings take seconds.
			var both sync.WaitGroup
			for name, args := range watchers10(t) {
				if name == "serve" && (c.mistake == "refused_login" || c.mistake == "refused_vhost") {
					continue // On loopback it lets anybody into any vhost.
				}
				both.Go(func() {
					t.Run(name, func(t *testing.T) {
						w := shelltest.StartWatcher(t, args...)
						startClient(t, proton(c.mistake, w.URL))
						awaitFinding(t, w, c.code, c.text)
						w.Stop().Lacks(t, "s3cret", "cannot be decoded")
					})
				})
			}
			both.Wait()
		})
	}
}

func TestLiveAGoodClientOfAMQP10HasNoFindingAndReplays(t *testing.T) {
	t.Parallel()
	for _, args := range watchers10(t) {
		script, record := filepath.Join(t.TempDir(), "client.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
		w := shelltest.StartWatcher(t, append(args, "--script", script, "--record", record,
			"--where", ".size < 1000")...)
		if out, err := proton("good", w.URL).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		w.Stop().Want(t, 0, `"findings":[]`, `"name":"queue.bind"`, `"subject":"paid"`).
			Lacks(t, "cannot be decoded", "s3cret")
		shelltest.Run("", "run", script).Want(t, 0, "acknowledged #3").Lacks(t, "s3cret")
		if text := shelltest.Read(t, record); strings.Count(text, "\n") != 3 {
			t.Errorf("it recorded %d messages, want 3", strings.Count(text, "\n"))
		}
	}
}

func TestLiveAMessageThatAMQP10CannotReadIsFound(t *testing.T) {
	t.Parallel()
	w := shelltest.StartWatcher(t, append(shelltest.WithAPI(t, "AMQP"), "proxy", "0")...)
	startClient(t, mistaken(t, "AMQP", "decimal_header", w.URL))
	awaitFinding(t, w, "unconvertible", `for a consumer of AMQP 1.0, and closes that one's connection at every delivery: the header "price"`)
}

func TestLiveAMQP10IsDecodedBetweenTwoEndsOfTLS(t *testing.T) {
	t.Parallel()
	certs := shelltest.Live(t, "CERTS")
	ca, cert, key := certs+"/ca.pem", certs+"/node.pem", certs+"/node.key"
	w := shelltest.StartWatcher(t, "proxy", "0", "-b", shelltest.Live(t, "AMQPS"), "--ca", ca, "--cert", cert, "--key", key, "--tls-cert", cert, "--tls-key", key)
	shelltest.Run("subscribe /topic/${run}\nsend /topic/${run} sealed\nexpect message", "--protocol", "amqp10", "-b", w.URL, "--ca", ca).Want(t, 0)
	w.Stop().Want(t, 0, "amqps://", `"direction":"to_client","name":"transfer"`, `"body":"sealed"`, `"findings":[]`)
}
