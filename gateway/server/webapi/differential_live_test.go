//go:build live

package webapi_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker/brokertest"
)

const apiSetUp = `guest PUT vhosts/pv {"description":"d","tags":"a,b"}
guest PUT users/pm {"password":"pm","tags":"management"}
guest PUT users/pp {"password":"pp","tags":["policymaker"]}
guest PUT users/po {"password":"po","tags":"monitoring"}
guest PUT users/pa {"password":"pa","tags":"administrator"}
guest PUT users/pn {"password":"pn","tags":""}
guest PUT users/px {"password":"px"}
guest PUT users/px {"password_hash":"plain!","tags":""}
guest PUT users/px {"password":"px","password_hash":"YWJjZGVm","tags":""}
guest PUT permissions/pv/pm {"configure":"^m","write":"^m|amq.topic","read":"^m|amq.topic"}
guest PUT permissions/pv/pp {"configure":"","write":"","read":""}
guest PUT permissions/pv/pp {"configure":"","write":"","read":".*"}
guest PUT permissions/pv/zz {"configure":"","write":"","read":""}
guest PUT permissions/pv/pn {"configure":"(","write":"","read":""}
guest PUT topic-permissions/pv/pm {"exchange":"amq.topic","write":"^{username}","read":"^b"}
guest PUT queues/pv/mq {"durable":true,"arguments":{"x-max-length":5}}
guest PUT queues/pv/mq {"durable":false}
guest PUT queues/pv/other {"durable":true}
guest PUT queues/zz/q {}
guest PUT queues/pv/q {
guest PUT exchanges/pv/mx {"type":"topic"}
guest PUT exchanges/pv/my {"type":"nonsense"}
guest PUT exchanges/pv/local {"type":"x-local-random"}
guest POST bindings/pv/e/local/q/other {"routing_key":"k"}
guest POST bindings/pv/e/mx/q/mq {"routing_key":"a.#~ b"}
guest POST bindings/pv/e/mx/q/zz {}
guest POST exchanges/pv/amq.default/publish {"properties":{"priority":0,"headers":{"a":1},"timestamp":5},"routing_key":"mq","payload":"hello","payload_encoding":"string"}
guest POST exchanges/pv/amq.default/publish {"properties":{},"routing_key":"mq","payload":"/w==","payload_encoding":"base64"}
guest POST exchanges/pv/mx/publish {"properties":{},"routing_key":"none","payload":"","payload_encoding":"string"}
guest POST exchanges/pv/mx/publish {"routing_key":"mq"}
guest POST queues/pv/mq/get {"count":2,"ackmode":"ack_requeue_true","encoding":"auto","truncate":3}
guest PUT policies/pv/p {"pattern":"^m","definition":{"message-ttl":500000}}
guest PUT operator-policies/pv/p {"pattern":"^m","definition":{"max-length":7}}
guest PUT vhosts/pv {"description":"d","tags":"a,b","tracing":"false"}
guest PUT vhost-limits/pv/max-queues {"value":2}
guest PUT queues/pv/third {"durable":true}
guest PUT queues/pv/other {"durable":true}
guest POST definitions/pv {"queues":[{"name":"third"}]}
guest PUT vhost-limits/pv/max-queues {"value":50}
guest PUT vhost-limits/pv/max-channels {"value":1}
guest PUT vhost-limits/pv/max-queues {"value":"1"}
guest PUT vhost-limits/pv/max-queues {}
guest PUT vhost-limits/zz/max-queues {"value":1}
guest DELETE vhost-limits/zz/max-queues
guest PUT vhost-limits/pv/max-connections {"value":0}
guest GET aliveness-test/pv
guest POST exchanges/pv/mx/publish {"properties":{},"routing_key":"none","payload":"","payload_encoding":"string"}
guest POST queues/pv/other/get {"count":1,"ackmode":"ack_requeue_false","encoding":"auto"}
guest PUT queues/pv/other {"durable":true}
guest PUT vhost-limits/pv/max-connections {"value":-1}
guest PUT user-limits/pm/max-connections {"value":0}
pm GET aliveness-test/pv
guest DELETE user-limits/pm/max-connections
guest PUT user-limits/pm/max-channels {"value":9}
guest PUT users/pm {"password":"pm","tags":"management","limits":{"max-channels":1}}
guest PUT user-limits/pm/max-queues {"value":1}
guest PUT user-limits/zz/max-channels {"value":1}
guest DELETE user-limits/zz/max-channels
guest PUT parameters/nonsense/pv/x {"value":1}
guest PUT parameters/vhost-limits/zz/limits {"value":{}}
guest DELETE parameters/vhost-limits/pv/zz
guest PUT global-parameters/pv {"value":{"a":[1,"b"]}}
guest PUT global-parameters/pv {}
guest PUT feature-flags/quorum_queue/enable {}
guest PUT feature-flags/zz/enable {}`

