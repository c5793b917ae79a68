package link

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%v does not contain %q", got, want)
	}
}

// fixture is a hub, with the events that it has emitted.
type fixture struct {
	*Hub
	ctx    context.Context //nolint:containedctx // It is the test's own.
	events []event.Event
	engine *gateway.Engine
}

func (f *fixture) Emit(e event.Event) { f.events = append(f.events, e) }
func (f *fixture) Flush() error       { return nil }

func emitted[E event.Event](f *fixture) []E {
	var all []E
	for _, e := range f.events {
		if e, is := e.(E); is {
			all = append(all, e)
		}
	}
	return all
}

// newFixture reaches an engine in the hub itself, or else through a listener on loopback.
func newFixture(t *testing.T, address target.Address, options Options) *fixture {
	f := &fixture{ctx: t.Context()}
	if address.Protocol != target.Embedded {
		f.engine = must(gateway.NewEngine(gateway.EngineOptions{}))
		t.Cleanup(func() { _ = f.engine.Close() })
		server := must(gateway.Serve(f.engine, gateway.ServeOptions{STOMP: "127.0.0.1:0", AMQP: "127.0.0.1:0"}))
		t.Cleanup(func() { _ = server.Close() })
		url := server.AMQPURL()
		if address.Protocol == target.OverSTOMP {
			url = server.STOMPURL()
		}
		address = must(target.ParseAddress(url))
	}
	f.Hub = must(NewHub(address, f, options))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

var (
	embedded  = target.Address{Protocol: target.Embedded, Label: "embedded"}
	overAMQP  = target.Address{Protocol: target.OverAMQP}
	overSTOMP = target.Address{Protocol: target.OverSTOMP}
)

// request makes a frame from headers written as name:value.
func request(command frames.Command, headers ...string) adapter.Request {
	r := adapter.Request{Frame: frames.Frame{Command: command}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		r.Headers.Add(name, value)
	}
	return r
}

func (f *fixture) do(command frames.Command, headers ...string) {
	check(f.Current.Do(f.ctx, request(command, headers...)))
}

func (f *fixture) send(body string, headers ...string) error {
	r := request(frames.Send, headers...)
	r.Body = []byte(body)
	_, err := f.Current.Send(f.ctx, Sending{Requests: func(yield func(adapter.Request, error) bool) { yield(r, nil) }})
	return err
}

func (f *fixture) await(condition func() bool) {
	until := func() (bool, error) { return condition(), nil }
	if !must(f.Wait(f.ctx, Waiting{For: time.Minute, Until: until})) {
		panic(fmt.Sprintf("the awaited event did not come after %+v", f.events))
	}
}

func (f *fixture) awaitMessage(n int) event.Message {
	f.await(func() bool { return f.Inbox().Last() >= n })
	return f.Inbox().Get(n).Message
}

func TestSendReceiveAndSettle(t *testing.T) {
	for _, address := range []target.Address{embedded, overAMQP, overSTOMP} {
		t.Run(string(address.Protocol), func(t *testing.T) {
			f := newFixture(t, address, Options{})
			f.do(frames.Subscribe, "destination:/queue/q", "ack:client")
			for i, body := range []string{"one", "two", "three"} {
				check(f.send(body, "destination:/queue/q"))
				equal(t, string(f.awaitMessage(i+1).Frame.Body), body)
			}
			second, _ := f.FindUnsettled(2)
			check(f.Current.Do(f.ctx, adapter.Request{Frame: second.Frame(frames.Ack)}))
			equal(t, emitted[event.Settled](f), []event.Settled{
				{Connection: "main", Verdict: "acknowledged", First: 1, Last: 2, Count: 2},
			})
			oldest, _ := OldestUnsettled(f.Current)
			equal(t, oldest.N, 3)
			equal(t, must(f.Current.Subs.Find("sub-1").Row(f.ctx)).Unacked, 1)
			check(f.Current.Ping(f.ctx))
			f.do(frames.Disconnect, "receipt:bye")
			equal(t, emitted[event.Disconnected](f), []event.Disconnected{{Connection: "main", Requeued: 1}})
			equal(t, f.Current.Row().State, "closed")
		})
	}
}

func TestTransactionsHoldSendsAndAcks(t *testing.T) {
	f := newFixture(t, embedded, Options{})
	f.do(frames.Subscribe, "destination:/queue/q", "ack:client-individual")
	f.do(frames.Begin, "transaction:t")
	check(f.send("held", "destination:/queue/q", "transaction:t"))
	check(f.Pump(f.ctx))
	equal(t, f.Inbox().Last(), 0)
	f.do(frames.Commit, "transaction:t")
	equal(t, string(f.awaitMessage(1).Frame.Body), "held")

	for _, end := range []frames.Command{frames.Abort, frames.Commit} {
		u, _ := OldestUnsettled(f.Current)
		equal(t, u.N, 1)
		f.do(frames.Begin, "transaction:t")
		f.do(frames.Ack, "transaction:t", "id:"+u.Frame(frames.Ack).Headers.Get("id"))
		_, found := OldestUnsettled(f.Current)
		equal(t, found, false)
		f.do(end, "transaction:t")
	}
	equal(t, f.Current.Subs.Find("sub-1").Unacked(), 0)
}

func TestUnsubscribeReportsAnAutoDeletedQueue(t *testing.T) {
	f := newFixture(t, embedded, Options{})
	must(must(f.Current.Topology(f.ctx)).DeclareQueue(f.ctx, broker.Queue{Name: "q", Durable: true, AutoDelete: true}))
	f.do(frames.Subscribe, "destination:/amq/queue/q")
	f.do(frames.Unsubscribe, "destination:/amq/queue/q")
	equal(t, emitted[event.Unsubscribed](f), []event.Unsubscribed{
		{Connection: "main", ID: "sub-1", Queue: "q", Deleted: true, Discarded: new(0)},
	})
}

func TestReadOnlySendIsRefusedBeforeAnythingHappens(t *testing.T) {
	address := embedded
	address.ReadOnly = true
	f := newFixture(t, address, Options{})
	contains(t, f.send("x", "destination:/queue/q"), "embedded is read-only, and this would publish")
	_, sender := f.LastSend()
	equal(t, sender, nil)
	contains(t, must(f.Current.Admin(t.Context())).DeleteVhost(f.ctx, "/"), "would delete the vhost /")
}

func TestCleanUpDeletesOnlyWhatTheHubMade(t *testing.T) {
	f := newFixture(t, overAMQP, Options{CleanUp: true})
	other := must(f.engine.Connect(f.ctx, broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	must(other.DeclareQueue(f.ctx, broker.Queue{Name: "old", Durable: true}))
	check(f.send("x", "destination:/queue/old"))
	check(f.send("x", "destination:/queue/new"))
	equal(t, must(other.Exists(f.ctx, broker.KindQueue, "new")), true)
	equal(t, must(f.CleanUp(f.ctx)), nil)
	equal(t, must(other.Exists(f.ctx, broker.KindQueue, "new")), false)
	equal(t, must(other.CheckQueue(f.ctx, "old")).Ready, 1)
}

func TestALostConnectionEndsAScript(t *testing.T) {
	f := newFixture(t, overAMQP, Options{})
	check(f.Current.Open(f.ctx))
	f.engine.Restart()
	_, err := f.Wait(f.ctx, Waiting{For: time.Minute})
	contains(t, err, "was lost")
	equal(t, broker.CodeOf(err), 0)
}

func TestThePromptRestoresSubscriptionsAfterALoss(t *testing.T) {
	f := newFixture(t, overAMQP, Options{Interactive: true})
	f.do(frames.Subscribe, "destination:/topic/a")
	f.engine.Restart()
	f.await(func() bool { return len(emitted[event.Subscribed](f)) == 2 })
	contains(t, emitted[event.Note](f), "sub-1 has missed whatever was sent")
	check(f.send("again", "destination:/topic/a"))
	equal(t, string(f.awaitMessage(1).Frame.Body), "again")
}

func TestTraceHidesThePasscodeAndTokens(t *testing.T) {
	f := newFixture(t, embedded, Options{})
	f.SetTrace(true)
	f.do(frames.Connect, "login:guest", "passcode:guest", "Authorization:Bearer abcdef")
	traces := emitted[event.Trace](f)
	equal(t, []string{traces[0].Name, traces[1].Name}, []string{"CONNECT", "connection.open"})
	if passcode, _ := traces[0].Fields.Text("passcode"); passcode == "guest" {
		t.Error("the passcode is shown")
	}
	if token, _ := traces[0].Fields.Text("Authorization"); token != "***" {
		t.Errorf("the token is shown as %q", token)
	}
}

func TestLargeSendsAreShownAsTheyArrive(t *testing.T) {
	f := newFixture(t, embedded, Options{})
	f.do(frames.Subscribe, "destination:/topic/a")
	r := request(frames.Send, "destination:/topic/a")
	r.Body = make([]byte, pumpEveryBytes/4)
	mostWaiting := 0
	must(f.Current.Send(f.ctx, Sending{Requests: func(yield func(adapter.Request, error) bool) {
		for sent := 0; sent < 20 && yield(r, nil); sent++ {
			mostWaiting = max(mostWaiting, sent+1-f.Inbox().Last())
		}
	}}))
	equal(t, mostWaiting, 4)
}
