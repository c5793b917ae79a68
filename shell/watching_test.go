package shell

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// watcher is a stompsh proxy or serve --trace process that prints JSON.
type watcher struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
	url   string
	// text is all that it has printed so far, and findings are by code.
	text     string
	findings map[string]string
}

type watchedLine struct{ Type, URL, Code, Text string }

func startWatcher(t *testing.T, args ...string) *watcher {
	t.Helper()
	w := &watcher{t: t, cmd: exec.Command("stompsh", append(args, "-o", "json")...), findings: map[string]string{}}
	out, _ := w.cmd.StdoutPipe() // It has not started.
	w.cmd.Stderr = w.cmd.Stdout
	if err := w.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { killAndWait(w.cmd) })
	w.lines = bufio.NewScanner(out)
	line, _ := w.next()
	w.url = line.URL
	if w.url == "" {
		t.Fatalf("it did not start: %s", w.text)
	}
	return w
}

func (w *watcher) next() (line watchedLine, more bool) {
	more = w.lines.Scan()
	w.text += w.lines.Text() + "\n"
	_ = json.Unmarshal(w.lines.Bytes(), &line) // An error has a number for its code.
	if line.Type == "finding" {
		w.findings[line.Code] += line.Text + "\n"
	}
	return line, more
}

// stop ends it, and returns all that it has printed.
func (w *watcher) stop() result {
	_ = w.cmd.Process.Signal(os.Interrupt)
	for more := true; more; {
		_, more = w.next()
	}
	_ = w.cmd.Wait()
	return result{w.cmd.ProcessState.ExitCode(), w.text}
}