// apiReads are made as each user.
const apiReads = `whoami vhosts/pv cluster-name nodes?columns=running users/pm users/zz users/pm/permissions
permissions/pv/pm topic-permissions/pv/pm topic-permissions/pv/pp vhosts/pv/permissions exchanges/pv exchanges/pv/mx exchanges/pv/amq.default
exchanges/zz queues/pv queues/pv/mq queues/pv/zz queues/pv?page=2&page_size=1 queues/pv?page=9 queues/pv?page=1&page_size=501
queues/pv?columns=name,message_stats.publish&sort=name&sort_reverse=true queues/pv?page=1&name=^M&use_regex=true bindings/pv
queues/pv/mq/bindings exchanges/pv/mx/bindings/source bindings/pv/e/mx/q/mq policies/pv policies/pv/p operator-policies/pv
operator-policies/pv/p vhosts/pv/connections vhosts/pv/channels consumers/pv definitions/pv aliveness-test/pv
health/checks/alarms health/checks/virtual-hosts health/checks/port-listener/1 overview?columns=product_name,rabbitmq_version,rates_mode
vhost-limits/pv connections/username/nobody feature-flags/zz/zz nonsense
vhost-limits/zz user-limits/pm user-limits/pp user-limits/zz parameters/vhost-limits/pv parameters/vhost-limits/pv/limits
parameters/operator_policy/pv/p parameters/shovel/pv/zz global-parameters/pv global-parameters/zz auth version
nodes?columns=type,partitions,being_drained,disk_free_alarm health/checks/below-node-connection-limit
health/checks/certificate-expiration/1/days health/checks/certificate-expiration/x/days health/checks/certificate-expiration/1/eons`

// apiWrites are made as each user.
const apiWrites = `PUT queues/pv/m2 {}
PUT queues/pv/q2 {}
PUT queues/pv/m3 {"arguments":{"x-dead-letter-exchange":"elsewhere"}}
PUT exchanges/pv/m4 {"arguments":{"alternate-exchange":"elsewhere"}}
POST bindings/pv/e/amq.topic/q/mq {"routing_key":"b"}
POST bindings/pv/e/amq.topic/q/mq {"routing_key":"c"}
DELETE bindings/pv/e/amq.topic/q/mq/b
POST exchanges/pv/amq.topic/publish {"properties":{},"routing_key":"pm.1","payload":"","payload_encoding":"string"}
POST exchanges/pv/amq.topic/publish {"properties":{},"routing_key":"po.1","payload":"","payload_encoding":"string"}
POST exchanges/pv/amq.default/publish {"properties":{},"routing_key":"zz","payload":"","payload_encoding":"string"}
POST queues/pv/other/get {"count":1,"ackmode":"ack_requeue_false","encoding":"auto"}
DELETE queues/pv/other/contents
DELETE queues/pv/mq?if-empty=true
DELETE queues/pv/m2
DELETE exchanges/pv/amq.topic
PUT policies/pv/p2 {"pattern":"^z","definition":{"max-length":1}}
DELETE policies/pv/p2
PUT operator-policies/pv/p2 {"pattern":"^z","definition":{"max-length":1}}
PUT users/py {"password":"py","tags":""}
DELETE users/py
POST users/bulk-delete {"users":["py"]}
PUT vhost-limits/pv/max-queues {"value":60}
DELETE user-limits/pp/max-channels
PUT global-parameters/pv2 {"value":1}
DELETE global-parameters/pv2
POST queues/pv`

