package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/transports/socket"
)

// mustCall makes calls of the API, one a line, that must all succeed. It returns the last one's body as JSON.
func mustCall(t *testing.T, base, lines string) string {
	t.Helper()
	var last any
	for line := range strings.SplitSeq(lines, "\n") {
		status, body := callAPI(t, base, strings.TrimSpace(line))
		if status >= 300 {
			t.Fatalf("%s: %d %v", line, status, body)
		}
		last = body
	}
	return string(must(json.Marshal(last)))
}

const limitedUser = `guest PUT vhosts/limited
	guest PUT users/limited {"password":"limited","tags":""}
	guest PUT permissions/limited/limited {"configure":".*","write":".*","read":".*"}`

func dialLimited(amqpURL string) (*amqp.Connection, error) {
	return amqp.Dial("amqp://limited:limited@" + must(url.Parse(amqpURL)).Host + "/limited")
}

// observeUsageLimits returns what an AMQP client is told under each limit, a line for each.
func observeUsageLimits(t *testing.T, api, amqpURL string) string {
	t.Helper()
	mustCall(t, api, limitedUser)
	defer mustCall(t, api, "guest DELETE vhosts/limited\nguest DELETE users/limited")
	work := func() error {
		conn, err := dialLimited(amqpURL)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		closed := conn.NotifyClose(make(chan *amqp.Error, 1))
		channel, err := conn.Channel()
		if err != nil {
			return <-closed
		}
		_, err = channel.QueueDeclare("q", true, false, false, false, nil)
		return err
	}
	var seen []string
	for _, limit := range []string{
		"vhost-limits/limited/max-queues", "vhost-limits/limited/max-connections",
		"user-limits/limited/max-connections", "user-limits/limited/max-channels",
	} {
		mustCall(t, api, "guest PUT "+limit+` {"value":0}`)
		seen = append(seen, fmt.Sprint(work()))
		mustCall(t, api, "guest PUT "+limit+` {"value":-1}`)
	}
	return strings.Join(append(seen, fmt.Sprint(work())), "\n")
}

func TestUsageLimitsRefuseAMQPClients(t *testing.T) {
	server := servedEngine(t)
	seen := strings.Split(observeUsageLimits(t, server.HTTPURL(), server.AMQPURL()), "\n")
	for i, want := range []string{
		`(406) Reason: "PRECONDITION_FAILED - cannot declare queue 'q': queue limit in vhost 'limited' (0) is reached"`,
		`(530) Reason: "NOT_ALLOWED - access to vhost 'limited' refused for user 'limited': connection limit (0) is reached"`,
		`(530) Reason: "NOT_ALLOWED - connection refused for user 'limited': user connection limit (0) is reached"`,
		`(530) Reason: "NOT_ALLOWED - number of channels opened for user 'limited' has reached`,
		"<nil>",
	} {
		if !strings.Contains(seen[i], want) {
			t.Errorf("got %s, want %s", seen[i], want)
		}
	}
}

// connectLimited returns the body of the answer to a STOMP CONNECT, which is empty if it is let in.
func connectLimited(t *testing.T, server *gateway.Server) string {
	t.Helper()
	conn := must(socket.Dial(t.Context(), must(url.Parse(server.STOMPURL())).Host, nil))
	t.Cleanup(func() { _ = conn.Close() })
	must(io.WriteString(conn, "CONNECT\naccept-version:1.2\nhost:limited\nlogin:limited\npasscode:limited\n\n\x00"))
	return strings.TrimSpace(string(must(frames.NewReader(conn).Read()).Body))
}

func TestUsageLimitsCountEveryProtocolButNotTheEnginesOwnShell(t *testing.T) {
	for limit, want := range map[string]string{
		"vhost-limits/limited/max-connections": "access to vhost 'limited' refused for user 'limited': connection limit (2) is reached",
		"user-limits/limited/max-connections":  "connection refused for user 'limited': user connection limit (2) is reached",
		"user-limits/limited/max-channels":     "number of channels opened for user 'limited' has reached the maximum allowed user limit of (2)",
	} {
		engine := newEngine(t, gateway.EngineOptions{})
		server := must(gateway.Serve(engine, gateway.ServeOptions{AMQP: "0", STOMP: "0", HTTP: "0"}))
		t.Cleanup(func() { check(t, server.Close()) })
		mustCall(t, server.HTTPURL(), limitedUser+"\nguest PUT "+limit+` {"value":2}`)
		must(engine.Connect(t.Context(), broker.Login{Vhost: "limited"}, nil))
		first := must(dialLimited(server.AMQPURL()))
		must(first.Channel())
		if refusal := connectLimited(t, server); refusal != "" {
			t.Fatalf("%s: the second client got %s", limit, refusal)
		}
		if refusal := connectLimited(t, server); refusal != want {
			t.Errorf("%s: the third client got %q", limit, refusal)
		}
		check(t, first.Close())
		if refusal := connectLimited(t, server); refusal != "" {
			t.Errorf("%s: a client in place of the first got %s", limit, refusal)
		}
	}
}

func TestImportKeepsToTheQueueLimit(t *testing.T) {
	vhost := newEngine(t, gateway.EngineOptions{}).View("/")
	load := func(text string) ([]string, error) {
		return vhost.Import(t.Context(), must(definitions.Parse([]byte(text))))
	}
	remarks, err := load(`{"queues": [{"name": "a"}, {"name": "b"}],
		"parameters": [{"component": "vhost-limits", "name": "limits", "value": {"max-queues": 1}}]}`)
	if err == nil || len(remarks) != 1 || !strings.Contains(remarks[0], "queue 'b' was left out") {
		t.Errorf("got %q, %v", remarks, err)
	}
	if _, err := load(`{"queues": [{"name": "a"}]}`); err != nil {
		t.Errorf("a queue that exists was counted: %v", err)
	}
	_, err = load(`{"exchanges": [{"name": "x", "type": "fanout"}], "queues": [{"name": "c"}]}`)
	if d := must(vhost.Export(t.Context(), false))[0]; err == nil || len(d.Exchanges) > 0 {
		t.Errorf("got %v, and the exchanges %v", err, d.Exchanges)
	}
}
