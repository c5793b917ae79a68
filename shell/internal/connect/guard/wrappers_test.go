package guard

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/intercept"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readOnly returns the guard of a read-only engine, and an unguarded connection to that engine.
func readOnly(t *testing.T) (Guard, broker.Conn) {
	address := target.Address{Protocol: target.Embedded, Label: "embedded", ReadOnly: true}
	engine := must(target.New(address, gateway.EngineOptions{}))
	t.Cleanup(func() { _ = engine.Close() })
	conn := must(engine.Broker.Connect(t.Context(), broker.Login{Vhost: "/"}, broker.NoWatcher{}))
	return Guard{inspect.Vhost{Name: "/", Target: engine, Ledger: ledger.New()}, shared{}}, conn
}

// shared is the history of a run on a broker that others use too.
type shared struct{}

func (shared) Alone() bool    { return false }
func (shared) CleansUp() bool { return false }

func isRefused(err error) bool {
	refusal, is := errors.AsType[*broker.Refusal](err)
	return is && refusal.Title == "Read-only"
}

// reads are the methods that change nothing that other clients can see.
var reads = []string{
	"Exists", "CheckQueue", "Close", "Drop",
	"Queue", "Queues", "Exchanges", "Bindings", "BindingsTo", "BindingsFrom", "Consumers", "Connections",
	"Policies", "HasBinding", "Export",
	"Health", "History", "Vhosts", "Unrouted", "Links",
	"Accounts",
}

func TestEveryWriteIsGuarded(t *testing.T) {
	guard, inner := readOnly(t)
	var conn broker.Conn = intercept.Conn{Topology: guard.Topology(inner), Messaging: guard.Messaging(inner)}
	admin := guard.Admin(guard.Vhost.Target.Engine.View("/"))
	operator := guard.Operator(guard.Vhost.Target.Engine.View("/"))
	gatekeeper := guard.Gatekeeper(guard.Vhost.Target.Engine)
	var seen []string
	for _, pointer := range []any{&conn, &admin, &operator, &gatekeeper} {
		guarded := reflect.ValueOf(pointer).Elem()
		for i := range guarded.NumMethod() {
			name := guarded.Type().Method(i).Name
			seen = append(seen, name)
			if slices.Contains(reads, name) {
				continue
			}
			if err := call(t.Context(), guarded.Method(i)); !isRefused(err) {
				t.Errorf("%s.%s is neither refused nor listed as a read: it returned %v", guarded.Type(), name, err)
			}
		}
	}
	for _, name := range reads {
		if !slices.Contains(seen, name) {
			t.Errorf("the list of reads has %s, which is not a method", name)
		}
	}
}

// call calls a method with zero arguments, and returns the error that it returns or confirms.
func call(ctx context.Context, method reflect.Value) (err error) {
	var arguments []reflect.Value
	for i := range method.Type().NumIn() {
		argument := reflect.New(method.Type().In(i))
		switch p := argument.Interface().(type) {
		case *context.Context:
			*p = ctx
		case **broker.Message:
			*p = &broker.Message{}
		case *func(broker.Outcome):
			*p = func(o broker.Outcome) { err = o.Err }
		}
		arguments = append(arguments, argument.Elem())
	}
	for _, result := range method.Call(arguments) {
		if failure, is := result.Interface().(error); is {
			return failure
		}
	}
	return err
}

func TestPrivateQueuesAreAllowedUnlessTheyAffectOthers(t *testing.T) {
	ctx := t.Context()
	guard, inner := readOnly(t)
	recorder := intercept.Recorder{Ledger: guard.Vhost.Ledger, Connection: "main"}
	topology := guard.Topology(recorder.Topology(inner))
	must(topology.DeclareQueue(ctx, broker.Queue{Name: "mine", Exclusive: true}))
	alternate := broker.Table{{Name: "alternate-exchange", Value: broker.String("amq.fanout")}}
	must(inner.DeclareExchange(ctx, broker.Exchange{Name: "diverts", Type: broker.Topic, Arguments: alternate}))
	must(inner.DeclareExchange(ctx, broker.Exchange{Name: "dies", Type: broker.Topic, AutoDelete: true}))
	for source, refused := range map[string]bool{"amq.topic": false, "diverts": true, "dies": true} {
		err := topology.Bind(ctx, broker.Binding{Source: source, Destination: "mine", To: broker.KindQueue, Key: "#"})
		if isRefused(err) != refused || !refused && err != nil {
			t.Errorf("binding to %s: %v", source, err)
		}
	}
	for name, value := range map[string]string{"x-dead-letter-exchange": "amq.topic", "x-overflow": "reject-publish"} {
		q := broker.Queue{Exclusive: true, Arguments: broker.Table{{Name: name, Value: broker.String(value)}}}
		if _, err := topology.DeclareQueue(ctx, q); !isRefused(err) {
			t.Errorf("a private queue with %s: %v", name, err)
		}
	}
	must(topology.PurgeQueue(ctx, "mine"))
	must(topology.DeleteQueue(ctx, "mine", broker.Condition{}))
	if _, err := topology.PurgeQueue(ctx, "mine"); !isRefused(err) {
		t.Errorf("a deleted queue still counts as private: %v", err)
	}
}

func TestReadOnlyAllowsOnlyPlainTopicsOnAnotherServer(t *testing.T) {
	// The guard does not connect for these frames, so the address needs no host.
	stomp := must(target.New(target.Address{Protocol: target.OverSTOMP, ReadOnly: true}, gateway.EngineOptions{}))
	guard := Guard{inspect.Vhost{Name: "/", Target: stomp, Ledger: ledger.New()}, shared{}}
	checks := map[frames.Command]func(context.Context, adapter.Request) error{
		frames.Send:        guard.Send,
		frames.Unsubscribe: guard.Unsubscribe,
		frames.Subscribe: func(ctx context.Context, r adapter.Request) error {
			_, err := guard.Subscribe(ctx, Subscribing{Request: r, Dialect: dialect.ActiveMQ})
			return err
		},
	}
	for _, test := range []struct {
		command             frames.Command
		destination, header string
		refused             bool
	}{
		{frames.Subscribe, "/topic/a", "receipt", false},
		{frames.Subscribe, "/exchange/a/b", "receipt", false},
		{frames.Unsubscribe, "/topic/a", "receipt", false},
		{frames.Send, "/topic/a", "receipt", true},
		{frames.Subscribe, "/queue/a", "receipt", true},
		{frames.Subscribe, "/topic/a,queue://b", "receipt", true},
		{frames.Subscribe, "/topic/a::b", "receipt", true},
		{frames.Subscribe, "/topic/a,/queue/b", "receipt", true},
		{frames.Subscribe, "/topic/a", "x-queue-name", true},
		{frames.Subscribe, "/topic/a", "durable-subscription-name", true},
		{frames.Unsubscribe, "/topic/a", "durable", true},
		{frames.Unsubscribe, "/topic/a", "durable-subscriber-name", true},
	} {
		headers := frames.Headers{{Name: "destination", Value: test.destination}, {Name: test.header, Value: "true"}}
		frame := frames.Frame{Command: test.command, Headers: headers}
		err := checks[test.command](t.Context(), adapter.Request{Frame: frame})
		if isRefused(err) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
