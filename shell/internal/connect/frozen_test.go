package connect_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/shelltest"
)

// holdingProxy holds back the broker's one answer to the trigger until release is called. Later answers overtake it.
func holdingProxy(t *testing.T, brokerURL, trigger string) (proxyURL string, held <-chan struct{}, release func()) {
	t.Helper()
	listener := shelltest.OrFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
	triggered, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	var isDue atomic.Bool
	t.Cleanup(func() {
		release()
		_ = listener.Close()
	})
	pass := func(to, from net.Conn, passes func(string) bool) {
		defer func() { _ = to.Close() }()
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if passes(string(buffer[:n])) {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	host := shelltest.HostOf(brokerURL)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", host)
			if err != nil {
				return
			}
			go pass(server, client, func(sent string) bool {
				isDue.CompareAndSwap(false, strings.Contains(sent, trigger))
				return true
			})
			go pass(client, server, func(answer string) bool {
				if !isDue.Swap(false) {
					return true
				}
				close(triggered)
				go func() {
					<-released
					_, _ = client.Write([]byte(answer))
				}()
				return false
			})
		}
	}()
	return strings.Replace(brokerURL, host, listener.Addr().String(), 1), triggered, release
}

const stillWaiting = "still waiting; Ctrl-C cancels"

func TestAnInterruptedSendIsNoPartOfTheNext(t *testing.T) {
	b := shelltest.StartBroker(t)
	shelltest.Run("queue declare slow\nqueue declare audit\n", "-b", b.AMQP, "run", "-").Want(t, 0)
	for brokerURL, destination := range map[string]string{b.AMQP: "queue slow", b.STOMP: "/amq/queue/slow"} {
		t.Run(brokerURL[:4], func(t *testing.T) {
			proxyURL, held, release := holdingProxy(t, brokerURL, "held-back")
			terminal := shelltest.OpenTerminal(t, 160, 24, "-b", proxyURL).EndsWith(">")
			terminal.Types("send /amq/queue/slow held-back\r").Shows(stillWaiting)
			<-held
			terminal.Types("\x03").Shows("interrupted; 1 message was not confirmed, and may have been delivered")
			terminal.Types("send /amq/queue/audit x --count 3\r").Shows("3 messages")
			release()
			terminal.Shows("answered late: an earlier message to " + destination + " got")
			if strings.Contains(terminal.Text(), stillWaiting) {
				t.Errorf("the notice has not been wiped:\n%s", terminal.Text())
			}
		})
	}
}

func TestASleepIsNotCalledSilent(t *testing.T) {
	terminal := shelltest.OpenTerminal(t, 80, 24, "-b", shelltest.StartBroker(t).AMQP).EndsWith(">")
	terminal.Types("queue declare q\rsleep 3s\rsend q x --count 2\r").Shows("2 messages")
	if strings.Contains(terminal.Output(), stillWaiting) {
		t.Errorf("the prompt has remarked on a sleep:\n%s", terminal.Text())
	}
}

// apiThatHangs stands before a management API, and never answers some requests.
func apiThatHangs(t *testing.T, api string, hangs func(path, query string) bool) string {
	t.Helper()
	behind := shelltest.OrFatal(url.Parse(api))(t)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hangs(r.URL.Path, r.URL.RawQuery) {
			<-r.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return strings.Replace(api, behind.Host, server.Listener.Addr().String(), 1)
}

// The requests that hang here are those that RabbitMQ 4.2 leaves unanswered for a minute while a node is frozen.
func TestQueuesAreListedWhileANodeIsFrozen(t *testing.T) {
	b := shelltest.StartBroker(t)
	shelltest.Run("queue declare on3\nqueue declare audit\nsend audit x --count 7\n", "-b", b.AMQP, "run", "-").Want(t, 0)
	api := apiThatHangs(t, b.API, func(path, query string) bool {
		if strings.HasPrefix(path, "/api/queues") {
			isOfHealthyQueue := strings.HasSuffix(path, "/audit")
			return !strings.Contains(query, "disable_stats") || strings.Contains(query, "totals") && !isOfHealthyQueue
		}
		return strings.Contains(path, "stompsh-probe") || strings.HasPrefix(path, "/api/consumers") || path == "/api/nodes"
	})
	result := shelltest.Run("", "-b", b.AMQP, "--api", api, "-o", "json", "queues").Want(t, 0, "no count for on3", "frozen or cut off")
	ready := map[string]string{}
	for _, q := range shelltest.EventsOf(result.Text, string(broker.KindQueue)) {
		ready[q.Get("name").String()] = q.Get("ready").String()
	}
	if len(ready) != 2 || ready["audit"] != "7" || ready["on3"] != "" {
		t.Errorf("got the counts %q, want 7 for audit and none for on3", ready)
	}
}

func TestAnInterruptedRequestIsNoFaultOfTheAPI(t *testing.T) {
	b := shelltest.StartBroker(t)
	api := apiThatHangs(t, b.API, func(path, _ string) bool { return strings.HasPrefix(path, "/api/queues") })
	terminal := shelltest.OpenTerminal(t, 160, 24, "-b", b.AMQP, "--api", api).EndsWith(">")
	terminal.Types("queues\r").Shows(stillWaiting).Types("\x03").Shows("error: interrupted")
}

func TestASendThatAnAlarmBlockedIsNoPartOfTheNext(t *testing.T) {
	b := shelltest.StartBroker(t)
	shelltest.Run("queue declare q\nalarm on\n", "-b", b.AMQP, "--api", b.API, "run", "-").Want(t, 0)
	terminal := shelltest.OpenTerminal(t, 160, 24, "-b", b.AMQP).EndsWith(">")
	terminal.Types("send /amq/queue/q blocked\r").Shows("has blocked this connection")
	shelltest.Run("", "-b", b.AMQP, "--api", b.API, "alarm", "off").Want(t, 0)
	terminal.Shows("has unblocked").Shows("answered late: an earlier message to queue q")
	terminal.Types("send /amq/queue/q x --count 3\r").Shows("3 messages")
}
