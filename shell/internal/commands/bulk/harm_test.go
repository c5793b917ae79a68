package bulk_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"stompsh/gateway"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// othersBroker is a broker on which another client owns the queues.
type othersBroker struct {
	*testing.T
	url, api string
}

// bulkHarms are checked on served engines, and on RabbitMQ.
var bulkHarms = map[string]func(othersBroker){
	"looking keeps the order":          checkLookingKeepsOrder,
	"a dry run spends no delivery":     checkDryRunsSpendNothing,
	"a refusal names its flag":         checkRefusalsNameTheirFlag,
	"dead letters move with no flag":   checkDeadLettersNeedNoFlag,
	"a full queue spends no delivery":  checkFullQueueSpendsNothing,
	"a foreseen failure takes nothing": checkForeseenFailures,
	"a failure spends only its cause":  checkUnforeseenFailures,
	"unseen limits are not risked":     checkUnseenLimits,
	"another client's tap is no route": checkOthersTap,
	"two moves share no room":          checkTwoMoves,
	"an auto-delete queue stays":       checkAutoDeleteStays,
}

func checkHarms(t *testing.T, harms map[string]func(othersBroker), url, api string) {
	for name, check := range harms {
		t.Run(name, func(t *testing.T) { check(othersBroker{t, url, api}) })
	}
}

func TestBulkCommandsHarmNothing(t *testing.T) { checkHarmsOnEngines(t, bulkHarms) }

func checkHarmsOnEngines(t *testing.T, harms map[string]func(othersBroker)) {
	t.Parallel()
	for _, name := range []string{"embedded", "embedded:4.3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := shelltest.OrFatal(target.New(shelltest.OrFatal(target.ParseAddress(name))(t), gateway.EngineOptions{}))(t)
			server := shelltest.OrFatal(gateway.Serve(own.Engine, gateway.ServeOptions{AMQP: "127.0.0.1:0", HTTP: "127.0.0.1:0"}))(t)
			t.Cleanup(func() { _, _ = server.Close(), own.Close() })
			checkHarms(t, harms, server.AMQPURL(), server.HTTPURL())
		})
	}
}

func (b othersBroker) withAPI(words ...string) []string {
	return append(words, "-b", b.url, "--api", b.api)
}

func (b othersBroker) run(words ...string) shelltest.Result {
	return shelltest.Run("", b.withAPI(words...)...)
}

func (b othersBroker) runBlind(words ...string) shelltest.Result {
	return shelltest.Run("", append(words, "-b", b.url, "--api", "none")...)
}

// othersQueue is a queue of the other client's, with a channel to look after it.
type othersQueue struct {
	*testing.T
	name    string
	channel *amqp.Channel
}

var othersQueues atomic.Int32

func (b othersBroker) queue(arguments amqp.Table) othersQueue { return b.declare(false, arguments) }

func (b othersBroker) declare(autoDelete bool, arguments amqp.Table) othersQueue {
	q := othersQueue{b.T, fmt.Sprintf("bulk%d-%d", os.Getpid(), othersQueues.Add(1)), shelltest.OutsideClient(b.T, b.url)}
	shelltest.OrFatal(q.channel.QueueDeclare(q.name, true, autoDelete, false, false, arguments))(b.T)
	b.Cleanup(func() {
		_, _ = q.channel.QueueDelete(q.name, false, false, false)
		_, _ = q.channel.QueueDelete(q.name+".rescued", false, false, false)
	})
	return q
}

// fill publishes numbered messages. Each may be changed first.
func (q othersQueue) fill(count int, changes ...func(n int, m *amqp.Publishing)) othersQueue {
	var confirms []*amqp.DeferredConfirmation
	for n := range count {
		m := amqp.Publishing{Body: []byte(strconv.Itoa(n)), DeliveryMode: amqp.Persistent}
		for _, change := range changes {
			change(n, &m)
		}
		confirms = append(confirms, shelltest.OrFatal(q.channel.PublishWithDeferredConfirm("", q.name, false, false, m))(q.T))
	}
	for _, confirm := range confirms {
		confirm.Wait()
	}
	return q
}

func (q othersQueue) status() amqp.Queue {
	return shelltest.OrFatal(q.channel.QueueDeclarePassive(q.name, true, false, false, false, nil))(q.T)
}

