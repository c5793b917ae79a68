package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/transports/apiclient"
)

const shovelFile = `{"queues":[{"vhost":"/","name":"q"}],` +
	`"parameters":[{"vhost":"/","component":"shovel","name":"s","value":{"src-uri":"amqp://a:hunter2@b"}}]}`

func TestTheAPIRefusesWhatItWillNotRun(t *testing.T) {
	api := servedEngine(t).HTTPURL()
	for _, line := range []string{
		`guest PUT parameters/shovel/%2F/s {"value":{"src-uri":"amqp://a:hunter2@b"}}`,
		`guest PUT parameters/federation-upstream/%2F/s {"value":{"uri":"amqp://a:hunter2@b"}}`,
		"guest POST definitions " + shovelFile,
		"guest POST definitions/%2F " + shovelFile,
	} {
		status, body := callAPI(t, api, line)
		if reason := fmt.Sprint(body); status != 400 || !strings.Contains(reason, "'s' is refused") || strings.Contains(reason, "hunter2") {
			t.Errorf("%s: %d %s", line, status, reason)
		}
	}
	if kept := mustCall(t, api, "guest GET parameters") + mustCall(t, api, "guest GET queues"); kept != "[][]" {
		t.Errorf("the refused calls left %s", kept)
	}
}

func TestImportLeavesAShovelOutWithARemark(t *testing.T) {
	api := apiclient.New(servedEngine(t).HTTPURL(), broker.Login{User: "guest", Password: "guest"}, nil)
	defer api.Close()
	for _, admin := range []broker.Admin{newEngine(t, gateway.EngineOptions{}).View("/"), api} {
		all := must(definitions.Parse([]byte(shovelFile)))
		all[0].Limits = broker.UsageLimits{broker.MaxQueues: 1}
		remarks := must(admin.Import(t.Context(), all))
		if fmt.Sprint(remarks) != "[shovel 's' was left out: runtime parameters are not imported]" {
			t.Errorf("the remarks are %q", remarks)
		}
		d := must(admin.Export(t.Context(), false))[0]
		if len(d.Queues) != 1 || len(d.Parameters) != 0 || d.Limits[broker.MaxQueues] != 1 {
			t.Errorf("imported %+v", d)
		}
	}
}

func TestExportSaysWhenParametersAreUnknown(t *testing.T) {
	base := servedEngine(t).HTTPURL()
	mustCall(t, base, `guest PUT vhost-limits/%2F/max-queues {"value":4}
		guest PUT parameters/federation-upstream-set/%2F/set {"value":[{"upstream":"u"}]}`)
	for tag, want := range map[string]string{
		broker.Administrator: "[federation-upstream-set 'set']",
		broker.Policymaker:   "[federation-upstream-set 'set']",
		broker.Management:    "[]user 'ann' lacks the policymaker tag",
	} {
		mustCall(t, base, `guest PUT users/ann {"password":"ann","tags":"`+tag+`"}
			guest PUT permissions/%2F/ann {"configure":"","write":"","read":""}`)
		api := apiclient.New(base, broker.Login{User: "ann", Password: "ann"}, nil)
		d := must(api.Export(t.Context(), true))[0]
		api.Close()
		if got := fmt.Sprint(d.Parameters) + d.ParametersUnknown; got != want || d.Limits[broker.MaxQueues] != 4 {
			t.Errorf("%s got %s, and the limits %v", tag, got, d.Limits)
		}
	}
}

func TestLimitsAndParametersOutliveTheProcess(t *testing.T) {
	options := gateway.EngineOptions{DataDir: t.TempDir()}
	run := func(calls string) string {
		engine := newEngine(t, options)
		server := must(gateway.Serve(engine, gateway.ServeOptions{HTTP: "0"}))
		last := mustCall(t, server.HTTPURL(), calls)
		check(t, server.Close())
		check(t, engine.Close())
		return last
	}
	before := run(`guest PUT vhost-limits/%2F/max-queues {"value":4}
		guest PUT user-limits/guest/max-channels {"value":5}
		guest PUT parameters/federation-upstream-set/%2F/set {"value":[{"upstream":"u"}]}
		guest PUT cluster-name {"name":"east"}
		guest PUT global-parameters/dropped {"value":1}
		guest PUT global-parameters/kept {"value":[["a",null]]}
		guest DELETE global-parameters/dropped
		guest GET definitions`)
	for _, want := range []string{`"max-queues":4`, `"max-channels":5`, `"upstream":"u"`, `"east"`, `[["a",null]]`} {
		if !strings.Contains(before, want) {
			t.Errorf("%s is not in %s", want, before)
		}
	}
	if after := run("guest GET definitions"); after != before {
		t.Errorf("%s\nbecame\n%s", before, after)
	}
}

func TestAClientCanFindItsOwnConnectionInTheAPI(t *testing.T) {
	server := servedEngine(t)
	for _, cluster := range []string{"stompsh@localhost", "east"} {
		conn := must(amqp.DialConfig(server.AMQPURL(), amqp.Config{Properties: amqp.Table{"connection_name": "mine"}}))
		got := mustCall(t, server.HTTPURL(), "guest GET connections?columns=name,user_provided_name,client_properties.connection_name")
		want := fmt.Sprintf(`[{"client_properties":{"connection_name":"mine"},"name":"%s -\u003e %s","user_provided_name":"mine"}]`,
			conn.LocalAddr(), conn.RemoteAddr())
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		overview := mustCall(t, server.HTTPURL(), "guest GET overview?columns=cluster_name")
		if conn.Properties["cluster_name"] != cluster || overview != `{"cluster_name":"`+cluster+`"}` {
			t.Errorf("AMQP names the cluster %v, and the API %s", conn.Properties["cluster_name"], overview)
		}
		check(t, conn.Close())
		mustCall(t, server.HTTPURL(), `guest PUT cluster-name {"name":"east"}`)
	}
}
