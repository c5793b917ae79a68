package transcribe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/traffic/clients"
)

// stomp returns a frame of the first connection. Each header is name:value.
func stomp(command, body string, headers ...string) event.Frame {
	f := frames.Frame{Command: frames.Command(command), Body: []byte(body)}
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ":")
		f.Headers = append(f.Headers, frames.Header{Name: name, Value: value})
	}
	return event.Frame{Client: "worker", Name: command, Size: len(body), Content: event.Message{Frame: f}}
}

// call returns a client's method on channel 1. Each field's name is followed by its value.
func call(name string, fields ...any) event.Frame {
	f := event.Frame{Client: "worker", Direction: "to_broker", Name: name, Channel: 1}
	for i := 0; i < len(fields); i += 2 {
		var value broker.Value = broker.Bool(true)
		switch given := fields[i+1].(type) {
		case string:
			value = broker.String(given)
		case int:
			value = broker.Int(given)
		case broker.Table:
			value = given
		}
		f.Fields = append(f.Fields, broker.Field{Name: fields[i].(string), Value: value})
	}
	return f
}

func answer(name string, fields ...any) event.Frame {
	f := call(name, fields...)
	f.Direction = "to_client"
	return f
}

func carrying(f event.Frame, queue, body string) event.Frame {
	m := &broker.Message{RoutingKey: queue, Body: []byte(body)}
	f.Size, f.Content = len(body), event.Message{Source: m, Frame: adapter.FrameOf(broker.Delivery{Message: m})}
	return f
}

// transcript is what some traffic leaves behind.
type transcript struct {
	steps, recording string
	remarks          []string
}

func transcribe(t *testing.T, traffic ...event.Frame) transcript {
	t.Helper()
	script, recording := filepath.Join(t.TempDir(), "s.stomp"), filepath.Join(t.TempDir(), "m.jsonl")
	files := brokertest.Must(Create(&outfile.File{Path: script, Kind: outfile.Script}, recording, &secret.Masker{}))
	for _, f := range traffic {
		files.Add(f, f.Content)
	}
	remarks := files.Sync()
	brokertest.Check(t, files.Close())
	_, steps, _ := strings.Cut(string(brokertest.Must(os.ReadFile(script))), "# c1 is worker\nconnect c1\n")
	return transcript{steps, string(brokertest.Must(os.ReadFile(recording))), remarks}
}

func (got transcript) wantSteps(t *testing.T, want string) {
	t.Helper()
	if got.steps != want {
		t.Errorf("got:\n%s\nwant:\n%s", got.steps, want)
	}
}

func TestSTOMPFramesBecomeSteps(t *testing.T) {
	transcribe(t,
		stomp("SEND", "before the login", "destination:/queue/q"),
		stomp("CONNECTED", ""),
		stomp("SUBSCRIBE", "", "id:a", "destination:/queue/q", "ack:client", "receipt:1"),
		stomp("SEND", "two words", "destination:/queue/q", "kind:order", "token:"+secret.Mask),
		stomp("MESSAGE", "two words", "subscription:a", "ack:7"),
		stomp("MESSAGE", "another's", "subscription:a", "ack:8"),
		stomp("ACK", "", "id:8"),
		stomp("NACK", "", "id:7", "requeue:false"),
		stomp("DISCONNECT", ""),
	).wantSteps(t, `@c1 subscribe /queue/q --id a -H ack:client
@c1 send /queue/q 'two words' -H kind:order
@c1 expect message a --skip --body 'two words'
set m2 ${message.n}
# c1 got a message that this script cannot wait for: another's
@c1 nack ${m2} -H requeue:false
disconnect c1
`)
}

