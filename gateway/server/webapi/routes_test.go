package webapi_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/server"
)

// servedEngine starts an engine with AMQP and the management API.
func servedEngine(t *testing.T) *server.Server {
	t.Helper()
	e := engine.New(engine.Options{})
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	s := brokertest.Must(server.Listen(e, server.Options{AMQP: "0", HTTP: "0"}))
	t.Cleanup(func() { brokertest.Check(t, s.Close()) })
	return s
}

// wantAnswers makes each line's call on a new engine. After " => " come the status and, optionally, the body as Go prints it.
func wantAnswers(t *testing.T, lines string) {
	t.Helper()
	s := servedEngine(t)
	for line := range strings.SplitSeq(lines, "\n") {
		call, want, _ := strings.Cut(line, " => ")
		status, body := brokertest.CallAPI(t, s.HTTPURL(), call)
		if got := fmt.Sprintf("%d %v", status, body); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestTheAPIHidesOtherVhosts(t *testing.T) {
	t.Parallel()
	wantAnswers(t, `guest PUT users/ann {"password":"ann","tags":"management"} => 201
guest PUT queues/%2F/secret {} => 201
ann GET queues/%2F/secret => 401
ann GET queues//secret => 404
ann GET queues//secret/bindings => 404
ann GET exchanges//amq.topic => 404
ann GET connections/username/guest => 401
ann GET consumers/%2F => 200 []
ann GET vhost-limits => 200 []
ann GET feature-flags => 200`)
}

func TestTheAPIDeletesTheBindingThatIsNamed(t *testing.T) {
	t.Parallel()
	const between = "bindings/%2F/e/amq.topic/q/q"
	wantAnswers(t, strings.ReplaceAll(`guest PUT queues/%2F/q {} => 201
guest POST B {"routing_key":"~"} => 201
guest POST B {"routing_key":"a%20b"} => 201
guest POST B {"routing_key":"a b"} => 201
guest POST B {"routing_key":"a.#"} => 201
guest POST B {} => 201
guest DELETE B/~ => 204
guest DELETE B/~ => 404
guest DELETE B/a%2520b => 204
guest DELETE B/a.%23 => 204
guest GET B?columns=routing_key => 200 [map[routing_key:~] map[routing_key:a%20b]]`, " B", " "+between))
}

func TestTheAPISortsByABoolean(t *testing.T) {
	t.Parallel()
	wantAnswers(t, `guest PUT queues/%2F/a {"durable":true} => 201
guest PUT queues/%2F/b {} => 201
guest GET queues?sort=durable&columns=name => 200 [map[name:b] map[name:a]]`)
}

func TestTheAPIRefusesAHashThatCannotWork(t *testing.T) {
	t.Parallel()
	wantAnswers(t, `guest PUT users/guest {"password_hash":"plain!","tags":""} => 400
guest PUT users/guest {"password":"a","password_hash":"YWJjZGVm","tags":""} => 400
guest GET version => 200 4.2.5`)
}

func TestTheAPIRefusesALongVhostName(t *testing.T) {
	t.Parallel()
	wantAnswers(t, strings.ReplaceAll(`guest PUT vhosts/LONGEST {} => 201
guest PUT vhosts/LONGESTx {} => 400
guest POST definitions {"vhosts":[{"name":"LONGESTx"}]} => 400
guest GET vhosts/LONGESTx => 404`, "LONGEST", strings.Repeat("v", 255)))
}

func TestAFailedImportMakesNoUsers(t *testing.T) {
	t.Parallel()
	wantAnswers(t, `guest POST definitions {"users":[{"name":"ann"}],"queues":[{"vhost":"absent","name":"q"}]} => 400
guest GET users/ann => 404
guest POST definitions {"users":[{"name":"ann"}],"queues":[{"vhost":"/","name":"q","arguments":{"x-expires":-1}}]} => 400
guest GET users/ann => 200`)
}

func TestUsersAreExportedWhenNoVhostIsLeft(t *testing.T) {
	t.Parallel()
	wantAnswers(t, `guest DELETE vhosts/%2F => 204
guest GET definitions => 200`)
}

func TestAClientCanFindItsOwnConnectionInTheAPI(t *testing.T) {
	t.Parallel()
	s := servedEngine(t)
	for _, cluster := range []string{"stompsh@localhost", "east"} {
		conn := brokertest.Must(amqp.DialConfig(s.AMQPURL(), amqp.Config{Properties: amqp.Table{"connection_name": "mine"}}))
		got := brokertest.MustCallAPI(t, s.HTTPURL(), "guest GET connections?columns=name,user_provided_name,client_properties.connection_name")
		want := fmt.Sprintf(`[{"client_properties":{"connection_name":"mine"},"name":"%s -\u003e %s","user_provided_name":"mine"}]`,
			conn.LocalAddr(), conn.RemoteAddr())
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		overview := brokertest.MustCallAPI(t, s.HTTPURL(), "guest GET overview?columns=cluster_name")
		if conn.Properties["cluster_name"] != cluster || overview != `{"cluster_name":"`+cluster+`"}` {
			t.Errorf("AMQP names the cluster %v, and the API %s", conn.Properties["cluster_name"], overview)
		}
		brokertest.Check(t, conn.Close())
		brokertest.MustCallAPI(t, s.HTTPURL(), `guest PUT cluster-name {"name":"east"}`)
	}
}
