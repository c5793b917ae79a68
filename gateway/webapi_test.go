package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/apiclient"
)

// servedEngine starts an engine with AMQP, STOMP and the management API.
func servedEngine(t *testing.T) *gateway.Server {
	t.Helper()
	return servedWith(t, gateway.EngineOptions{})
}

func servedWith(t *testing.T, options gateway.EngineOptions) *gateway.Server {
	t.Helper()
	server := must(gateway.Serve(newEngine(t, options), gateway.ServeOptions{AMQP: "0", STOMP: "0", HTTP: "0"}))
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

// callAPI makes a request that is written as "USER METHOD PATH BODY". Each user's password is their name.
func callAPI(t *testing.T, base, line string, headers ...string) (status int, body any) {
	t.Helper()
	words := append(strings.SplitN(line, " ", 4), "")
	request, err := http.NewRequestWithContext(t.Context(), words[1], base+"/api/"+words[2], strings.NewReader(words[3]))
	if err != nil {
		t.Fatal(err)
	}
	request.SetBasicAuth(words[0], words[0])
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	_ = json.Unmarshal(text, &body) // Some answers have no body.
	return response.StatusCode, body
}

func TestTheAPIRefusesStrangers(t *testing.T) {
	server := servedEngine(t)
	for _, c := range []struct {
		line    string
		headers []string
		status  int
	}{
		{"guest GET overview", nil, 200},
		{"guest GET overview", []string{"Host", "localhost:1"}, 200},
		{"nobody GET overview", nil, 401},
		{" GET overview", nil, 401},
		{"guest GET overview", []string{"Host", "rebound.example.com"}, 403},
		{"guest GET users", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"guest GET users", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{"guest PUT queues/%2F/q {}", []string{"Origin", "https://example.com"}, 403},
		{"guest PUT queues/%2F/q " + strings.Repeat(" ", 25<<20), []string{"Expect", "100-continue"}, 413},
		{`guest PUT queues/%2F/q {"durable": 5}`, nil, 400},
	} {
		if status, body := callAPI(t, server.HTTPURL(), c.line, c.headers...); status != c.status {
			t.Errorf("%.40s with %v: %d %v", c.line, c.headers, status, body)
		}
	}
}

// wantAnswers makes each line's call on a new engine. After " => " come the status and, optionally, the body as Go prints it.
func wantAnswers(t *testing.T, lines string) {
	t.Helper()
	server := servedEngine(t)
	for line := range strings.SplitSeq(lines, "\n") {
		call, want, _ := strings.Cut(line, " => ")
		status, body := callAPI(t, server.HTTPURL(), call)
		if got := fmt.Sprintf("%d %v", status, body); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestTheAPIHidesOtherVhosts(t *testing.T) {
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
	wantAnswers(t, `guest PUT queues/%2F/a {"durable":true} => 201
guest PUT queues/%2F/b {} => 201
guest GET queues?sort=durable&columns=name => 200 [map[name:b] map[name:a]]`)
}

func TestTheAPIRefusesAHashThatCannotWork(t *testing.T) {
	wantAnswers(t, `guest PUT users/guest {"password_hash":"plain!","tags":""} => 400
guest PUT users/guest {"password":"a","password_hash":"YWJjZGVm","tags":""} => 400
guest GET version => 200 4.2.5`)
}

func TestTheAPIRefusesALongVhostName(t *testing.T) {
	wantAnswers(t, strings.ReplaceAll(`guest PUT vhosts/LONGEST {} => 201
guest PUT vhosts/LONGESTx {} => 400
guest POST definitions {"vhosts":[{"name":"LONGESTx"}]} => 400
guest GET vhosts/LONGESTx => 404`, "LONGEST", strings.Repeat("v", 255)))
}

func TestAFailedImportMakesNoUsers(t *testing.T) {
	wantAnswers(t, `guest POST definitions {"users":[{"name":"ann"}],"queues":[{"vhost":"absent","name":"q"}]} => 400
guest GET users/ann => 404
guest POST definitions {"users":[{"name":"ann"}],"queues":[{"vhost":"/","name":"q","arguments":{"x-expires":-1}}]} => 400
guest GET users/ann => 200`)
}

func TestUsersAreExportedWhenNoVhostIsLeft(t *testing.T) {
	wantAnswers(t, `guest DELETE vhosts/%2F => 204
guest GET definitions => 200`)
}

func TestTheAPIClientBindsToAQueueByDefault(t *testing.T) {
	api := apiclient.New(servedEngine(t).HTTPURL(), guest, nil)
	defer api.Close()
	must(api.DeclareQueue(t.Context(), broker.Queue{Name: "q"}))
	b := broker.Binding{Source: "amq.topic", Destination: "q", Key: "k"}
	check(t, api.Bind(t.Context(), b))
	if !must(api.HasBinding(t.Context(), b)) {
		t.Error("the binding was not made")
	}
	check(t, api.Unbind(t.Context(), b))
	if left := must(api.Bindings(t.Context())); len(left) > 0 {
		t.Errorf("after the unbind there is still %v", left)
	}
}

func TestAPublishIsCheckedWhateverTheUsersHash(t *testing.T) {
	accounts := broker.Accounts{
		Users:       []broker.User{{Name: "ann", PasswordHash: "$2a$04$", Hashing: "bcrypt"}},
		Permissions: []broker.Permission{broker.FullPermission("ann", "/")},
	}
	if err := engine.CheckPublishAs(accounts, "ann", "/", broker.Exchange{Name: "x"}, "k"); err != nil {
		t.Error(err)
	}
}

//nolint:bodyclose // did closes each body.
func TestRabbitHole(t *testing.T) {
	server := servedEngine(t)
	hole, _ := rabbithole.NewClient(server.HTTPURL(), "guest", "guest") // The URL is well formed.
	did := func(response *http.Response, err error) {
		t.Helper()
		if err != nil || response.StatusCode >= 300 {
			t.Fatal(response, err)
		}
		_ = response.Body.Close()
	}
	has := func(fragments ...string) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			for _, fragment := range fragments {
				if text := fmt.Sprintf("%+v", got); err != nil || !strings.Contains(text, fragment) {
					t.Fatalf("no %s in %s: %v", fragment, text, err)
				}
			}
		}
	}
	did(hole.PutVhost("rabbit/hole", rabbithole.VhostSettings{Description: "a burrow"}))
	did(hole.PutUser("alice", rabbithole.UserSettings{Password: "wonder", Tags: rabbithole.UserTags{"management"}}))
	did(hole.UpdatePermissionsIn("rabbit/hole", "alice", rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}))
	did(hole.UpdateTopicPermissionsIn("rabbit/hole", "alice", rabbithole.TopicPermissions{Exchange: "x", Write: "^a", Read: ".*"}))
	did(hole.DeclareExchange("rabbit/hole", "x", rabbithole.ExchangeSettings{Type: "topic"}))
	did(hole.DeclareQueue("rabbit/hole", "q", rabbithole.QueueSettings{Durable: true, Type: "quorum"}))
	did(hole.DeclareBinding("rabbit/hole", rabbithole.BindingInfo{Source: "x", Destination: "q", DestinationType: "queue", RoutingKey: "a.#"}))
	did(hole.PutPolicy("rabbit/hole", "p", rabbithole.Policy{Pattern: "q", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"max-length": 9}}))

	conn, err := amqp.DialConfig(strings.Replace(server.AMQPURL(), "//", "//alice:wonder@", 1), amqp.Config{Vhost: "rabbit/hole"})
	if err != nil {
		t.Fatal(err)
	}
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	channel, _ := conn.Channel()
	deliveries, _ := channel.Consume("q", "tag", false, false, false, false, nil)
	_ = channel.Publish("x", "a.b", false, false, amqp.Publishing{})
	<-deliveries

	has("RabbitMQVersion:4.2.5", "Consumers:1")(hole.Overview())
	has("Name:guest")(hole.Whoami())
	has("Description:a burrow", "MessagesUnacknowledged:1")(hole.GetVhost("rabbit/hole"))
	has("Policy:p", "MessagesUnacknowledged:1")(hole.GetQueue("rabbit/hole", "q"))
	has("TotalCount:1")(hole.PagedListQueuesWithParameters(map[string][]string{"page": {"1"}}))
	has("Name:x", "Type:topic")(hole.ListExchanges())
	has("Type:topic")(hole.GetExchange("rabbit/hole", "x"))
	has("ConsumerTag:tag")(hole.ListConsumers())
	has("User:alice", "UnacknowledgedMessageCount:1")(hole.ListChannels())
	has("Name:alice")(hole.ListUsers())
	has("Write:^a")(hole.ListTopicPermissions())
	has("Name:quorum_queue")(hole.ListFeatureFlags())
	has("Status:ok")(hole.HealthCheckAlarms())
	has("Status:ok")(hole.HealthCheckProtocolListener(rabbithole.AMQP091))
	has("IsRunning:true")(hole.ListNodes())
	exported, err := hole.ListDefinitions()
	has("4.2.5")(exported, err)

	connections, err := hole.ListConnections()
	has("User:alice")(connections, err)
	did(hole.CloseConnection(connections[0].Name))
	has("320")(<-closed, nil)
	bindings, err := hole.ListQueueBindingsBetween("rabbit/hole", "x", "q")
	has("RoutingKey:a.#")(bindings, err)
	did(hole.DeleteBinding("rabbit/hole", bindings[0]))
	did(hole.PurgeQueue("rabbit/hole", "q"))
	did(hole.DeleteUser("alice"))
	did(hole.DeleteVhost("rabbit/hole"))
	exported.Permissions = nil // rabbit-hole has dropped their users and vhosts.
	exported.TopicPermissions = nil
	did(hole.UploadDefinitions(exported))
	has("Name:q", "Policy:p")(hole.ListQueuesIn("rabbit/hole"))
}