func (q othersQueue) ready() int { return q.status().Messages }

// await returns once the queue's counts meet a condition. The broker returns a client's messages a moment after it has gone.
func (q othersQueue) await(holds func(amqp.Queue) bool) {
	q.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(q.status()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			q.Fatalf("the queue stays at %+v", q.status())
		}
	}
}

// drain takes all of the queue's messages, of which there must be count.
func (q othersQueue) drain(count int) (all []amqp.Delivery) {
	q.Helper()
	q.await(func(status amqp.Queue) bool { return status.Messages == count })
	deliveries := shelltest.OrFatal(q.channel.Consume(q.name, "drain", true, false, false, false, nil))(q.T)
	for len(all) < count {
		all = append(all, <-deliveries)
	}
	shelltest.OrFatal(0, q.channel.Cancel("drain", false))(q.T)
	return all
}

func bodiesOf(all []amqp.Delivery) (bodies []string) {
	for _, d := range all {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

// wantUntouched checks that the queue has its numbered messages from first to before end, and that none was ever delivered.
func (q othersQueue) wantUntouched(first, end int) {
	q.Helper()
	for i, d := range q.drain(end - first) {
		if string(d.Body) != strconv.Itoa(first+i) || d.Redelivered {
			q.Fatalf("at %d the queue has %s, redelivered: %v", i, d.Body, d.Redelivered)
		}
	}
}

// A twin that nobody looks at tells the right order.
func checkLookingKeepsOrder(b othersBroker) {
	const count = 120
	for seed, arguments := range []amqp.Table{nil, {"x-max-priority": int32(5)}, {"x-queue-type": "quorum"}, shelltest.QuorumWithLimit(-1)} {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		prioritize := func(n int, m *amqp.Publishing) { m.Priority = uint8(n * 7 % 10) }
		q, twin, other := b.queue(arguments).fill(count, prioritize), b.queue(arguments).fill(count, prioritize), b.queue(nil)
		want := bodiesOf(twin.drain(count))
		file := filepath.Join(b.TempDir(), "f")
		steps := [][]string{
			{"peek", q.name, "--count", "25"},
			{"peek", q.name, "--count", "3"},
			{"peek", q.name, "--count", "2", "--where", ".json > 60"},
			{"tally", q.name},
			{"dump", q.name, file, "--append", "--count", "40"},
			{"dump", q.name, file, "--append", "--take", "--where", ".json % 2 == 1"},
			{"move", q.name, other.name, "--where", ".json == 4", "--count", "1"},
			{"move", q.name, other.name, "--count", "12", "--dry-run"},
		}
		rest := steps[2:]
		random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		for _, step := range steps {
			b.run(append(step, "--allow-redelivery")...).Want(b.T, 0)
		}
		want = slices.DeleteFunc(want, func(body string) bool { return body == "4" || shelltest.OrFatal(strconv.Atoi(body))(b.T)%2 == 1 })
		if got := bodiesOf(q.drain(len(want))); !slices.Equal(got, want) {
			b.Errorf("with %v, after %q the order is\n%v, want\n%v", arguments, steps, got, want)
		}
	}
}

func checkDryRunsSpendNothing(b othersBroker) {
	q, to, file := b.queue(shelltest.QuorumWithLimit(3)).fill(5), b.queue(nil), filepath.Join(b.TempDir(), "f")
	for _, step := range [][]string{
		{"peek", q.name}, {"tally", q.name}, {"dump", q.name, file}, {"dump", q.name, file, "--take"},
		{"move", q.name, to.name}, {"move", q.name, to.name, "--body", "1"}, {"move", q.name},
	} {
		b.run(append(step, "--dry-run")...).Want(b.T, 0, "dry run: this would", "5 messages from "+q.name)
		b.run(append(step, "--dry-run", "--force")...).Want(b.T, 0).Lacks(b.T, "that needs")
		b.runBlind(append(step, "--dry-run")...).Want(b.T, 0, "dry run: this would")
	}
	if _, err := os.Stat(file); err == nil {
		b.Error("a dry run made a file")
	}
	q.wantUntouched(0, 5)
	classic := b.queue(nil).fill(5)
	b.run("move", classic.name, to.name, "--dry-run", "--read-only").Want(b.T, 0, "would be refused")
	b.run("move", classic.name, to.name, "--read-only").Want(b.T, 3, "this would move messages")
	small := b.queue(amqp.Table{"x-max-length": 2})
	b.run("move", classic.name, small.name, "--dry-run", "--read-only").Want(b.T, 3, "push 3 messages out").Lacks(b.T, "Read-only:")
	classic.wantUntouched(0, 5)
	to.wantUntouched(0, 0)
}

func checkRefusalsNameTheirFlag(b othersBroker) {
	to := b.queue(nil)
	for limit, flag := range map[int32]string{3: "--allow-redelivery", 0: "--allow-reordering"} {
		q := b.queue(shelltest.QuorumWithLimit(limit)).fill(5, func(n int, m *amqp.Publishing) { m.Priority = uint8(n * 2) })
		for _, step := range [][]string{{"peek", q.name}, {"tally", q.name}, {"dump", q.name, "-"}, {"move", q.name, to.name, "--body", "x"}} {
			b.run(step...).Want(b.T, 3, "5 messages", "add "+flag).Lacks(b.T, "--force")
			b.runBlind(step...).Want(b.T, 3, "--api", "--allow-reordering")
		}
		b.run("tally", q.name, "--by", "1", flag, "--allow-damage", "-o", "json").Want(b.T, 0, `"count":5`)
		if got := slices.Sorted(slices.Values(bodiesOf(q.drain(5)))); strings.Join(got, "") != "01234" {
			b.Errorf("with a limit of %d the queue holds %v", limit, got)
		}
		b.run("expect", "queue", q.name+".rescued", "--absent").Want(b.T, 0)
	}
	busy := b.queue(nil).fill(5)
	b.runBlind("peek", busy.name).Want(b.T, 0, "5 of 5")
	shelltest.OrFatal(0, busy.channel.Qos(1, 0, false))(b.T)
	shelltest.OrFatal(busy.channel.Consume(busy.name, "", false, false, false, false, nil))(b.T)
	b.runBlind("peek", busy.name).Want(b.T, 3, "get later messages", "--allow-reordering")
}

func checkDeadLettersNeedNoFlag(b othersBroker) {
	for _, arguments := range []amqp.Table{nil, {"x-queue-type": "quorum"}} {
		work := b.queue(amqp.Table{"x-queue-type": "quorum", "x-max-length": int32(1000)})
		dead := b.queue(arguments).fill(700, diedIn(func(int) string { return work.name }))
		b.run("move", dead.name, "--count", "650").Want(b.T, 0, "moved 650 messages")
		work.wantUntouched(0, 650)
		if got := dead.drain(50); string(got[0].Body) != "650" || got[0].Redelivered {
			b.Errorf("with %v, the next message is %s, redelivered: %v", arguments, got[0].Body, got[0].Redelivered)
		}
	}
}

func checkFullQueueSpendsNothing(b othersBroker) {
	from, to := b.queue(shelltest.QuorumWithLimit(3)).fill(100), b.queue(amqp.Table{"x-max-length": int32(40), "x-overflow": "reject-publish"})
	b.run("move", from.name, to.name).Want(b.T, 3, "moved 40 messages", "nacked")
	from.wantUntouched(40, 100)
	to.wantUntouched(0, 40)
}

func diedIn(queue func(n int) string) func(int, *amqp.Publishing) {
	return func(n int, m *amqp.Publishing) {
		m.Headers = amqp.Table{"x-death": []any{amqp.Table{"queue": queue(n), "reason": "rejected", "count": int64(1)}}}
	}
}

func checkForeseenFailures(b othersBroker) {
	from := b.queue(shelltest.QuorumWithLimit(3)).fill(5)
	heavy := b.queue(amqp.Table{"x-max-length-bytes": int32(3), "x-overflow": "reject-publish"}).fill(3)
	own := shelltest.OrFatal(target.ParseAddress(b.url))(b.T)
	own.API = b.api
	seen := shelltest.OrFatal(target.New(own, gateway.EngineOptions{}))(b.T)
	defer func() { _ = seen.Close() }()
	heavy.await(func(amqp.Queue) bool { // RabbitMQ tells the size some seconds late.
		time.Sleep(50 * time.Millisecond)
		return shelltest.OrFatal(inspect.Vhost{Name: "/", Target: seen}.Queue(b.Context(), heavy.name))(b.T).ReadyBytes.Is(3)
	})
	b.run("move", from.name, heavy.name).Want(b.T, 3, "is full")

	to := b.queue(nil)
	shelltest.OrFatal(0, to.channel.ExchangeDeclare(to.name, "fanout", false, true, true, false, nil))(b.T)
	shelltest.OrFatal(0, to.channel.QueueBind(to.name, "", to.name, false, nil))(b.T)
	b.run("move", from.name, "/exchange/"+to.name+"/k").Want(b.T, 3, "internal")

	shelltest.Run("user set "+to.name+" password=reader tags=monitoring\npermission set "+to.name+" configure=.* read=.*", b.withAPI()...).Want(b.T, 0)
	defer b.run("user", "delete", to.name)
	shelltest.Run("", "move", from.name, to.name, "-b", "amqp://"+to.name+":reader@"+shelltest.Broker{AMQP: b.url}.Host(), "--api", b.api).Want(b.T, 3, "amq.default")
	from.wantUntouched(0, 5)
	to.wantUntouched(0, 0)

	for overflow, refusal := range map[string]string{"reject-publish": "is full", "drop-head": "--allow-drops"} {
		dead := b.queue(shelltest.QuorumWithLimit(3))
		work := b.queue(amqp.Table{
			"x-max-length": int32(4), "x-overflow": overflow, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead.name,
		})
		dead.fill(9, diedIn(func(int) string { return work.name }))
		b.run("move", dead.name).Want(b.T, 3, "moved 4 messages", refusal)
		b.run("move", dead.name).Want(b.T, 3, "moved 0 messages", refusal)
		dead.wantUntouched(4, 9)
		work.wantUntouched(0, 4)
	}
}

func checkUnforeseenFailures(b othersBroker) {
	const count, bad = 100, 40
	wantOnlyBadSpent := func(from, to othersQueue, move shelltest.Result) {
		b.Helper()
		for i, d := range from.drain(count - to.ready()) {
			if d.Redelivered != (i == 0) || i == 0 && d.MessageId != "bad" {
				b.Fatalf("at %d the queue has %s, redelivered: %v", i, d.Body, d.Redelivered)
			}
			if returns, _ := d.Headers["x-delivery-count"].(int64); returns > 0 { // RabbitMQ 4.3 does not count it.
				move.Want(b.T, move.Status, "1 message that the move had in hand went back")
			}
		}
	}
	spoil := func(n int, m *amqp.Publishing) {
		m.Body = fmt.Appendf(nil, `{"n":%d}`, n)
		if n == bad {
			m.Body, m.MessageId = []byte("no JSON"), "bad"
		}
	}
	from, to := b.queue(shelltest.QuorumWithLimit(3)).fill(count, spoil), b.queue(nil)
	wantOnlyBadSpent(from, to, b.run("move", from.name, to.name, "--set", "n=0").Want(b.T, 2, "moved 40 messages"))

	for _, origin := range []string{"gone", ""} {
		to := b.queue(nil)
		from := b.queue(shelltest.QuorumWithLimit(3)).fill(count, spoil, diedIn(func(n int) string {
			if n == bad {
				return origin
			}
			return to.name
		}))
		wantOnlyBadSpent(from, to, b.run("move", from.name).Want(b.T, 3))
	}
}

func checkUnseenLimits(b othersBroker) {
	from, to := b.queue(nil).fill(100), b.queue(amqp.Table{"x-max-length": int32(10)})
	shelltest.OrFatal(0, to.channel.QueueBind(to.name, to.name, "amq.direct", false, nil))(b.T)
	for _, step := range [][]string{
		{"move", from.name, to.name}, {"move", from.name, to.name, "--force"},
		{"move", from.name, "/exchange/amq.direct/" + to.name}, {"move", from.name},
	} {
		b.runBlind(step...).Want(b.T, 3, "might lose messages", "--api", "--allow-drops")
	}
	b.run("move", from.name, to.name).Want(b.T, 3, "push 90 messages out", "--count 10", "--allow-drops")
	from.wantUntouched(0, 100)

	file := filepath.Join(b.TempDir(), "f")
	shelltest.Write(b.T, file, fmt.Sprintf(`{"stompsh":1,"routing_key":%q,"body":"new"}`+"\n", to.name))
	to.fill(10)
	b.runBlind("replay", file).Want(b.T, 3, "some of the 10 messages", "--allow-drops")
	b.runBlind("replay", file, to.name).Want(b.T, 3, "some of the 10 messages")
	to.wantUntouched(0, 10)
}

func checkOthersTap(b othersBroker) {
	from, real := b.queue(nil).fill(20), b.queue(nil)
	tap := shelltest.OrFatal(real.channel.QueueDeclare("", false, true, true, false, nil))(b.T)
	shelltest.OrFatal(0, real.channel.QueueBind(tap.Name, real.name+".#", "amq.topic", false, nil))(b.T)
	shelltest.OrFatal(0, real.channel.QueueBind(real.name, real.name+".new", "amq.topic", false, nil))(b.T)
	b.run("move", from.name, "/topic/"+real.name+".nwe", "--force").Want(b.T, 3, "only in "+tap.Name, "--allow-drops")
	b.run("move", from.name, "/topic/"+real.name+".new").Want(b.T, 0, "moved 20 messages")
	real.wantUntouched(0, 20)
}

func checkTwoMoves(b othersBroker) {
	const each, room = 300, 400
	to := b.queue(amqp.Table{"x-max-length": int32(room)})
	sources := []othersQueue{b.queue(nil).fill(each), b.queue(nil).fill(each)}
	outputs := make([]string, len(sources))
	var moves sync.WaitGroup
	for i, from := range sources {
		moves.Go(func() {
			output, _ := exec.Command("stompsh", b.withAPI("move", from.name, to.name, "--rate", "1000/s")...).CombinedOutput()
			outputs[i] = string(output)
		})
	}
	moves.Wait()
	// Whichever came second has been refused as a whole, by the lock or for want of room.
	if left := sources[0].ready() + sources[1].ready(); left != each || to.ready() != each {
		b.Errorf("%d messages are left, and %d have arrived:\n%s", left, to.ready(), outputs)
	}
	b.run("move", sources[0].name, to.name, "--count", "1").Want(b.T, 0)
}

func checkAutoDeleteStays(b othersBroker) {
	q, to, file := b.declare(true, nil).fill(1400), b.queue(nil), filepath.Join(b.TempDir(), "f")
	for _, run := range []func(...string) shelltest.Result{b.run, b.runBlind} {
		run("tally", q.name).Want(b.T, 0)
		q.await(func(status amqp.Queue) bool { return status.Messages == 1400 })
	}
	b.run("dump", q.name, file, "--take", "--count", "600", "--allow-damage").Want(b.T, 0)
	b.run("move", q.name, to.name, "--count", "600", "--allow-damage").Want(b.T, 0)
	q.drain(200)
}

func TestAMoveDoesNotTakeWhatCouldNotReturn(t *testing.T) {
	t.Parallel()
	const setUp = `queue declare q x-queue-type=quorum x-delivery-limit=0
		send q first
		send q second
		queue declare plain
		queue declare small x-max-length-bytes=3 x-overflow=reject-publish
		queue declare brief x-message-ttl=0
		queue declare full x-max-length=0 x-overflow=reject-publish-dlx
		`
	for step, refusal := range map[string]string{
		"move q": "allow-reordering", "move q plain --set a=1": "allow-reordering", "move q small": "allow-reordering",
		"move q /exchange/amq.headers": "", "move q brief": "allow-drops", "move q full": "allow-drops",
	} {
		shelltest.Run(setUp+step+"\nexpect error "+refusal+"\nsubscribe q\nexpect message --body first\nexpect message --body second").
			Want(t, 0).Lacks(t, "were published again")
	}
	shelltest.Run(`queue declare dead x-queue-type=quorum x-delivery-limit=0
		queue declare work x-dead-letter-exchange= x-dead-letter-routing-key=dead
		send work m -H expiration:0
		move dead`).Want(t, 0, "moved 1 message")
}
