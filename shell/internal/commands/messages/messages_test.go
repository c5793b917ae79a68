package messages

import (
	"reflect"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

func TestCopyBindings(t *testing.T) {
	eu := broker.Table{}.With("eu", broker.Bool(true))
	existing := []broker.Binding{
		{Source: "x", Destination: "one", Key: "b"},
		{Source: "x", Destination: "two", Key: "a"},
		{Source: "x", Destination: "three", Key: "b", Arguments: eu},
		{Source: "x", Destination: "four", Key: "a"},
	}
	a, b := broker.Binding{Source: "x", Key: "a"}, broker.Binding{Source: "x", Key: "b"}
	for kind, want := range map[broker.ExchangeType][]broker.Binding{
		broker.Direct:  {a, b},
		broker.Topic:   {a, b},
		broker.Headers: {a, b, {Source: "x", Key: "b", Arguments: eu}},
	} {
		got := copyBindings(snapshot.Outlets{Exchange: broker.Exchange{Name: "x", Type: kind}, Bindings: existing})
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", kind, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	id := frames.Header{Name: "correlation-id", Value: "request-1"}
	replyTo := frames.Header{Name: "reply-to", Value: replyQueue}
	request := frames.Headers{id, replyTo}
	for _, test := range []struct {
		name, subscription string
		headers            frames.Headers
		want               bool
	}{
		{"the same id", replyQueue, frames.Headers{id}, true},
		{"no id", replyQueue, nil, true},
		{"another id", replyQueue, frames.Headers{{Name: "correlation-id", Value: "request-2"}}, false},
		{"an answer with a reply-to", replyQueue, request, true},
		{"the same id elsewhere", "other", frames.Headers{id}, true},
		{"no id elsewhere", "other", nil, false},
		{"the request itself", "other", request, false},
	} {
		m := event.Message{Subscription: test.subscription, Frame: frames.Frame{Headers: test.headers}}
		if got := answers(m, request); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}