func TestAProxyShowsAndSavesFramesButNoSecret(t *testing.T) {
	const session = "subscribe /topic/t --id s --ack client-individual\nsend /topic/t '{\"n\": 1}' -H Authorization:s3cret -H author:ann\nexpect message\nack\nunsubscribe s"
	s := startServer(t, "STOMPSH_PASSWORD=s3cret "+serveAll+" --user ann")
	for name, url := range map[string]string{"SEND": s.stomp, "basic.publish": s.amqp, "http.request": s.ws} {
		script, record := filepath.Join(t.TempDir(), "s.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
		w := startWatcher(t, "proxy", "0", "-b", url, "--script", script, "--record", record)
		login := []string{"-b", withLogin(w.url, "ann:s3cret")}
		if url == s.ws {
			login = []string{"-b", login[1] + "?key=s3cret", "--http-header", "Cookie: id=s3cret", "--connect-header", "x:s3cret"}
		}
		stompsh(session, login...).want(t, 0)
		w.stop().want(t, 0, `"direction":"to_broker","name":"`+name, `"author":"ann"`, `"findings":[]`).lacks(t, "s3cret", "heart-beat\",\"fields")

		stompsh("", "run", script).want(t, 0, "-H author:", `ok: #1`, "acknowledged #1").lacks(t, "s3cret", "Authorization")
		stompsh("subscribe /topic/t\nreplay "+record+"\nexpect message --json n=1 -H author:ann -H Authorization:s3cret\nexpect none").want(t, 0)
	}
}

func TestAProxyRecordsEachMessageOnce(t *testing.T) {
	s := startServer(t, serveAll)
	for _, url := range []string{s.amqp, s.stomp} {
		record := filepath.Join(t.TempDir(), "m.jsonl")
		w := startWatcher(t, "proxy", "0", "-b", url, "--record", record, "--quiet")
		steps := "connect direct " + url + `
for n in 1 2 3
send out {}
send in {}
@direct send in {}
@direct send in {} -H order:${n} -H token_count:5
end
subscribe in
expect message --count 9
subscribe /topic/t
subscribe /topic/#
send /exchange/amq.topic/t copied
expect message --count 2 --body copied`
		stompsh(steps, "-b", w.url).want(t, 0)
		w.stop().want(t, 0)
		text := read(t, record)
		// Six are the watched client's, and six the other's. The last has reached two queues.
		if strings.Count(text, "\n") != 13 || strings.Count(text, `"token_count"`) != 3 || strings.Count(text, "copied") != 1 {
			t.Errorf("through %s it recorded:\n%s", url, text)
		}
	}
}

func TestAScriptWatchesAClientAndCutsIt(t *testing.T) {
	url := startServer(t, serveAll).stomp
	const watch = `
connect app ${proxy.url}
@app subscribe /queue/jobs --id w --ack client-individual --prefetch 2
@app send /queue/jobs {"n": 7}
expect frame SUBSCRIBE --where '.headers.id == "w"'
expect frame MESSAGE --where '.json.n == 7 and .direction == "to_client"'
clients
graph
graph --format mermaid
expect finding bad-ack --absent
disconnect app
expect finding unacked-at-close
`
	stompsh(`proxy 0 --where '.name == "SEND"'`+watch, "-b", url).
		want(t, 0, "→ SEND destination:/queue/jobs", "/queue/jobs (1 received, 1/2 unacked)", "/queue/jobs ×1", "(producer)", "warning unacked-at-close").
		lacks(t, "→ SUBSCRIBE")
	stompsh("proxy 0 --where '.headers.size < 5'\nconnect app ${proxy.url}\nexpect frame CONNECT --where '.headers.size < 5' --within 0s", "-b", url).
		want(t, 1, "--where could not read a CONNECT frame", "--where could not read 1 message").lacks(t, "← CONNECTED")
	stompsh("proxy 0 --quiet\nconnect app ${proxy.url}\nexpect frame SUBSCRIBE --within 0s", "-b", url).want(t, 1, "there came: CONNECT, CONNECTED")
	stompsh("proxy 0 --quiet\nconnect app ${proxy.url}\nproxy cut\nsleep 1m", "-b", url).want(t, 3, "1 connection", "was lost")
	stompsh("proxy 0").want(t, 2, "needs a live broker")
	stompsh("proxy stall").want(t, 2, "there is no proxy")
	stompsh("expect finding refused --absent").want(t, 2, "no client is being watched")
	stompsh("expect finding refuse").want(t, 2, "did you mean refused?")
}

func TestAListenersClientsGetTheSameFindings(t *testing.T) {
	stompsh(`listen --stomp 0 --quiet
connect app ${listen.stomp}
@app subscribe /topic/order.*
@app send /topic/orders.paid x --count 3
expect finding unrouted
expect finding near-miss
@app send /exchange/amq.topik/k x
expect error not_found
expect finding refused`).want(t, 0, "error unrouted ×3", "nearest miss", "refused SEND /exchange/amq.topik/k: 404", "did you mean amq.topic?")

	w := startWatcher(t, "serve", "--amqp", "0", "--trace")
	stompsh("send /exchange/none/k x", "-b", w.url).want(t, 3)
	w.stop().want(t, 0, `"name":"channel.close"`, "refused basic.publish /exchange/none")
}

func TestANearMissThatHasJustHappenedIsNotAbsent(t *testing.T) {
	stompsh(`listen --stomp 0 --quiet
connect app ${listen.stomp}
@app subscribe /topic/order.*
@app send /topic/orders.paid x
expect finding near-miss --absent`).want(t, 1, "no finding near-miss", "has got nothing")
}

func TestWhatAProxyCannotDecodeOrReachIsReported(t *testing.T) {
	w := startWatcher(t, "proxy", "0", "-b", startServer(t, serveAll).amqp)
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.url, "amqp://"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "GET / HT")
	if answer, _ := io.ReadAll(conn); !strings.HasPrefix(string(answer), "AMQP") {
		t.Errorf("the broker's answer was %q", answer)
	}
	_ = conn.Close()
	w.stop().want(t, 0, "still forwarded, but cannot be decoded")

	w = startWatcher(t, "proxy", "0", "-b", "stomp://127.0.0.1:1")
	stompsh("send q x", "-b", w.url).want(t, 3)
	w.stop().want(t, 0, `"code":"refused"`, "cannot reach 127.0.0.1:1")
}
