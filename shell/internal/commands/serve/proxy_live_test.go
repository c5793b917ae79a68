//go:build live

package serve_test

import (
	"bufio"
	"crypto/rand"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell"
	"stompsh/shell/internal/shelltest"
)

func mistaken(t *testing.T, broker, name, url string) *exec.Cmd {
	if broker == "WS" {
		return shelltest.Node(t, "testdata/clients/mistakes.js", name, url)
	}
	return exec.Command("/usr/bin/python3", "testdata/clients/mistakes.py", name, url)
}

func startClient(t *testing.T, client *exec.Cmd) {
	t.Helper()
	_, _ = client.StdinPipe() // The client stays until this is closed.
	if err := client.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shelltest.KillAndWait(client) })
}

func TestLiveEachMistakeIsFound(t *testing.T) {
	for _, c := range []struct{ broker, mistake, code, text string }{
		{"AMQP", "refused", "refused", "a declare must repeat what is there"},
		{"AMQP", "unrouted", "unrouted", "nearest miss"},
		{"AMQP", "returned", "unrouted", "the broker returned it"},
		{"AMQP", "returned_with_secret", "unrouted", `header token is "***"`},
		{"AMQP", "near_miss", "near-miss", ".#"},
		{"AMQP", "ack_twice", "bad-ack", "settled already"},
		{"AMQP", "ack_elsewhere", "bad-ack", "came on channel 1"},
		{"STOMP", "wrong_ack_header", "bad-ack", "no id header but message-id"},
		{"AMQP", "prefetch_full", "prefetch-full", "prefetch of 2"},
		{"AMQP", "unacked_at_close", "unacked-at-close", "1 message"},
		{"AMQP", "redelivery_loop", "redelivery-loop", "again and again"},
		{"AMQP", "silent", "heartbeat-missed", "the client was silent"},
		{"AMQP", "connection_churn", "churn", "10 connections"},
		{"AMQP", "channel_churn", "churn", "10 channels"},
		{"AMQP", "polling", "polling", "basic.consume"},
		{"WS", "binary_body", "not-utf8", "1006"},
		{"WS", "counted_characters", "bad-length", "counts characters"},
	} {
		t.Run(c.mistake, func(t *testing.T) {
			t.Parallel()
			w := shelltest.StartWatcher(t, append(shelltest.WithAPI(t, c.broker), "proxy", "0")...)
			startClient(t, mistaken(t, c.broker, c.mistake, w.URL))
			awaitFinding(t, w, c.code, c.text)
		})
	}
}

func TestLiveAGoodClientHasNoFindingAndReplays(t *testing.T) {
	for broker, name := range map[string]string{"AMQP": "good_pika", "STOMP": "good_stomp", "WS": "good"} {
		script := filepath.Join(t.TempDir(), "client.stomp")
		w := shelltest.StartWatcher(t, append(shelltest.WithAPI(t, broker), "proxy", "0", "--script", script)...)
		if out, err := mistaken(t, broker, name, w.URL).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", name, err, out)
		}
		w.Stop().Want(t, 0, `"findings":[]`).Lacks(t, "cannot be decoded")
		shelltest.Run("", "run", script).Want(t, 0, "acknowledged #1")
		shelltest.Run("", append(shelltest.WithAPI(t, broker), "run", script)...).Want(t, 0, "acknowledged #1")
	}
}

func TestLiveWhatOnlyResemblesAMistakeIsNoFinding(t *testing.T) {
	for name, broker := range map[string]string{
		"good_sweep": "AMQP", "good_pool": "AMQP", "good_idle_worker": "AMQP", "good_routing_by_secret": "AMQP", "good_overlap": "ACTIVEMQ",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := shelltest.WithAPI(t, broker)
			if broker == "ACTIVEMQ" {
				args = []string{"-b", shelltest.Live(t, broker)}
			}
			w := shelltest.StartWatcher(t, append(args, "proxy", "0", "--quiet")...)
			if out, err := mistaken(t, broker, name, w.URL).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			w.Stop().Want(t, 0, `"findings":[]`)
		})
	}
}

func TestLiveAScriptProvesThatAClientReconnects(t *testing.T) {
	queue := rand.Text()
	script := strings.ReplaceAll(`proxy 0 --quiet
expect frame SUBSCRIBE --within 1m
expect queue QUEUE consumers=1 --within 1m
proxy stall
send /amq/queue/QUEUE precious
proxy cut
proxy resume
expect frame SUBSCRIBE --within 1m
expect frame MESSAGE --where '.body == "precious"'
expect frame ACK
expect queue QUEUE ready=0 unacked=0`, "QUEUE", queue)

	printed, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- shell.Main(shelltest.WithAPI(t, "WS"), shell.Process{Stdin: strings.NewReader(script), Stdout: out, Stderr: out})
		_ = out.Close()
	}()
	lines := bufio.NewReader(printed)
	first, _ := lines.ReadString('\n')
	startClient(t, shelltest.Node(t, "testdata/clients/mistakes.js", "steady", strings.Fields(first)[2], queue))
	rest, _ := io.ReadAll(lines)
	shelltest.Result{Status: <-status, Text: string(rest)}.Want(t, 0, "0 findings")
}

func TestLiveAProxyHasTLSOnEitherSideAndReadsSockJS(t *testing.T) {
	certs := shelltest.Live(t, "CERTS")
	w := shelltest.StartWatcher(t, "proxy", "0", "-b", shelltest.Live(t, "AMQPS"), "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key",
		"--tls-cert", certs+"/node.pem", "--tls-key", certs+"/node.key")
	shelltest.Run("send /topic/tls secured", "-b", w.URL, "--ca", certs+"/ca.pem").Want(t, 0)
	w.Stop().Want(t, 0, "amqps://", `"body":"secured"`)

	w = shelltest.StartWatcher(t, "proxy", "0", "-b", shelltest.SockJSBefore(t, shelltest.Live(t, "STOMP")))
	shelltest.Run("subscribe /topic/${run}\nsend /topic/${run} wrapped\nexpect message", "-b", w.URL).Want(t, 0)
	w.Stop().Want(t, 0, `"name":"MESSAGE"`, `"body":"wrapped"`)
}
