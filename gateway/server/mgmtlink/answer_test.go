package mgmtlink

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

// connect returns a connection of a user who has rights only on names that start with own.
func connect(t *testing.T) *engine.Conn {
	e := engine.New(engine.Options{StopClock: true})
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	brokertest.Check(t, e.SetAccounts(t.Context(), broker.Accounts{
		Users:       []broker.User{{Name: "app"}},
		Permissions: []broker.Permission{{User: "app", Vhost: "/", Configure: "^own", Write: "^own", Read: "^own"}},
	}))
	return brokertest.Must(e.Admit(engine.Identity{Name: "app"}, engine.Arrival{Vhost: "/"}, nil))
}

// ask returns the status and the body, or the error that ends the session.
func ask(t *testing.T, conn *engine.Conn, line string, body []byte) string {
	method, path, _ := strings.Cut(line, " ")
	request := amqp10.Sections{
		Properties: &amqp10.Properties{Subject: method, To: path, ReplyTo: "$me"},
		Body:       append([]byte{0, 0x53, byte(amqp10.DescribesValue)}, body...),
	}
	m, err := Answer(t.Context(), conn, amqp10.Message{Bare: request.Append(nil)})
	if err != nil {
		return string(err.Condition)
	}
	answer := brokertest.Must(amqp10.ParseSections(m.Bare))
	return fmt.Sprint(answer.Properties.Subject, " ", amqp10.Text(brokertest.Must(amqp10.SectionValues(answer.Body))[0]))
}

var (
	arguments = entry("arguments", amqp10.Map{entry("n", amqp10.Int(1))})
	requests  = []struct {
		line string
		body amqp10.Value
		want string
	}{
		{"GET /queues/own+%2Fq", nil, "404"},
		{"PUT /queues/own+%2Fq", amqp10.Map{}, `201 {"leader": "stompsh@localhost", "message_count": 0, "consumer_count": 0, "name": "own+/q"`},
		{"PUT /queues/own+%2Fq", amqp10.Map{}, "200"},
		{"PUT /queues/own+%2Fq", amqp10.Map{entry("durable", amqp10.Bool(false))}, "409"},
		{"PUT /queues/own", amqp10.Map{entry("colour", amqp10.Bool(false))}, "400"},
		{"PUT /queues/own" + strings.Repeat("g", 300), amqp10.Map{}, "40"},
		{"PUT /queues/amq.q", amqp10.Map{}, "403"},
		{"PUT /exchanges/own", amqp10.Map{}, "204"},
		{"POST /bindings", amqp10.Map{
			entry("source", amqp10.String("own")), entry("destination_queue", amqp10.String("own+/q")),
			entry("binding_key", amqp10.String("k")), arguments,
		}, "204"},
		{"DELETE /bindings/src=own;dstq=own%2B%2Fq;key=k;args=", nil, "204"},
		{"GET /bindings?src=own&dstq=own%2B%2Fq&key=k", nil, `200 [{"source": "own"`},
		{"DELETE /bindings/src=own;dstq=own%2B%2Fq;key=k;args=" + hashOf(broker.Table{{Name: "n", Value: broker.Int32(1)}}), nil, "204"},
		{"GET /bindings?src=own&dstq=own%2B%2Fq&key=k", nil, "200 []"},
		{"DELETE /queues/own+%2Fq%0A/messages", nil, "404"},
		{"DELETE /queues/own+%2Fq", nil, `200 {"message_count": 0}`},
		{"PUT /queues/other", amqp10.Map{}, "amqp:unauthorized-access"},
		{"DELETE /queues/other/messages", nil, "amqp:unauthorized-access"},
		{"DELETE /exchanges/other", nil, "amqp:unauthorized-access"},
		{"PUT /exchanges/own2", amqp10.Map{entry("arguments", amqp10.Map{entry("alternate-exchange", amqp10.String("other"))})},
			"amqp:unauthorized-access"},
		{"GET /exchanges/own", nil, "amqp:internal-error"},
	}
)

func TestEachRequestIsAnswered(t *testing.T) {
	conn := connect(t)
	for _, r := range requests {
		if got := ask(t, conn, r.line, amqp10.Append(nil, r.body)); !strings.HasPrefix(got, r.want) {
			t.Errorf("%s: got %s, want %s", r.line, got, r.want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, r := range requests {
		f.Add(r.line, amqp10.Append(nil, r.body))
	}
	f.Fuzz(func(t *testing.T, line string, body []byte) {
		conn := connect(t)
		ask(t, conn, line, body)
		if got := ask(t, conn, "GET /queues/other", amqp10.Append(nil, nil)); !strings.HasPrefix(got, "404") {
			t.Errorf("a queue that the user may not declare: %s", got)
		}
	})
}
