//go:build live

package bulk_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp10 "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// specimen is a message of one protocol. crashes is true if RabbitMQ cannot deliver it over the other.
type specimen struct {
	over091 amqp.Publishing
	over10  *amqp10.Message
	crashes bool
}

func data(text string) [][]byte { return [][]byte{[]byte(text)} }

var (
	plain091  = specimen{over091: amqp.Publishing{Body: []byte("plain"), MessageId: "m", ReplyTo: "a b", Headers: amqp.Table{"b": int32(1), "a": "x"}}}
	nested091 = specimen{over091: amqp.Publishing{
		Body: []byte("nested"), DeliveryMode: 1, Headers: amqp.Table{"t": amqp.Table{"n": int8(1)}, "bytes": []byte("b")},
	}}
	subject10 = specimen{over10: &amqp10.Message{
		Header:     &amqp10.MessageHeader{Durable: true, Priority: 4},
		Properties: &amqp10.MessageProperties{MessageID: uint64(7), Subject: new("s"), CorrelationID: []byte{1}},
		Data:       data(`{"n": 1}`),
	}}
	// Only the second view tells this one from a message of 0-9-1.
	typed10 = specimen{over10: &amqp10.Message{ApplicationProperties: map[string]any{"b": []byte("text")}, Data: data("typed")}}
	uuid10  = specimen{crashes: true, over10: &amqp10.Message{ApplicationProperties: map[string]any{"id": amqp10.UUID{1}}, Data: data("uuid")}}

	decimal091 = specimen{crashes: true, over091: amqp.Publishing{Body: []byte("decimal"), Headers: amqp.Table{"d": amqp.Decimal{Scale: 1, Value: 5}}}}

	mixed = []specimen{
		plain091, subject10, nested091, typed10,
		{over10: &amqp10.Message{Value: map[string]any{"k": int16(2)}, Annotations: amqp10.Annotations{"x-note": uint64(3)}}},
		{over10: &amqp10.Message{Data: [][]byte{[]byte("two "), []byte("parts")}, Footer: amqp10.Annotations{"x-sum": "1"}}},
		{over10: &amqp10.Message{Data: data("plain")}},
		{over091: amqp.Publishing{Body: []byte("last"), DeliveryMode: 2, Type: "kind", Timestamp: time.Unix(60, 0)}},
	}
	crashing = []specimen{decimal091, plain091, uuid10, subject10, nested091, decimal091, uuid10, typed10}
)

// outsiders are a client of each protocol.
type outsiders struct {
	*testing.T
	channel *amqp.Channel
	session *amqp10.Session
	// prefix starts each name of this test's.
	prefix string
}

func newOutsiders(t *testing.T) outsiders {
	url := shelltest.Live(t, "AMQP")
	conn := shelltest.OrFatal(amqp10.Dial(t.Context(), url, nil))(t)
	t.Cleanup(func() { _ = conn.Close() })
	session := shelltest.OrFatal(conn.NewSession(t.Context(), nil))(t)
	return outsiders{t, shelltest.OutsideClient(t, url), session, "whole-" + rand.Text() + "-"}
}

func (o outsiders) name(role string) string { return o.prefix + role }

// fan declares an exchange that leads to new queues.
func (o outsiders) fan(exchange string, arguments amqp.Table, queues ...string) string {
	exchange = o.name(exchange)
	shelltest.NoError(o, o.channel.ExchangeDeclare(exchange, "fanout", false, true, false, false, nil))
	for _, role := range queues {
		shelltest.OrFatal(o.channel.QueueDeclare(o.name(role), true, false, false, false, arguments))(o)
		o.Cleanup(func() { _, _ = o.channel.QueueDelete(o.name(role), false, false, false) })
		shelltest.NoError(o, o.channel.QueueBind(o.name(role), "", exchange, false, nil))
	}
	return exchange
}

func (o outsiders) publish(exchange string, messages ...specimen) {
	sender := shelltest.OrFatal(o.session.NewSender(o.Context(), "/exchanges/"+exchange, nil))(o)
	for _, m := range messages {
		if m.over10 != nil {
			shelltest.NoError(o, sender.Send(o.Context(), m.over10, nil))
		} else if !shelltest.OrFatal(o.channel.PublishWithDeferredConfirm(exchange, "", false, false, m.over091))(o).Wait() {
			o.Fatal("a publish was nacked")
		}
	}
}

