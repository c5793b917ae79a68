package webapi_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/server"
)

const shovelFile = `{"queues":[{"vhost":"/","name":"q"}],` +
	`"parameters":[{"vhost":"/","component":"shovel","name":"s","value":{"src-uri":"amqp://a:hunter2@b"}}]}`

func TestTheAPIRefusesWhatItWillNotRun(t *testing.T) {
	t.Parallel()
	api := servedEngine(t).HTTPURL()
	for _, line := range []string{
		`guest PUT parameters/shovel/%2F/s {"value":{"src-uri":"amqp://a:hunter2@b"}}`,
		`guest PUT parameters/federation-upstream/%2F/s {"value":{"uri":"amqp://a:hunter2@b"}}`,
		"guest POST definitions " + shovelFile,
		"guest POST definitions/%2F " + shovelFile,
	} {
		status, body := brokertest.CallAPI(t, api, line)
		if reason := fmt.Sprint(body); status != 400 || !strings.Contains(reason, "'s' is refused") || strings.Contains(reason, "hunter2") {
			t.Errorf("%s: %d %s", line, status, reason)
		}
	}
	if kept := brokertest.MustCallAPI(t, api, "guest GET parameters") + brokertest.MustCallAPI(t, api, "guest GET queues"); kept != "[][]" {
		t.Errorf("the refused calls left %s", kept)
	}
}

func TestLimitsAndParametersOutliveTheProcess(t *testing.T) {
	t.Parallel()
	options := engine.Options{DataDir: t.TempDir()}
	run := func(calls string) string {
		e := brokertest.Must(engine.Open(options))
		s := brokertest.Must(server.Listen(e, server.Options{HTTP: "0"}))
		last := brokertest.MustCallAPI(t, s.HTTPURL(), calls)
		brokertest.Check(t, s.Close())
		brokertest.Check(t, e.Close())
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
