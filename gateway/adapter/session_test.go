package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// testClient is a Client with a session on a real engine. It records the frames that it receives.
type testClient struct {
	broker.NoWatcher
	t        *testing.T
	session  *Session
	wake     chan struct{}
	received []frames.Frame
	// admin is a second connection to the engine, for looking at queues.
	admin broker.Conn
}

func (c *testClient) Wake() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *testClient) Message(f frames.Frame, _ *broker.Message) {
	f.Headers = slices.Clone(f.Headers)
	c.received = append(c.received, f)
}

func (c *testClient) Reply(f frames.Frame)     { c.Message(f, nil) }
func (c *testClient) PublishFailed(err error)  { c.t.Errorf("a publish failed: %v", err) }
func (*testClient) Flush() error               { return nil }
func (*testClient) Declared(broker.Queue)      {}
func (*testClient) Subscribed(Subscription)    {}
func (*testClient) Ended(Subscription, Ending) {}
func (*testClient) Hint(string)                {}

func connect(t *testing.T) *testClient {
	t.Helper()
	e := engine.New(engine.Options{})
	t.Cleanup(func() { _ = e.Close() })
	admin, err := e.Connect(t.Context(), broker.Login{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := &testClient{t: t, wake: make(chan struct{}, 1), admin: admin}
	c.session = New(e, c, "test", "session-1")
	t.Cleanup(c.session.Drop)
	c.do(frames.Connect, "", "accept-version:1.2", "heart-beat:200,2500")
	c.expect(frames.Connected, "", "version:1.2", "session:session-1", "heart-beat:2000,1000")
	return c
}

// request builds a frame from headers of the form name:value.
func request(command frames.Command, body string, headers ...string) Request {
	f := frames.Frame{Command: command, Body: []byte(body)}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		f.Headers.Add(name, value)
	}
	return Request{Frame: f}
}

func (c *testClient) do(command frames.Command, body string, headers ...string) {
	c.t.Helper()
	if err := c.session.Handle(c.t.Context(), request(command, body, headers...)); err != nil {
		c.t.Fatalf("%s: %v", command, err)
	}
}

// expect waits for the next frame, and checks its command, its body and the given headers.
func (c *testClient) expect(command frames.Command, body string, headers ...string) frames.Frame {
	c.t.Helper()
	for len(c.received) == 0 {
		<-c.wake
		if err := c.session.Pump(c.t.Context()); err != nil {
			c.t.Fatal(err)
		}
	}
	got := c.received[0]
	c.received = c.received[1:]
	if got.Command != command || string(got.Body) != body {
		c.t.Fatalf("got %s %q, want %s %q", got.Command, got.Body, command, body)
	}
	for _, want := range request(command, body, headers...).Headers {
		if value := got.Headers.Get(want.Name); value != want.Value {
			c.t.Errorf("%s has %s:%s, want %s", command, want.Name, value, want.Value)
		}
	}
	return got
}

// expectReady checks how many messages wait in the queue q once every SEND so far is confirmed.
func (c *testClient) expectReady(want int) {
	const queue = "q"
	c.t.Helper()
	if _, err := c.session.Confirms(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
	status, err := c.admin.CheckQueue(c.t.Context(), queue)
	if err != nil || status.Ready != want {
		c.t.Errorf("%s has %d ready messages, want %d (%v)", queue, status.Ready, want, err)
	}
}

func TestTopicMessageKeepsItsHeaders(t *testing.T) {
	c := connect(t)
	c.do(frames.Subscribe, "", "id:s", "destination:/topic/orders.>")
	c.do(frames.Send, "hi", "destination:/topic/orders.eu.new", "priority:3", "colour:red", "subscription:forged")
	c.expect(frames.Message, "hi", "destination:/topic/orders.eu.new", "priority:3", "colour:red", "subscription:s")
}

func TestClientAckCoversEarlierMessages(t *testing.T) {
	c := connect(t)
	c.do(frames.Subscribe, "", "id:s", "destination:/queue/q", "ack:client")
	var acks []string
	for _, body := range []string{"a", "b", "c"} {
		c.do(frames.Send, body, "destination:/queue/q")
		message := c.expect(frames.Message, body)
		acks = append(acks, "id:"+message.Headers.Get("ack"))
	}
	c.do(frames.Ack, "", acks[1])
	err := c.session.Handle(t.Context(), request(frames.Ack, "", acks[0]))
	if broker.CodeOf(err) != broker.PreconditionFailed {
		t.Errorf("acknowledging a settled message: %v", err)
	}
	c.do(frames.Unsubscribe, "", "id:s")
	c.expectReady(1)
}

func TestLimitLeavesTheRestQueued(t *testing.T) {
	c := connect(t)
	for _, body := range []string{"a", "b", "c"} {
		c.do(frames.Send, body, "destination:/queue/q")
	}
	subscribe := request(frames.Subscribe, "", "id:s", "destination:/queue/q")
	subscribe.Limit = 2
	if err := c.session.Handle(t.Context(), subscribe); err != nil {
		t.Fatal(err)
	}
	c.expect(frames.Message, "a")
	c.expect(frames.Message, "b")
	c.do(frames.Unsubscribe, "", "id:s")
	c.do(frames.Subscribe, "", "id:s", "destination:/queue/q")
	c.expect(frames.Message, "c", "redelivered:false")
}

func TestTransactionPublishesOnlyAtCommit(t *testing.T) {
	c := connect(t)
	c.do(frames.Send, "outside", "destination:/queue/q")
	for _, name := range []string{"kept", "dropped"} {
		c.do(frames.Begin, "", "transaction:"+name)
		c.do(frames.Send, name, "destination:/queue/q", "transaction:"+name)
	}
	c.do(frames.Abort, "", "transaction:dropped")
	c.expectReady(1)
	c.do(frames.Commit, "", "transaction:kept")
	c.expectReady(2)
}

func TestSendRedeclaresDeletedQueue(t *testing.T) {
	c := connect(t)
	c.do(frames.Send, "first", "destination:/queue/q")
	c.expectReady(1)
	if _, err := c.admin.DeleteQueue(t.Context(), "q", broker.Condition{}); err != nil {
		t.Fatal(err)
	}
	c.do(frames.Send, "second", "destination:/queue/q", "receipt:r")
	c.expect(frames.Receipt, "", "receipt-id:r")
	c.expectReady(1)
}

func TestQueueArgumentsOutlastManyOtherDeclares(t *testing.T) {
	c := connect(t)
	c.do(frames.Send, "first", "destination:/queue/q", "x-max-length:5")
	padding := strings.Repeat("x", 200)
	for i := range maxDeclaredBytes / (2 * len(padding)) {
		c.do(frames.Send, "", fmt.Sprint("destination:/queue/", padding, i))
	}
	c.do(frames.Send, "second", "destination:/queue/q")
	c.expectReady(2)
}

func TestDeclaredQueuesAreCountedOnceAndLimited(t *testing.T) {
	d := declaredQueues{byName: map[string]broker.Queue{}}
	q := broker.Queue{Name: "q", AutoDelete: true}
	d.remember(q)
	d.remember(q)
	if d.bytes != declaredSize(q) {
		t.Errorf("one queue counts as %d bytes, want %d", d.bytes, declaredSize(q))
	}
	for i := range 50_000 {
		d.remember(broker.Queue{Name: fmt.Sprint(i), AutoDelete: true})
		if d.bytes > maxDeclaredBytes {
			t.Fatalf("it holds %d bytes", d.bytes)
		}
	}
}

func TestDisconnectFreesTheRoomOfOpenTransactions(t *testing.T) {
	c := connect(t)
	c.session.MaxUncommitted = 1 << 20
	for range 2 {
		c.do(frames.Begin, "", "transaction:t")
		c.do(frames.Send, strings.Repeat("x", 600_000), "destination:/queue/q", "transaction:t")
		c.do(frames.Disconnect, "")
		c.do(frames.Connect, "")
	}
}

func TestRefusalTitles(t *testing.T) {
	c := connect(t)
	c.do(frames.Send, "ab", "destination:/queue/q", "content-length:2")
	for title, r := range map[string]Request{
		// This differs from the SEND above only in its body, so the cached headers must not be trusted.
		"Invalid header":        request(frames.Send, "abc", "destination:/queue/q", "content-length:2"),
		"Missing destination":   request(frames.Send, ""),
		"Unknown destination":   request(frames.Send, "", "destination:/nowhere/q"),
		"Invalid destination":   request(frames.Send, "", "destination:/queue/a/b"),
		"No subscription found": request(frames.Unsubscribe, "", "id:s"),
		"Bad transaction":       request(frames.Commit, "", "transaction:t"),
		TitleSecondConnect:      request(frames.Connect, ""),
	} {
		err := c.session.Handle(t.Context(), r)
		if refusal, ok := errors.AsType[*broker.Refusal](err); !ok || refusal.Title != title {
			t.Errorf("got %v, want the title %q", err, title)
		}
	}
	c.expectReady(1)
}

func TestDestinationsRoundTrip(t *testing.T) {
	for text, want := range map[string]destination{
		"/queue/a%2Fb%25": {formQueue, "", "a/b%"},
		"/topic/a.b":      {formTopic, "amq.topic", "a.b"},
		"/exchange/x":     {formExchange, "x", ""},
		"/exchange/x/k":   {formExchange, "x", "k"},
	} {
		if got, err := parseDestination(text); got != want || err != nil {
			t.Errorf("%s parsed as %+v, %v", text, got, err)
		}
		if got := Destination(want.exchange, want.key); got != text {
			t.Errorf("%+v formatted as %s, want %s", want, got, text)
		}
	}
}
