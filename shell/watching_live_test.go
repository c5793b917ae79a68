//go:build live

package shell

import (
	"bufio"
	"crypto/rand"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func mistaken(t *testing.T, broker, name, url string) *exec.Cmd {
	if broker == "WS" {
		return node(t, "testdata/clients/mistakes.js", name, url)
	}
	return exec.Command("/usr/bin/python3", "testdata/clients/mistakes.py", name, url)
}

func startClient(t *testing.T, client *exec.Cmd) {
	t.Helper()
	_, _ = client.StdinPipe() // The client stays until this is closed.
	if err := client.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { killAndWait(client) })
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
			w := startWatcher(t, append(withAPI(t, c.broker), "proxy", "0")...)
			startClient(t, mistaken(t, c.broker, c.mistake, w.url))
			defer time.AfterFunc(time.Minute, func() { _ = w.cmd.Process.Kill() }).Stop()
			for !strings.Contains(w.findings[c.code], c.text) {
				if _, more := w.next(); !more {
					t.Fatalf("no %s with %q in:\n%s", c.code, c.text, w.text)
				}
			}
		})
	}
}

func TestLiveAGoodClientHasNoFindingAndReplays(t *testing.T) {
	for broker, name := range map[string]string{"AMQP": "good_pika", "STOMP": "good_stomp", "WS": "good"} {
		script := filepath.Join(t.TempDir(), "client.stomp")
		w := startWatcher(t, append(withAPI(t, broker), "proxy", "0", "--script", script)...)
		if out, err := mistaken(t, broker, name, w.url).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", name, err, out)
		}
		w.stop().want(t, 0, `"findings":[]`).lacks(t, "cannot be decoded")
		stompsh("", "run", script).want(t, 0, "acknowledged #1")
		stompsh("", append(withAPI(t, broker), "run", script)...).want(t, 0, "acknowledged #1")
	}
}

func TestLiveWhatOnlyResemblesAMistakeIsNoFinding(t *testing.T) {
	for name, broker := range map[string]string{
		"good_sweep": "AMQP", "good_pool": "AMQP", "good_idle_worker": "AMQP", "good_routing_by_secret": "AMQP", "good_overlap": "ACTIVEMQ",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := withAPI(t, broker)
			if broker == "ACTIVEMQ" {
				args = []string{"-b", live(t, broker)}
			}
			w := startWatcher(t, append(args, "proxy", "0", "--quiet")...)
			if out, err := mistaken(t, broker, name, w.url).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			w.stop().want(t, 0, `"findings":[]`)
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
		status <- Main(withAPI(t, "WS"), Process{Stdin: strings.NewReader(script), Stdout: out, Stderr: out})
		_ = out.Close()
	}()
	lines := bufio.NewReader(printed)
	first, _ := lines.ReadString('\n')
	startClient(t, node(t, "testdata/clients/mistakes.js", "steady", strings.Fields(first)[2], queue))
	rest, _ := io.ReadAll(lines)
	result{<-status, string(rest)}.want(t, 0, "0 findings")
}

func TestLiveAProxyHasTLSOnEitherSideAndReadsSockJS(t *testing.T) {
	certs := live(t, "CERTS")
	w := startWatcher(t, "proxy", "0", "-b", live(t, "AMQPS"), "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key",
		"--tls-cert", certs+"/node.pem", "--tls-key", certs+"/node.key")
	stompsh("send /topic/tls secured", "-b", w.url, "--ca", certs+"/ca.pem").want(t, 0)
	w.stop().want(t, 0, "amqps://", `"body":"secured"`)

	w = startWatcher(t, "proxy", "0", "-b", sockJSBefore(t, live(t, "STOMP")))
	stompsh("subscribe /topic/${run}\nsend /topic/${run} wrapped\nexpect message", "-b", w.url).want(t, 0)
	w.stop().want(t, 0, `"name":"MESSAGE"`, `"body":"wrapped"`)
}
