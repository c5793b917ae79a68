package apiclient_test

import (
	"fmt"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/server"
	"stompsh/gateway/transports/apiclient"
)

// serveAPI starts an engine, and returns the URL of its management API.
func serveAPI(t *testing.T) string {
	t.Helper()
	e := engine.New(engine.Options{})
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	s := brokertest.Must(server.Listen(e, server.Options{HTTP: "0"}))
	t.Cleanup(func() { brokertest.Check(t, s.Close()) })
	return s.HTTPURL()
}

const shovelFile = `{"queues":[{"vhost":"/","name":"q"}],` +
	`"parameters":[{"vhost":"/","component":"shovel","name":"s","value":{"src-uri":"amqp://a:hunter2@b"}}]}`

func TestImportLeavesAShovelOutWithARemark(t *testing.T) {
	t.Parallel()
	api := apiclient.New(serveAPI(t), brokertest.Guest, nil)
	defer api.Close()
	e := engine.New(engine.Options{})
	defer func() { brokertest.Check(t, e.Close()) }()
	for _, admin := range []broker.Admin{e.View("/"), api} {
		all := brokertest.Must(definitions.Parse([]byte(shovelFile)))
		all[0].Limits = broker.UsageLimits{broker.MaxQueues: 1}
		remarks := brokertest.Must(admin.Import(t.Context(), all))
		if fmt.Sprint(remarks) != "[shovel 's' was left out: runtime parameters are not imported]" {
			t.Errorf("the remarks are %q", remarks)
		}
		d := brokertest.Must(admin.Export(t.Context(), false))[0]
		if len(d.Queues) != 1 || len(d.Parameters) != 0 || d.Limits[broker.MaxQueues] != 1 {
			t.Errorf("imported %+v", d)
		}
	}
}

func TestExportSaysWhenParametersAreUnknown(t *testing.T) {
	t.Parallel()
	base := serveAPI(t)
	brokertest.MustCallAPI(t, base, `guest PUT vhost-limits/%2F/max-queues {"value":4}
		guest PUT parameters/federation-upstream-set/%2F/set {"value":[{"upstream":"u"}]}`)
	for tag, want := range map[string]string{
		broker.Administrator: "[federation-upstream-set 'set']",
		broker.Policymaker:   "[federation-upstream-set 'set']",
		broker.Management:    "[]user 'ann' lacks the policymaker tag",
	} {
		brokertest.MustCallAPI(t, base, `guest PUT users/ann {"password":"ann","tags":"`+tag+`"}
			guest PUT permissions/%2F/ann {"configure":"","write":"","read":""}`)
		api := apiclient.New(base, broker.Login{User: "ann", Password: "ann"}, nil)
		d := brokertest.Must(api.Export(t.Context(), true))[0]
		api.Close()
		if got := fmt.Sprint(d.Parameters) + d.ParametersUnknown; got != want || d.Limits[broker.MaxQueues] != 4 {
			t.Errorf("%s got %s, and the limits %v", tag, got, d.Limits)
		}
	}
}

func TestTheAPIClientBindsToAQueueByDefault(t *testing.T) {
	t.Parallel()
	api := apiclient.New(serveAPI(t), brokertest.Guest, nil)
	defer api.Close()
	brokertest.Must(api.DeclareQueue(t.Context(), broker.Queue{Name: "q"}))
	b := broker.Binding{Source: "amq.topic", Destination: "q", Key: "k"}
	brokertest.Check(t, api.Bind(t.Context(), b))
	if !brokertest.Must(api.HasBinding(t.Context(), b)) {
		t.Error("the binding was not made")
	}
	brokertest.Check(t, api.Unbind(t.Context(), b))
	if left := brokertest.Must(api.Bindings(t.Context())); len(left) > 0 {
		t.Errorf("after the unbind there is still %v", left)
	}
}
