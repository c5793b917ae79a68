package serve_test

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAProxyShowsAndSavesFramesButNoSecret(t *testing.T) {
	t.Parallel()
	const session = "subscribe /topic/t --id s --ack client-individual\nsend /topic/t '{\"n\": 1}' -H Authorization:s3cret -H author:ann\nexpect message\nack\nunsubscribe s"
	s := shelltest.StartServer(t, "STOMPSH_PASSWORD=s3cret "+shelltest.ServeAll+" --user ann")
	for name, url := range map[string]string{"SEND": s.STOMP, "basic.publish": s.AMQP, "http.request": s.WS} {
		script, record := filepath.Join(t.TempDir(), "s.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
		w := shelltest.StartWatcher(t, "proxy", "0", "-b", url, "--script", script, "--record", record)
		login := []string{"-b", shelltest.WithLogin(w.URL, "ann:s3cret")}
		if url == s.WS {
			login = []string{"-b", login[1] + "?key=s3cret", "--http-header", "Cookie: id=s3cret", "--connect-header", "x:s3cret"}
		}
		shelltest.Run(session, login...).Want(t, 0)
		w.Stop().Want(t, 0, `"direction":"to_broker","name":"`+name, `"author":"ann"`, `"findings":[]`).Lacks(t, "s3cret", "heart-beat\",\"fields")

		shelltest.Run("", "run", script).Want(t, 0, "-H author:", `ok: #1`, "acknowledged #1").Lacks(t, "s3cret", "Authorization")
		shelltest.Run("subscribe /topic/t\nreplay "+record+"\nexpect message --json n=1 -H author:ann -H Authorization:s3cret\nexpect none").Want(t, 0)
	}
}

func TestAProxyRecordsEachMessageOnce(t *testing.T) {
	t.Parallel()
	s := shelltest.StartServer(t, shelltest.ServeAll)
	for _, url := range []string{s.AMQP, s.STOMP} {
		record := filepath.Join(t.TempDir(), "m.jsonl")
		w := shelltest.StartWatcher(t, "proxy", "0", "-b", url, "--record", record, "--quiet")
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
		shelltest.Run(steps, "-b", w.URL).Want(t, 0)
		w.Stop().Want(t, 0)
		text := shelltest.Read(t, record)
		// Six are the watched client's, and six the other's. The last has reached two queues.
		if strings.Count(text, "\n") != 13 || strings.Count(text, `"token_count"`) != 3 || strings.Count(text, "copied") != 1 {
			t.Errorf("through %s it recorded:\n%s", url, text)
		}
	}
}

func TestAScriptWatchesAClientAndCutsIt(t *testing.T) {
	t.Parallel()
	url := shelltest.StartServer(t, shelltest.ServeAll).STOMP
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
	shelltest.Run(`proxy 0 --where '.name == "SEND"'`+watch, "-b", url).
		Want(t, 0, "→ SEND destination:/queue/jobs", "/queue/jobs (1 received, 1/2 unacked)", "/queue/jobs ×1", "(producer)", "warning unacked-at-close").
		Lacks(t, "→ SUBSCRIBE")
	shelltest.Run("proxy 0 --where '.headers.size < 5'\nconnect app ${proxy.url}\nexpect frame CONNECT --where '.headers.size < 5' --within 0s", "-b", url).
		Want(t, 1, "--where could not read a CONNECT frame", "--where could not read 1 message").Lacks(t, "← CONNECTED")
	shelltest.Run("proxy 0 --quiet\nconnect app ${proxy.url}\nexpect frame SUBSCRIBE --within 0s", "-b", url).Want(t, 1, "there came: CONNECT, CONNECTED")
	shelltest.Run("proxy 0 --quiet\nconnect app ${proxy.url}\nproxy cut\nsleep 1m", "-b", url).Want(t, 3, "1 connection", "was lost")
	shelltest.Run("proxy 0").Want(t, 2, "needs a live broker")
	shelltest.Run("proxy stall").Want(t, 2, "there is no proxy")
	shelltest.Run("expect finding refused --absent").Want(t, 2, "no client is being watched")
	shelltest.Run("expect finding refuse").Want(t, 2, "did you mean refused?")
}

func TestAListenersClientsGetTheSameFindings(t *testing.T) {
	t.Parallel()
	shelltest.Run(`listen --stomp 0 --quiet
connect app ${listen.stomp}
@app subscribe /topic/order.*
@app send /topic/orders.paid x --count 3
expect finding unrouted
expect finding near-miss
@app send /exchange/amq.topik/k x
expect error not_found
expect finding refused`).Want(t, 0, "error unrouted ×3", "nearest miss", "refused SEND /exchange/amq.topik/k: 404", "did you mean amq.topic?")

	w := shelltest.StartWatcher(t, "serve", "--amqp", "0", "--trace")
	shelltest.Run("send /exchange/none/k x", "-b", w.URL).Want(t, 3)
	w.Stop().Want(t, 0, `"name":"channel.close"`, "refused basic.publish /exchange/none")
}

func TestWhatAProxyCannotDecodeOrReachIsReported(t *testing.T) {
	t.Parallel()
	w := shelltest.StartWatcher(t, "proxy", "0", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP)
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "amqp://"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "GET / HT")
	if answer, _ := io.ReadAll(conn); !strings.HasPrefix(string(answer), "AMQP") {
		t.Errorf("the broker's answer was %q", answer)
	}
	_ = conn.Close()
	w.Stop().Want(t, 0, "still forwarded, but cannot be decoded")

	w = shelltest.StartWatcher(t, "proxy", "0", "-b", "stomp://127.0.0.1:1")
	shelltest.Run("send q x", "-b", w.URL).Want(t, 3)
	w.Stop().Want(t, 0, `"code":"refused"`, "cannot reach 127.0.0.1:1")
}
