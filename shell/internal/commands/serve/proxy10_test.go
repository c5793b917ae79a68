package serve_test

import (
	"path/filepath"
	"testing"

	"stompsh/shell/internal/shelltest"
)

const session10 = `queue declare jobs
bind amq.topic jobs t --allow-diversion
subscribe /amq/queue/jobs --ack client-individual
send /topic/t '{"n": 1}' -H Authorization:s3cret -H author:ann
expect message
ack`

func TestAProxyShowsAndSavesAMQP10ButNoSecret(t *testing.T) {
	t.Parallel()
	s := shelltest.StartServer(t, "STOMPSH_PASSWORD=s3cret "+shelltest.ServeAll+" --user ann")
	script, record := filepath.Join(t.TempDir(), "s.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
	w := shelltest.StartWatcher(t, "proxy", "0", "-b", s.AMQP, "--script", script, "--record", record)
	shelltest.Run(session10, "--protocol", "amqp10", "-b", shelltest.WithLogin(w.URL, "ann:s3cret")).Want(t, 0)
	w.Stop().Want(t, 0, `"user":"ann"`, `"name":"queue.bind"`, `"direction":"to_broker","name":"transfer"`, `"author":"ann"`).
		Lacks(t, "s3cret", "cannot be decoded")

	shelltest.Run("", "run", script).Want(t, 0, "-H author:", "ok: #1", "acknowledged #1").Lacks(t, "s3cret", "Authorization")
	shelltest.Run("subscribe /topic/t\nreplay "+record+"\nexpect message -H Authorization:s3cret --where '.sections != null'\nexpect none").Want(t, 0)
}

func TestAScriptWatchesAClientOfAMQP10(t *testing.T) {
	t.Parallel()
	shelltest.Run(`proxy 0 --where '.sections."application-properties".n == "7"'
connect app ${proxy.url}
@app queue declare jobs
@app subscribe /amq/queue/jobs --ack client-individual
@app send /amq/queue/jobs first
@app send /amq/queue/jobs second -H n:7
expect frame queue.declare --where '.fields.queue == "jobs"'
expect frame transfer --where '.body == "second" and .direction == "to_client" and .routing_key == "jobs"'
clients
disconnect app
expect finding unacked-at-close`, "--protocol", "amqp10", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP).
		Want(t, 0, "← transfer channel=1 address=/queues/jobs", "n:7 -- second", "amqp10", "jobs (2 received, 2 unacked)", "/queue/jobs ×2").
		Lacks(t, "-- first", "→ attach")
}

func TestAMessageThatRabbitMQCannotConvertIsFoundOverSTOMP(t *testing.T) {
	t.Parallel()
	shelltest.Run(`listen --stomp 0 --quiet
connect app ${listen.stomp}
@app send /queue/jobs fine -H type:uuid
expect finding unconvertible --absent
@app send /queue/jobs plain -H type:amqp-1.0
expect finding unconvertible`).Want(t, 0, "for a consumer of AMQP 1.0", "its body is not in that encoding")
}

func TestTraceShowsAListenersClientOfAMQP10AsTheProxyDoes(t *testing.T) {
	t.Parallel()
	shelltest.Run(`listen --amqp 0 --quiet
connect app ${listen.amqp} --protocol amqp10
trace on
@app queue declare jobs
@app send /amq/queue/jobs hello`, "-o", "json").
		Want(t, 0, `"outside":true,"layer":"frame out","name":"queue.declare"`, `"outside":true,"layer":"frame in","name":"management.answer"`).
		Lacks(t, "$me")
}
