//go:build live

package serve_test

import (
	"bufio"
	"os"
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
				if name == "proxy" && c.mistake == "refused_token" {
					continue // RabbitMQ takes it.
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
		shelltest.Run("", "run", script).Want(t, 0, "acknowledged #3", "properties.subject:paid").Lacks(t, "s3cret")
		if text := shelltest.Read(t, record); strings.Count(text, "\n") != 3 {
			t.Errorf("it recorded %d messages, want 3", strings.Count(text, "\n"))
		}
	}
}

func TestLiveARefreshedTokenIsNeitherShownNorSaved(t *testing.T) {
	t.Parallel()
	script, record := filepath.Join(t.TempDir(), "client.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
	w := shelltest.StartWatcher(t, append(shelltest.WithAPI(t, "AMQP"), "proxy", "0", "--script", script, "--record", record)...)
	if out, err := proton("good_token", w.URL).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	all := w.Stop()
	all.Text += shelltest.Read(t, script) + shelltest.Read(t, record)
	all.Want(t, 0, `"name":"token.refresh"`, `"status":204`, `"findings":[]`).Lacks(t, "s3cret")
}

// The cases make many mistakes on purpose. What none of them makes must not be found.
func TestLiveTheCasesOfAMQP10PassThroughTheProxy(t *testing.T) {
	engine := exec.Command("stompsh", "serve", "--", "sh", "-c", `echo "urls $AMQP_URL $STOMP_URL $API_URL"; cat`)
	stop, _ := engine.StdinPipe() // It has not started.
	var served []string
	for lines := bufio.NewScanner(shelltest.Start(t, engine)); len(served) == 0 && lines.Scan(); {
		if urls, found := strings.CutPrefix(lines.Text(), "urls "); found {
			served = strings.Fields(urls)
		}
	}
	defer func() { _ = stop.Close() }()
	if len(served) != 3 {
		t.Fatalf("serve gave the URLs %q", served)
	}
	rabbit := []string{shelltest.Live(t, "AMQP"), shelltest.Live(t, "STOMP"), shelltest.Live(t, "API")}
	for name, urls := range map[string][]string{"RabbitMQ": rabbit, "serve": served} {
		t.Run(name, func(t *testing.T) {
			w := shelltest.StartWatcher(t, "proxy", "0", "--quiet", "-b", urls[0], "--api", urls[2])
			cases := exec.Command("/usr/bin/python3", "-B", "testdata/clients/amqp10check.py", w.URL)
			cases.Env = append(os.Environ(), "STOMP_URL="+urls[1], "API_URL="+urls[2])
			if out, err := cases.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
			w.Stop().Want(t, 0).Lacks(t, "cannot be decoded", "no longer checked", "without giving a reason")
			for code, want := range map[string]int{
				"unrouted": 3, "unconvertible": 2, "refused-by-4.3": 8,
				"near-miss": 0, "bad-ack": 0, "redelivery-loop": 0, "heartbeat-missed": 0, "polling": 0, "filter-dropped": 0, "never-settled": 0,
			} {
				if got := strings.Count(w.Findings[code], "\n"); got != want {
					t.Errorf("%d findings of %s, want %d:\n%s", got, code, want, w.Findings[code])
				}
			}
		})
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
