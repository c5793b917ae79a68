package webapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

//nolint:bodyclose // did closes each body.
func TestRabbitHole(t *testing.T) {
	t.Parallel()
	s := servedEngine(t)
	hole, _ := rabbithole.NewClient(s.HTTPURL(), "guest", "guest") // The URL is well formed.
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

	conn, err := amqp.DialConfig(strings.Replace(s.AMQPURL(), "//", "//alice:wonder@", 1), amqp.Config{Vhost: "rabbit/hole"})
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