func TestAMQPMethodsBecomeSteps(t *testing.T) {
	const madeUp = "amq.gen-abc"
	transcribe(t,
		answer("connection.open-ok"),
		call("queue.declare", "queue", "", "exclusive", true),
		answer("queue.declare-ok", "queue", madeUp),
		call("queue.bind", "source", "amq.direct", "destination", madeUp, "routing-key", "a=b"),
		call("basic.qos", "prefetch-count", 2),
		call("basic.consume", "queue", madeUp),
		answer("basic.consume-ok", "consumer-tag", "t"),
		carrying(call("basic.publish"), madeUp, "x"),
		carrying(answer("basic.deliver", "consumer-tag", "t", "delivery-tag", 1), madeUp, "x"),
		carrying(answer("basic.deliver", "consumer-tag", "t", "delivery-tag", 2), madeUp, "x"),
		call("basic.ack", "delivery-tag", 2, "multiple", true),
		call(clients.ConnectionEnd),
	).wantSteps(t, `@c1 queue declare '' --transient --exclusive
@c1 set q2 ${declared.queue}
@c1 bind amq.direct ${q2} 'a=b'
@c1 subscribe /amq/queue/${q2} --id s3 --ack client-individual --prefetch 2
@c1 send /amq/queue/${q2} x
@c1 expect message s3 --skip --body x
set m4 ${message.n}
@c1 expect message s3 --skip --body x
set m5 ${message.n}
@c1 ack ${m4}
@c1 ack ${m5}
crash c1
`)
}

func TestARefusalIsExpectedOnlyOfTheStepThatCausedIt(t *testing.T) {
	transcribe(t,
		answer("connection.open-ok"),
		call("queue.purge", "queue", "absent"),
		answer("channel.close", "reply-code", 404, "class-id", 50),
		call("queue.purge", "queue", "q"),
		call("queue.declare", "queue", "absent", "passive", true),
		answer("channel.close", "reply-code", 404, "class-id", 50),
		call("queue.purge", "queue", "r"),
		answer("channel.close", "reply-code", 406, "class-id", 60, "method-id", 80),
	).wantSteps(t, "@c1 queue purge absent\nexpect error not_found\n@c1 queue purge q\n@c1 queue purge r\n")
}

func TestAClientsTextIsNeverReadAsAVariable(t *testing.T) {
	arguments := broker.Table{{Name: "note", Value: broker.String("${run}^@")}}
	transcribe(t, answer("connection.open-ok"), call("queue.declare", "queue", "${run}", "durable", true, "arguments", arguments)).
		wantSteps(t, `@c1 queue declare '${run}' note:="\u0024{run}\u005e@"`+"\n")
}

func TestAMessageIsRecordedOnceThoughItPassesTwice(t *testing.T) {
	delivery := func(body, id string) event.Frame {
		return stomp("MESSAGE", body, "destination:/topic/t", "subscription:"+id, "message-id:1")
	}
	got := transcribe(t,
		stomp("CONNECTED", ""),
		stomp("SEND", "seen", "destination:/topic/t", "receipt:1"), delivery("seen", "a"), delivery("seen", "b"),
		delivery("foreign", "a"),
		stomp("SEND", "twice", "destination:/topic/t"), delivery("twice", "a"), delivery("twice", "a"),
	).recording
	for text, want := range map[string]int{`"seen"`: 1, `"foreign"`: 1, `"twice"`: 2, "receipt": 0} {
		if count := strings.Count(got, text); count != want {
			t.Errorf("%s is there %d times, want %d:\n%s", text, count, want, got)
		}
	}
}

func TestWhatDoesNotFitIsLeftOutWithARemark(t *testing.T) {
	cut := stomp("SEND", "the start", "destination:/queue/q")
	cut.Size++
	got := transcribe(t, stomp("CONNECTED", ""), cut, cut)
	if got.steps != "" || got.recording != "" || len(got.remarks) != 1 || !strings.Contains(got.remarks[0], "left out") {
		t.Errorf("got %+v", got)
	}

	// A script with a gap would mislead, so it also leaves out what follows.
	huge := stomp("BEGIN", "", "transaction:t")
	huge.Size = maxScriptBytes
	got = transcribe(t, stomp("CONNECTED", ""), huge, stomp("DISCONNECT", ""))
	if got.steps != "" || len(got.remarks) != 1 || !strings.Contains(got.remarks[0], "ends there") {
		t.Errorf("got %+v", got)
	}
}
