package shell_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/shell/internal/shelltest"
)

// artemisStandIn holds five messages. Like Artemis, it reads activemq.prefetchSize as a window of bytes, lets
// consumer-window-size win over that, and takes a NACK for an ACK.
func artemisStandIn(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	serve := func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		for reader := frames.NewReader(conn); ; {
			f, err := reader.Read()
			if err != nil {
				return
			}
			if f.Command == frames.Connect {
				_, _ = fmt.Fprint(conn, "CONNECTED\nversion:1.2\nserver:ActiveMQ-Artemis/2.40.0\n\n\x00")
			}
			if id, asked := f.Headers.Lookup("receipt"); asked {
				_, _ = fmt.Fprintf(conn, "RECEIPT\nreceipt-id:%s\n\n\x00", id)
			}
			if f.Command != frames.Subscribe {
				continue
			}
			count := 5
			if f.Headers.Has("activemq.prefetchSize") && f.Headers.Get("consumer-window-size") != "-1" {
				count = 1
			}
			for n := range count {
				_, _ = fmt.Fprintf(conn, "MESSAGE\nsubscription:%s\nmessage-id:%d\nack:%[2]d\ndestination:jobs\n\njob %[2]d\x00", f.Headers.Get("id"), n+1)
			}
		}
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go serve(conn)
		}
	}()
	return "stomp://" + l.Addr().String()
}

func TestArtemisIsReportedByItsOwnRules(t *testing.T) {
	url := artemisStandIn(t)
	shelltest.Run("", "-b", url, "subscribe", "jobs", "--count", "3").Want(t, 0, "job 3").Lacks(t, "job 4")
	const takeOne = "subscribe jobs --ack client-individual --prefetch 1\nexpect message\n"
	shelltest.Run(takeOne+"nack", "-b", url).Want(t, 3, "Artemis gives nothing back", "--allow-drops")
	shelltest.Run(takeOne+"nack --allow-drops", "-b", url).
		Want(t, 0, "acknowledged #1", "may not hold").Lacks(t, "requeued", "prefetch 1")
}

// lavinMQStandIn answers as LavinMQ's management API does where that differs from RabbitMQ's.
func lavinMQStandIn(t *testing.T) string {
	const queue = `{"name":"jobs","vhost":"/","durable":true,"state":"running","messages_ready":1,"messages_unacknowledged":2,"consumers":0}`
	list := func(items string) string { return `[` + items + `]` }
	answers := map[string]string{
		"overview":                         `{"lavinmq_version":"2.9.0"}`,
		"whoami":                           `{"name":"guest","tags":"administrator"}`,
		"definitions//":                    `{"queues":[` + queue + `]}`,
		"queues//":                         list(queue),
		"queues///jobs":                    queue,
		"exchanges//":                      list(`{"name":"in","type":"direct","arguments":{"x-alternate-exchange":"rest"}},{"name":"rest","type":"fanout"}`),
		"exchanges///rest/bindings/source": `[{"source":"rest","destination":"jobs","destination_type":"queue"}]`,
	}
	var bindings []map[string]string
	for n := range 10_001 {
		bindings = append(bindings, map[string]string{"source": "many", "destination": "jobs", "destination_type": "queue", "routing_key": fmt.Sprint("key-", n)})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, "/api/")
		number, _ := strconv.Atoi(r.FormValue("page"))
		switch {
		case path == "vhosts/new" && r.Method == http.MethodGet:
			http.Error(w, `{"error":"access_refused","reason":"Access refused"}`, http.StatusForbidden)
		case strings.HasPrefix(path, "connections/"):
			_ = json.NewEncoder(w).Encode(map[string]string{"name": strings.TrimPrefix(path, "connections/")})
		case path == "bindings//" && number == 0:
			_ = json.NewEncoder(w).Encode(bindings[:10_000])
		case path == "bindings//":
			_ = json.NewEncoder(w).Encode(map[string]any{"page_count": 21, "items": bindings[(number-1)*500 : min(number*500, len(bindings))]})
		case answers[path] != "":
			_, _ = fmt.Fprint(w, answers[path])
		default:
			_, _ = fmt.Fprint(w, "[]")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestLavinMQsAPI(t *testing.T) {
	on := []string{"-b", shelltest.StartServer(t, shelltest.ServeAll).STOMP, "--api", lavinMQStandIn(t)}
	shelltest.Run("vhost declare new", on...).Want(t, 0, "declared vhost new")
	shelltest.Run("export - --this-vhost", on...).Want(t, 0, "jobs").Lacks(t, `"vhost"`)
	shelltest.Run("queues\nexpect queue jobs unacked=2 --within 0s", on...).Want(t, 0, "classic")
	shelltest.Run("bindings", on...).Want(t, 0, "key-10000")
	shelltest.Run("expect route in other jobs", on...).Want(t, 0)
}

func TestAScriptIsSkippedWhereItsBrokerLacksAFeature(t *testing.T) {
	login := []string{"-b", shelltest.SpringStandIn(t), "--http-header", "Authorization: Bearer s3cret-http", "--connect-header", "token:s3cret-stomp"}
	shelltest.Run("", append(login, "--dialect", "spring", "test", "builtin:smoke/redelivery.stomp")...).
		Want(t, 0, "skip  builtin:smoke/redelivery.stomp: Spring's simple broker does not give a message back", "0 passed, 0 failed")
	shelltest.Run("subscribe /topic/a/**\nsubscribe /topic/*\nexplain /topic/a/b", append(login, "--dialect", "spring")...).
		Want(t, 0, "✓ /topic/a/** (sub-1)", "✗ /topic/* (sub-2)", "cannot be seen")
	shelltest.Run("require selectors\necho reached").Want(t, 0, "does not have selectors").Lacks(t, "reached")
}

func TestTheParametersOfAnAMQPURL(t *testing.T) {
	url := shelltest.StartServer(t, shelltest.ServeAll).AMQP
	shelltest.Run("send jobs x", "-b", url+"/?heartbeat=5&connection_timeout=3000&channel_max=10&frame_max=8192&auth_mechanism=plain").Want(t, 0).Lacks(t, "note")
	shelltest.Run("send jobs x", "-b", url+"?token=s3cret,x").Want(t, 0, "needing TLS: token").Lacks(t, "s3cret")
	for _, query := range []string{"?a=1&amp;heartbeat=5", "?a=1;b=2", "?a=100%", "?a=1&heartbeat="} {
		shelltest.Run("send jobs x", "-b", url+query).Want(t, 0, "needing TLS: a")
	}
	shelltest.Run("send jobs x", "-b", url+"?cacertfile=/absent").Want(t, 0, "cacertfile") // It is for TLS, which this URL does not use.
	shelltest.Run("send jobs x", "-b", url+"?heartbeat=soon").Want(t, 2, "heartbeat must be a whole number")
	shelltest.Run("send jobs x", "-b", url+"?auth_mechanism=external").Want(t, 2, "--cert")
	shelltest.Run("connect c\nconnections", "-b", strings.Replace(url, "//", "//127.0.0.1:1,", 1)).Want(t, 0, "connected c: "+url[len("amqp://"):])
}