// ownFields differ between any two brokers.
var ownFields = []string{
	"node", "password_hash", "stompsh_version", "peer_port", "port", "connected_at", "connection_name", "total_count", "reason", "error", "rate",
	"cluster_state",
}

// unlike returns a path at which the engine gives something that RabbitMQ does not, or "".
func unlike(path string, engine, rabbit any) string {
	switch mine := engine.(type) {
	case map[string]any:
		theirs, _ := rabbit.(map[string]any)
		for name, value := range mine {
			ofAddresses := name == "name" && strings.ContainsAny(fmt.Sprint(value), ">@")
			// RabbitMQ has a counter only once it has counted, and in some runs it never counts the publishes made through its API.
			mayLack := value == 0.0 || strings.HasSuffix(name, "_details") || name == "publish"
			uncounted := strings.HasSuffix(path, "message_stats") && theirs[name] == nil && mayLack
			if d := unlike(path+"."+name, value, theirs[name]); d != "" && !slices.Contains(ownFields, name) && !ofAddresses && !uncounted {
				return d
			}
		}
		return ""
	case []any:
		theirs, _ := rabbit.([]any)
		if len(mine) != len(theirs) {
			break
		}
		for i := range mine {
			if !slices.ContainsFunc(theirs, func(other any) bool { return unlike(path, mine[i], other) == "" }) {
				return unlike(path, mine[i], theirs[i])
			}
		}
		return ""
	}
	if reflect.DeepEqual(engine, rabbit) {
		return ""
	}
	return fmt.Sprintf("%s is %.200v, and on RabbitMQ %.200v", path, engine, rabbit)
}

func TestLiveAPIDifferential(t *testing.T) {
	s := servedEngine(t)
	rabbit := brokertest.Live(t, "API")
	users := []string{"pn", "pm", "pp", "po", "pa", "guest"}
	// pv stands for a name that is new in each run, so that no counter of an earlier run can show.
	vhost := fmt.Sprint("pv", time.Now().UnixMilli())
	cleanUp := func() {
		for _, path := range []string{"vhosts/" + vhost, "global-parameters/" + vhost, "users/pn", "users/pm", "users/pp", "users/po", "users/pa"} {
			brokertest.CallAPI(t, rabbit, "guest DELETE "+path)
		}
	}
	cleanUp()
	defer cleanUp()
	compare := func(line string) string {
		line = strings.ReplaceAll(line, "/pv", "/"+vhost)
		status, body := brokertest.CallAPI(t, s.HTTPURL(), line)
		theirStatus, theirBody := brokertest.CallAPI(t, rabbit, line)
		if status != theirStatus {
			return fmt.Sprintf("%s: %d %.100v, and on RabbitMQ %d %.100v", line, status, body, theirStatus, theirBody)
		}
		if d := unlike("", body, theirBody); d != "" && status < 300 {
			return line + ": " + d
		}
		return ""
	}
	report := func(difference string) {
		if difference != "" {
			t.Error(difference)
		}
	}
	for line := range strings.SplitSeq(apiSetUp, "\n") {
		report(compare(line))
	}
	for _, url := range []string{s.AMQPURL(), brokertest.Live(t, "AMQP")} {
		conn, err := amqp.DialConfig(url, amqp.Config{Vhost: vhost, Properties: amqp.Table{"connection_name": "worker"}})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		channel, _ := conn.Channel()
		_ = channel.Qos(1, 0, false)
		deliveries, _ := channel.Consume("mq", "tag", false, false, false, false, nil)
		<-deliveries
	}
	// RabbitMQ's statistics take some seconds to catch up.
	settled := time.Now().Add(30 * time.Second)
	for _, user := range users {
		for path := range strings.FieldsSeq(apiReads) {
			difference := compare(user + " GET " + path)
			for difference != "" && time.Now().Before(settled) {
				time.Sleep(250 * time.Millisecond)
				difference = compare(user + " GET " + path)
			}
			report(difference)
		}
	}
	for _, user := range users {
		for line := range strings.SplitSeq(apiWrites, "\n") {
			report(compare(user + " " + line))
		}
	}
}
