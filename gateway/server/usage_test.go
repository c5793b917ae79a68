package server

import (
	"fmt"
	"io"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/socket"
)

const limitedUser = `guest PUT vhosts/limited
	guest PUT users/limited {"password":"limited","tags":""}
	guest PUT permissions/limited/limited {"configure":".*","write":".*","read":".*"}`

func dialLimited(amqpURL string) (*amqp.Connection, error) {
	return amqp.Dial("amqp://limited:limited@" + brokertest.Host(amqpURL) + "/limited")
}

// observeUsageLimits returns what an AMQP client is told under each limit, a line for each.
func observeUsageLimits(t *testing.T, api, amqpURL string) string {
	t.Helper()
	brokertest.MustCallAPI(t, api, limitedUser)
	defer brokertest.MustCallAPI(t, api, "guest DELETE vhosts/limited\nguest DELETE users/limited")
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
		brokertest.MustCallAPI(t, api, "guest PUT "+limit+` {"value":0}`)
		seen = append(seen, fmt.Sprint(work()))
		brokertest.MustCallAPI(t, api, "guest PUT "+limit+` {"value":-1}`)
	}
	return strings.Join(append(seen, fmt.Sprint(work())), "\n")
}

func TestUsageLimitsRefuseAMQPClients(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{HTTP: "0"})
	seen := strings.Split(observeUsageLimits(t, s.HTTPURL(), s.AMQPURL()), "\n")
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
func connectLimited(t *testing.T, s *Server) string {
	t.Helper()
	conn := brokertest.Must(socket.Dial(t.Context(), brokertest.Host(s.STOMPURL()), nil))
	t.Cleanup(func() { _ = conn.Close() })
	brokertest.Must(io.WriteString(conn, "CONNECT\naccept-version:1.2\nhost:limited\nlogin:limited\npasscode:limited\n\n\x00"))
	return strings.TrimSpace(string(brokertest.Must(frames.NewReader(conn).Read()).Body))
}

func TestUsageLimitsCountEveryProtocolButNotTheEnginesOwnShell(t *testing.T) {
	t.Parallel()
	for limit, want := range map[string]string{
		"vhost-limits/limited/max-connections": "access to vhost 'limited' refused for user 'limited': connection limit (2) is reached",
		"user-limits/limited/max-connections":  "connection refused for user 'limited': user connection limit (2) is reached",
		"user-limits/limited/max-channels":     "number of channels opened for user 'limited' has reached the maximum allowed user limit of (2)",
	} {
		e := newEngine(t, engine.Options{})
		s := brokertest.Must(Listen(e, Options{AMQP: "0", STOMP: "0", HTTP: "0"}))
		t.Cleanup(func() { check(t, s.Close()) })
		brokertest.MustCallAPI(t, s.HTTPURL(), limitedUser+"\nguest PUT "+limit+` {"value":2}`)
		brokertest.Must(e.Connect(t.Context(), broker.Login{Vhost: "limited"}, nil))
		first := brokertest.Must(dialLimited(s.AMQPURL()))
		brokertest.Must(first.Channel())
		if refusal := connectLimited(t, s); refusal != "" {
			t.Fatalf("%s: the second client got %s", limit, refusal)
		}
		if refusal := connectLimited(t, s); refusal != want {
			t.Errorf("%s: the third client got %q", limit, refusal)
		}
		check(t, first.Close())
		if refusal := connectLimited(t, s); refusal != "" {
			t.Errorf("%s: a client in place of the first got %s", limit, refusal)
		}
	}
}