// read takes a queue's messages over one protocol, or over their own where it must. It leaves out what describes a delivery.
func (o outsiders) read(role string, prefers10 bool, messages []specimen) (seen []any) {
	ctx, cancel := context.WithTimeout(o.Context(), shelltest.Patience)
	defer cancel()
	receiver := shelltest.OrFatal(o.session.NewReceiver(ctx, "/queues/"+o.name(role), &amqp10.ReceiverOptions{Credit: -1}))(o)
	for _, s := range messages {
		if s.crashes && s.over10 != nil || !s.crashes && prefers10 {
			shelltest.NoError(o, receiver.IssueCredit(1))
			m := shelltest.OrFatal(receiver.Receive(ctx, nil))(o)
			shelltest.NoError(o, receiver.AcceptMessage(ctx, m))
			maps.DeleteFunc(m.Annotations, func(key, _ any) bool { return key == "x-exchange" || key == "x-routing-key" })
			seen = append(seen, []any{
				m.Header.Durable, m.Header.Priority, m.Header.TTL, m.Annotations, m.Properties, m.ApplicationProperties, m.Data, m.Value, m.Footer,
			})
			continue
		}
		d, found, err := o.channel.Get(o.name(role), true)
		if !found {
			o.Fatalf("%s has run out: %v", role, err)
		}
		d.Acknowledger, d.DeliveryTag, d.MessageCount, d.Exchange, d.RoutingKey = nil, 0, 0, "", ""
		if len(d.Headers) == 0 {
			d.Headers = nil
		}
		seen = append(seen, d)
	}
	shelltest.NoError(o, receiver.Close(ctx))
	return seen
}

func (o outsiders) run(steps string, status int, fragments ...string) shelltest.Result {
	o.Helper()
	return shelltest.Run(strings.ReplaceAll(steps, "@", o.name("")), shelltest.WithAPI(o.T, "AMQP")...).Want(o.T, status, fragments...)
}

// checkWhole runs steps that bring the messages of @from to the exchange @out, and compares them with twins that were left alone.
func checkWhole(t *testing.T, arguments amqp.Table, dead bool, messages []specimen, steps string) {
	o := newOutsiders(t)
	in := o.fan("in", nil, "before091", "before10")
	o.fan("in", arguments, "from")
	o.fan("out", nil, "after091", "after10")
	if dead {
		in = o.fan("grave", amqp.Table{"x-message-ttl": int32(0), "x-dead-letter-exchange": in}, "dying")
	}
	o.publish(in, messages...)
	steps = strings.ReplaceAll(steps, "FILE", t.TempDir()+"/f")
	o.run(fmt.Sprintf("expect queue @from ready=%d\n%s\nexpect queue @from ready=0", len(messages), steps), 0).Lacks(t, " only")
	for version, prefers10 := range map[string]bool{"091": false, "10": true} {
		before, after := o.read("before"+version, prefers10, messages), o.read("after"+version, prefers10, messages)
		for i := range before {
			// A header x-death does not become x-opt-deaths again, so 1.0 sees that change in a dead letter which must go over 0-9-1.
			if !reflect.DeepEqual(before[i], after[i]) && (!dead || !prefers10 || string(messages[i].over091.Body) != "nested") {
				t.Errorf("message %d, over %s:\nbefore %+v\nafter  %+v", i, version, before[i], after[i])
			}
		}
	}
}

func TestLiveMessagesOfBothProtocolsStayWhole(t *testing.T) {
	const move, replay = "move @from /exchange/@out", "dump @from FILE --take\nreplay FILE /exchange/@out"
	const look = "peek @from --count 4 --allow-redelivery\n"
	for kind, arguments := range map[string]amqp.Table{
		"classic": nil, "quorum": shelltest.QuorumWithLimit(20), "unlimited": shelltest.QuorumWithLimit(-1),
	} {
		for name, steps := range map[string]string{"move": move, "replay": replay, "peek and move": look + move} {
			t.Run(kind+"/"+name+"/mixed", func(t *testing.T) { t.Parallel(); checkWhole(t, arguments, false, mixed, steps) })
			t.Run(kind+"/"+name+"/crashing", func(t *testing.T) { t.Parallel(); checkWhole(t, arguments, false, crashing, steps) })
			if kind != "unlimited" {
				t.Run(kind+"/"+name+"/dead", func(t *testing.T) { t.Parallel(); checkWhole(t, arguments, true, mixed, steps) })
			}
		}
	}
}

