package messages_test

import (
	"bytes"
	"compress/gzip"
	"reflect"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/shell/internal/shelltest"
)

func gzipped(text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // A buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

// awkward has every property, and headers of the types that text would lose.
func awkward() amqp.Publishing {
	return amqp.Publishing{
		ContentType: "application/json", ContentEncoding: "gzip", DeliveryMode: 1, Priority: 3, CorrelationId: "c\n1",
		ReplyTo: "odd/reply queue", Expiration: "600000", MessageId: "id", Timestamp: time.Unix(1_700_000_000, 0),
		Type: "order", UserId: "guest", AppId: "shop", Body: gzipped(`{"state":"bad","n":1}`),
		Headers: amqp.Table{
			"short": int16(5), "float": float32(1.5), "bytes": []byte{0, 255}, "date": time.Unix(1_600_000_000, 0), "void": nil,
			"table": amqp.Table{"list": []any{true, int32(1)}}, "transaction": "theirs", "destination": "elsewhere", "#odd: name": " =x ",
			"api-token": "not-for-the-screen",
		},
	}
}

// publishTo makes a queue that holds one message, and returns a function that takes the next.
func publishTo(t *testing.T, url, queue string, m amqp.Publishing) (take func() amqp.Publishing) {
	ch := shelltest.OutsideClient(t, url, queue)
	shelltest.OrFatal(ch.PublishWithDeferredConfirm("", queue, true, false, m))(t).Wait()
	return func() amqp.Publishing {
		t.Helper()
		d, found, err := ch.Get(queue, true)
		if err != nil || !found {
			t.Fatalf("%s gave no message: %v", queue, err)
		}
		return amqp.Publishing{
			Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
			Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId,
			Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
		}
	}
}

func wantSame(t *testing.T, got, want amqp.Publishing) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestACopyIsExact(t *testing.T) { checkExactCopy(t, shelltest.ServeAMQP(t)) }

func checkExactCopy(t *testing.T, url string) {
	const queue = "resend/exact é%41"
	take := publishTo(t, url, queue, awkward())
	shelltest.Run("peek '"+queue+"' --force\nresend 1 --dry-run\nresend 1\nresend 1 --set state=new\nshow 1", "-b", url).Want(t, 0)
	original := take()
	wantSame(t, take(), original)
	original.Body = gzipped(`{"state":"new","n":1}`)
	wantSame(t, take(), original)
}

func TestResend(t *testing.T) { onEachTransport(t, shelltest.StartBroker(t), checkResend) }

func checkResend(t *testing.T, run runner) {
	const same = "#1 and #2 have the same headers and body\n"
	run(`subscribe '/topic/é.#'
send '/topic/é.a%2Fb' $'\x00\xff' -H colour:red -H persistent:true -H priority:2 -H correlation-id:c -H reply-to:/temp-queue/r
expect message
resend 1
expect message
show 1 --diff 2
answer 2 yes
expect message /temp-queue/r --body yes -H correlation-id:c`).Want(t, 0, same)

	run(`queue declare limited x-max-length=9 x-queue-type=quorum
subscribe limited --id s --ack client-individual --prefetch 5
send limited {"id": 1} -H drop:me
expect message
nack
expect message -H redelivered:true
resend 2 --set id=22 --set-header new:yes --remove-header drop
expect message --json id=22 -H new:yes --where '.headers.drop == null and (.headers["x-delivery-count"] // "0") == "0"'
resend 2 --set-body other
expect message --body other
ack all`).Want(t, 0)

	run(`queue declare dead
queue declare work x-dead-letter-exchange= x-dead-letter-routing-key=dead
subscribe work --id work --ack client-individual
subscribe dead --id dead
send work job
expect message work
nack --no-requeue
expect message dead
resend 2
expect message work
show 1 --diff 3
ack`).Want(t, 0, "#1 and #3 have the same headers and body\n")
}

func TestADeadLetterGoesToWhereItWasPublished(t *testing.T) {
	const steps = `queue declare dead
queue declare work x-dead-letter-exchange= x-dead-letter-routing-key=dead x-message-ttl=0
bind amq.topic work a.b
send /topic/a.b x
subscribe dead
expect message
subscribe /topic/a.b --id seen
resend 1
expect message seen --where '.death == null'`
	shelltest.Run(steps).Want(t, 0)
	b := shelltest.StartBroker(t)
	shelltest.Run(steps, "-b", b.STOMP, "--api", b.API).Want(t, 2, "it died in work", "give a DEST")
}

func TestResendKeepsToItsBrokerAndTheGuard(t *testing.T) {
	url := shelltest.ServeAMQP(t)
	steps := "connect far " + url + "\nuse far\nqueue declare q\nqueue declare cc\nsend q x -H CC:=[\"cc\"]\npeek q\nuse main\n"
	shelltest.Run(steps+"resend 1\nresend 1 here\nexpect queue here ready=1\n@far expect queue q ready=2\n@far expect queue cc ready=1").
		Want(t, 0, "the copy goes there, by connection far", "the CC header is stripped")
	shelltest.Run("subscribe /topic/t\nsend /topic/t x\nunsubscribe sub-1\nresend 1").Want(t, 3, "no_route")
	shelltest.Run("send q x\npeek q\nvhost declare v\nvhost use v\nresend 1").Want(t, 2, "no longer leads")
	shelltest.Run("peek q --force\nresend 1", "-b", url, "--read-only").Want(t, 3, "read-only")
	shelltest.Run("send q x\npeek q\nresend 1 --edit").Want(t, 2, "--edit needs the prompt")
}

func TestResendAnswerAndRangesJoinATransaction(t *testing.T) {
	const work = "begin\nresend 1 copies\nanswer 1 y\nack all\n"
	shelltest.Run("queue declare back\nqueue declare copies\nsubscribe q --ack client\nsend q x -H reply-to:back --count 2\n"+
		work+"abort\nexpect queue q unacked=2\nexpect queue back ready=0\nexpect queue copies ready=0\n"+
		work+"commit\nexpect queue q unacked=0\nexpect queue back ready=1\npeek copies\nshow 1 --diff 3").
		Want(t, 0, "#1 → #3\n~ .headers.destination: \"/queue/q\" → \"/queue/copies\"\n").Lacks(t, ".headers.transaction")
}

func TestAnswer(t *testing.T) {
	shelltest.Run(`subscribe q --id q
send q ping -H reply-to:/temp-queue/r -H correlation-id:7 -H content-type:text/plain
connect other
use other
answer 1 pong -H n:=1
answer 1
answer 1 never --dry-run
@main expect message /temp-queue/r --body pong -H correlation-id:7 -H n:=1
@main expect message /temp-queue/r --body ping -H content-type:text/plain
@main expect none /temp-queue/r`).Want(t, 0)
	shelltest.Run("subscribe q\nsend q x\nanswer 1 y").Want(t, 2, "#1 has no reply-to")
	shelltest.Run("subscribe q\nsend q x -H reply-to:gone\nanswer 1 y").Want(t, 0, "its sender has gone")
}
