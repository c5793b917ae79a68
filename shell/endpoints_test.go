package shell

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"stompsh/frames"
)

// springStandIn keeps the rules of Spring's simple broker that matter here: it does not name itself, and
// sends no RECEIPT but for DISCONNECT. It wants a token on the upgrade, and another on CONNECT.
func springStandIn(t *testing.T) string {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret-http" {
			http.Error(w, "bad token "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		send := func(command frames.Command, body []byte, pairs ...string) {
			f := frames.Frame{Command: command, Body: body}
			for i := 0; i < len(pairs); i += 2 {
				f.Headers.Add(pairs[i], pairs[i+1])
			}
			text, _ := frames.Append(nil, f, frames.V12)
			array, _ := json.Marshal([]string{string(text)})
			_ = conn.Write(r.Context(), websocket.MessageText, append([]byte("a"), array...))
		}
		_ = conn.Write(r.Context(), websocket.MessageText, []byte("o"))
		subscriptions := map[string]string{}
		for {
			var texts []string
			if _, array, err := conn.Read(r.Context()); err != nil || json.Unmarshal(array, &texts) != nil {
				return
			}
			f, _ := frames.NewReader(bufio.NewReader(bytes.NewReader([]byte(texts[0])))).Read()
			switch h := f.Headers; {
			case f.Command == frames.Connect && h.Get("token") != "s3cret-stomp":
				send(frames.Error, nil, "message", "bad token "+h.Get("token"))
			case f.Command == frames.Connect:
				send(frames.Connected, nil, "version", "1.2", "heart-beat", "0,0")
			case f.Command == frames.Subscribe:
				subscriptions[h.Get("destination")] = h.Get("id")
			case f.Command == frames.Send && h.Get("destination") == "/denied":
				send(frames.Error, nil, "message", "access denied")
				return
			case f.Command == frames.Send:
				_ = conn.Write(r.Context(), websocket.MessageText, []byte("h"))
				send(frames.Message, f.Body, "destination", h.Get("destination"), "subscription", subscriptions[h.Get("destination")], "message-id", "1")
			case f.Command == frames.Disconnect:
				send(frames.Receipt, nil, "receipt-id", h.Get("receipt"))
			}
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/chat/{server}/{session}/websocket", serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/chat"
}

func TestASpringApplicationBehindSockJSAndTokens(t *testing.T) {
	const script = "trace on\nsubscribe /user/queue/a\nsend /user/queue/a héllo\nexpect message --body héllo\nexpect none"
	url := springStandIn(t)
	login := []string{"-b", url, "--http-header", "Authorization: Bearer s3cret-http", "--connect-header", "token:s3cret-stomp"}
	r := stompsh(script, login...).want(t, 0, "SockJS over WebSocket", "sent, unconfirmed")
	r.lacks(t, "s3cret", "accepted by the broker", "ACK")
	if strings.Count(r.text, "steps are unconfirmed") != 1 {
		t.Errorf("it should say so once:\n%s", r.text)
	}
	stompsh(script, append(login, "--dialect", "spring")...).want(t, 0).lacks(t, "receipt:", "ack:client")
	stompsh(script, append(login, "--no-receipts")...).want(t, 0).lacks(t, "receipt:")

	stompsh("subscribe /topic/a\nsend /denied x", login...).want(t, 3, "access denied")
	stompsh("send q 'CONNECT with cookie: yes'\nSEND\ndestination:/queue/q\n\nCookie: choc\n^@", "run", "-").want(t, 0).lacks(t, "***")
	stompsh(`"CONNECT\nX-Api-Key:s3cret\n\n\u0000"`, "run", "-").want(t, 0).lacks(t, "s3cret")
	stompsh(script, "-b", url, "--http-header", "Authorization: Bearer s3cret-old").want(t, 3, "refused the login", "401").lacks(t, "s3cret")
	t.Setenv("STOMPSH_HTTP_HEADER", "X-Other: 1\r\nAuthorization: Bearer s3cret-http")
	stompsh(script, "-b", url, "--connect-header", "token:s3cret-old").want(t, 3, "cannot log in").lacks(t, "s3cret")
	stompsh(">>> CONNECT\ntoken:s3cret-old\n\n", "-b", url).want(t, 3, "bad token ***").lacks(t, "s3cret")
	stompsh("CONNECT Authorization:'Bearer s3cret'\nCONNECT\nCookie: id=s3cret\n\n", "run", "-").want(t, 0).lacks(t, "s3cret")
	stompsh("", "-b", url, "--http-header", "s3cret", "queues").want(t, 2, "a name, a colon and a value").lacks(t, "s3cret")
}

func TestPastedAddressesAreAnswered(t *testing.T) {
	for address, want := range map[string]string{
		"tcp://mq:61616":      "stomp://mq:61613",
		"ssl://mq:9":          "ssl:// does not say which protocol is meant. For STOMP write stomp+ssl://mq:9",
		"activemq://mq:61616": "stomp://mq:61613",
		"activemq:failover:(ssl://a:1,ssl://b:2)": "stomp+ssl://a:1 or stomp+ssl://b:2",
		"failover:(tcp://a:1)?password=x@s3cret":  "stomp://HOST:61613",
		"BROKER_URL=amqp://u:s3cret@mq":           "only what follows the =",
		"mq:8080/ws":                              "write ws://mq:8080/ws",
		"a:1,b:2":                                 "write amqp://a:1,b:2",
		"failover:(tcp://a:1,tcp://b:2)?randomize=false&password=s3cret": "stomp://a:1 or stomp://b:2",
		"mq:5672":                            "write amqp://mq:5672",
		"u:s3cret@mq:9":                      "amqp://mq:9 or stomp://mq:9",
		"host=mq;username=u;password=s3cret": "amqp://USER:***@mq/VHOST",
		"amqp://u:s3cret@a:1//;amqp://u:s3cret@b:2//":     "@a:1,b:2/VHOST",
		"amqp://u:123/s3cret@a:1,amqp://u:123/s3cret@b:2": "@a:1,b:2/VHOST",
		`"amqp://u:s3cret@mq/"`:                           "quotes",
	} {
		stompsh("", "-b", address, "queues").want(t, 2, want).lacks(t, "s3cret")
	}
	host := strings.TrimSuffix(serveAMQP(t), "/")
	host = host[strings.LastIndexAny(host, "@/")+1:]
	for _, address := range []string{"pyamqp://guest:guest@" + host + "//", " rabbitmq://" + host + "\n", "phpamqplib://" + host} {
		stompsh("", "-b", address, "send", "jobs", "x").want(t, 0, "routed")
	}
	stompsh("", "-b", "amqp://"+host+"/%2f/messages", "send", "jobs", "x").want(t, 3, "drop its last segment, /messages")
	stompsh("", "-b", "amqp://"+host+"/v/", "send", "jobs", "x").want(t, 3, "drop its last slash")
}

func TestASelectorGetsANote(t *testing.T) {
	stompsh(`subscribe /topic/s -H "selector:tag = 'a'"`).want(t, 0, "ignores selector")
}