func TestLiveLookingPastTheDeliveryLimitDamagesNothing(t *testing.T) {
	steps := strings.Repeat("tally @from --allow-redelivery\n", 5) + "move @from /exchange/@out"
	checkWhole(t, shelltest.QuorumWithLimit(4), false, mixed, steps)
}

func TestLiveASecondViewIsCounted(t *testing.T) {
	o := newOutsiders(t)
	o.publish(o.fan("in", shelltest.QuorumWithLimit(20), "from", "to"), plain091, subject10, nested091)
	o.run("peek @from --count 1", 3, "spend two deliveries of 1 message")
	o.run("peek @from --count 1 --allow-redelivery", 0, "has spent two deliveries").Lacks(t, "redelivered")
	o.run("move @from @to --count 1", 3, "spend a delivery of all that have been returned before", "at the cost of one delivery each")
	o.run("move @to @from --count 1", 0, "moved 1 message").Lacks(t, "spent")
	d, _, err := o.channel.Get(o.name("from"), true)
	if err != nil || string(d.Body) != "plain" || d.Headers["x-delivery-count"] != int64(3) {
		t.Errorf("got %q with %v: %v", d.Body, d.Headers, err)
	}
}

func TestLiveALastDeliveryIsNeverReleased(t *testing.T) {
	o := newOutsiders(t)
	o.publish(o.fan("in", shelltest.QuorumWithLimit(2), "from"), subject10, plain091)
	o.fan("out", nil, "to")
	look := "peek " + o.name("from") + " --allow-redelivery\n"
	shelltest.Run(look+look, append(shelltest.WithAPI(t, "AMQP"), "--protocol", "amqp091")...).Want(t, 0)
	o.run("move @from @to\npeek @to --where '.sections.properties.subject == \"s\"'", 0,
		"moved 2 messages", "1 message(s) could be read over one version of AMQP only", "1 matched among 2")
}

func TestLiveOneViewNeedsConsent(t *testing.T) {
	t.Chdir(t.TempDir())
	o := newOutsiders(t)
	o.publish(o.fan("in", shelltest.QuorumWithLimit(1), "from"), plain091, plain091, subject10)
	o.fan("out", nil, "to")
	o.run("move @from @to --force", 3, "leaves no room for reading each message twice", "--allow-damage")
	o.run("dump @from f --take", 3, "--protocol amqp091")
	shelltest.Run("", append(shelltest.WithAPI(t, "AMQP"), "move", o.name("from"), o.name("to"), "--count", "1", "--protocol", "amqp091")...).Want(t, 0)
	o.run("move @from @to --allow-damage", 0, "moved 2 messages", "read over AMQP 0-9-1 only")
}

func TestLiveEditsAndFilesOfAMixedQueue(t *testing.T) {
	t.Chdir(t.TempDir())
	o := newOutsiders(t)
	copied := *subject10.over10
	copied.Annotations = amqp10.Annotations{"x-cc": []any{o.name("bystander")}}
	o.publish(o.fan("in", nil, "from"), specimen{over10: &copied}, plain091, nested091)
	o.fan("out", nil, "to", "bystander")
	o.run("dump @from f\nmove @from @to --count 1 --set n=2 --set-header added:yes\nexpect queue @bystander ready=0", 0, "x-cc is stripped")
	if file := shelltest.Read(t, "f"); strings.Count(file, `{"stompsh":2`) != 1 || strings.Count(file, `{"stompsh":1`) != 2 {
		t.Errorf("only the first line should be in format 2:\n%s", file)
	}
	o.run("peek @to\nresend 1", 3, "--protocol amqp10")
	o.run("move @to @to --set-header list:=[1]", 2, "cannot hold that value of the header list")
	shelltest.Run("replay f "+o.name("to"), "-b", shelltest.Live(t, "STOMP")).Want(t, 3, "it would go over STOMP")
	got := o.read("to", true, []specimen{subject10})[0].([]any)
	want := []any{subject10.over10.Properties, map[string]any{"added": "yes"}, data(`{"n": 2}`)}
	if !reflect.DeepEqual(got[4:7], want) {
		t.Errorf("got %+v, want %+v", got[4:7], want)
	}
}
