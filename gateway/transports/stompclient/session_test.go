package stompclient_test

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
)

var guest = broker.Login{User: "guest", Password: "guest"}

// client records what its session reports.
type client struct {
	adapter.Client // nil: the tests cause no other calls
	t              *testing.T
	session        *stompclient.Session
	woken          chan struct{}
	lost           chan error
	bodies, ids    []string
	receipts       []string
}

func (c *client) Wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *client) Reply(f frames.Frame) {
	if f.Command == frames.Receipt {
		c.receipts = append(c.receipts, f.Headers.Get("receipt-id"))
	}
}

func (c *client) Message(f frames.Frame, _ *broker.Message) {
	c.bodies = append(c.bodies, string(f.Body))
	c.ids = append(c.ids, f.Headers.Get("ack"))
}
func (c *client) Lost(cause error)                         { c.lost <- cause }
func (*client) Flush() error                               { return nil }
func (*client) Subscribed(adapter.Subscription)            {}
func (*client) Ended(adapter.Subscription, adapter.Ending) {}
func (*client) Hint(string)                                {}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts an engine with a STOMP listener on a free loopback port.
func serve(t *testing.T) *gateway.Server {
	engine, err := gateway.NewEngine(gateway.EngineOptions{})
	check(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	server, err := gateway.Serve(engine, gateway.ServeOptions{STOMP: "127.0.0.1:0"})
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func dial(t *testing.T, server *gateway.Server, login broker.Login) (*client, error) {
	address, err := url.Parse(server.STOMPURL())
	check(t, err)
	c := &client{t: t, woken: make(chan struct{}, 1), lost: make(chan error, 1)}
	c.session = stompclient.New(stompclient.Endpoint{Address: address.Host, Login: login}, c)
	if err := c.session.Handle(t.Context(), request(frames.Connect, "accept-version:1.2")); err != nil {
		return nil, err
	}
	t.Cleanup(c.session.Drop)
	return c, nil
}

func connect(t *testing.T, server *gateway.Server) *client {
	c, err := dial(t, server, guest)
	check(t, err)
	return c
}

func request(command frames.Command, headers ...string) adapter.Request {
	r := adapter.Request{Frame: frames.Frame{Command: command}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		r.Headers.Add(name, value)
	}
	return r
}

func (c *client) handle(r adapter.Request) {
	c.t.Helper()
	check(c.t, c.session.Handle(c.t.Context(), r))
}

func (c *client) send(body string, headers ...string) {
	c.t.Helper()
	r := request(frames.Send, append(headers, "destination:/queue/jobs")...)
	r.Body = []byte(body)
	c.handle(r)
}

func (c *client) expectConfirmed(want int) {
	c.t.Helper()
	tally, err := c.session.Confirms(c.t.Context())
	if err != nil || tally.Confirmed != want {
		c.t.Fatalf("got %d confirmed (%v), want %d", tally.Confirmed, err, want)
	}
}

// expectMessages subscribes with room for as many messages as are wanted, and returns their ack ids once they have come.
func (c *client) expectMessages(want ...string) []string {
	c.t.Helper()
	c.bodies, c.ids = nil, nil
	subscribe := request(frames.Subscribe, "id:s", "destination:/queue/jobs")
	subscribe.Window = len(want)
	c.handle(subscribe)
	for len(c.bodies) < len(want) {
		select {
		case <-c.woken:
			check(c.t, c.session.Pump(c.t.Context()))
		case err := <-c.lost:
			c.t.Fatal(err)
		}
	}
	if !slices.Equal(c.bodies, want) {
		c.t.Fatalf("got %q, want %q", c.bodies, want)
	}
	return c.ids
}

func TestOnlyWhatTheClientAcknowledgesLeavesTheQueue(t *testing.T) {
	server := serve(t)
	first := connect(t, server)
	for _, body := range []string{"a", "b", "c", "d"} {
		first.send(body)
	}
	first.expectConfirmed(4)
	first.session.Acknowledge("s", first.expectMessages("a", "b")[1:])
	first.handle(request(frames.Disconnect))
	connect(t, server).expectMessages("a", "c", "d")
}

func TestOnlyCommittedSendsAreConfirmed(t *testing.T) {
	c := connect(t, serve(t))
	c.handle(request(frames.Begin, "transaction:t"))
	c.send("aborted", "transaction:t")
	c.handle(request(frames.Abort, "transaction:t"))
	c.handle(request(frames.Begin, "transaction:t"))
	c.send("committed", "transaction:t")
	c.expectConfirmed(0)
	c.handle(request(frames.Commit, "transaction:t"))
	c.expectConfirmed(1)
	c.expectMessages("committed")
}

func TestClientSeesOnlyItsOwnReceipts(t *testing.T) {
	c := connect(t, serve(t))
	c.send("a")
	c.send("b", "receipt:mine")
	c.expectConfirmed(2)
	check(t, c.session.Ping(t.Context()))
	check(t, c.session.Pump(t.Context()))
	if !slices.Equal(c.receipts, []string{"mine"}) {
		t.Fatalf("got receipts %q, want only mine", c.receipts)
	}
}

func TestErrorFrameKeepsItsReplyCode(t *testing.T) {
	c := connect(t, serve(t))
	err := c.session.Handle(t.Context(), request(frames.Subscribe, "id:s", "destination:/exchange/missing/key"))
	if refusal, ok := errors.AsType[*broker.Refusal](err); !ok || refusal.Code != broker.NotFound {
		t.Fatalf("got %v, want NOT_FOUND", err)
	}
}

func TestWrongPasswordIsRefused(t *testing.T) {
	_, err := dial(t, serve(t), broker.Login{User: "guest", Password: "wrong"})
	if refusal, ok := errors.AsType[*broker.Refusal](err); !ok || refusal.Code != broker.AccessRefused {
		t.Fatalf("got %v, want ACCESS_REFUSED", err)
	}
}

func TestClosedServerIsReportedAsLost(t *testing.T) {
	server := serve(t)
	c := connect(t, server)
	closed := make(chan error, 1)
	go func() { closed <- server.Close() }()

	if err := <-c.lost; !errors.Is(err, broker.ErrClosed) {
		t.Errorf("got %v, want ErrClosed", err)
	}
	c.session.Drop() // Close waits for its clients to hang up
	check(t, <-closed)
}
