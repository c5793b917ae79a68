package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
)

// transport carries one connection's frames to a broker.
type transport interface {
	Handle(ctx context.Context, r adapter.Request) error
	Confirms(ctx context.Context) (adapter.Tally, error)
	Pump(ctx context.Context) error
	Acknowledge(subscription string, ids []string)
	Stop(ctx context.Context, subscription string) bool
	Resume(ctx context.Context, subscription string, window int) bool
	Abandon(ctx context.Context, subscription string)
	Drop()
}

// Conn is a named connection. It opens at the first step that needs it, and again after it has closed.
type Conn struct {
	Name   string
	Target *target.Target
	Access
	Subs    Subs
	Queues  Queues
	Waiting inbox.Waitlist
	// Expected is the last message of this connection that an expectation matched, or nil.
	Expected *inbox.Message
	// LastQueue is the last queue that was declared by command, for which an empty name stands.
	LastQueue string

	hub *Hub
	// login holds the headers of the last typed CONNECT that succeeded.
	login     frames.Headers
	receipts  map[string]int
	wasOpened bool
	// outage is set from the loss of a session until the next one opens.
	outage *outage

	// The rest lasts as long as one session.
	session  transport
	listener *listener
	// stomp is nil unless the broker is a remote STOMP broker.
	stomp        *stompclient.Session
	version      frames.Version
	vhost, user  string
	blocked      string
	transactions transactions
}

func newConn(h *Hub, name string, t *target.Target) *Conn {
	c := &Conn{Name: name, Target: t, hub: h, receipts: map[string]int{}}
	c.Access = Access{conn: c}
	c.Subs = Subs{conn: c, byID: map[string]*Sub{}, lastID: map[string]int{}}
	c.Queues = Queues{conn: c}
	return c
}

// IsOpen reports whether the connection is open.
func (c *Conn) IsOpen() bool { return c.session != nil }

// Vhost returns the vhost that the connection is in, or would open in.
func (c *Conn) Vhost() string { return cmp.Or(c.login.Get("host"), c.Target.Login.Vhost, "/") }

// Place returns where the connection leads.
func (c *Conn) Place() inbox.Place {
	return inbox.Place{Broker: c.Target.Label, Host: c.Target.Host, Vhost: c.Vhost()}
}

// Open connects if need be. A failure here is never a refusal of the step that wanted the connection.
func (c *Conn) Open(ctx context.Context) error {
	if c.IsOpen() {
		if c.blocked != "" {
			return blockedError(c.blocked)
		}
		return nil
	}
	again := c.wasOpened
	request := adapter.Request{Frame: frames.Frame{Command: frames.Connect, Headers: c.login}}
	if err := c.connect(ctx, request); err != nil {
		if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
			return errors.New(c.Target.DescribeRefusal(refusal, !c.login.Has("passcode")))
		}
		return err
	}
	if again {
		c.hub.note("connection %s is open again", c.Name)
	}
	if o := c.endOutage(); o != nil {
		o.restore(ctx)
	}
	return nil
}

// Connect opens, or reopens, the connection with a typed CONNECT, and reports it.
func (c *Conn) Connect(ctx context.Context, r adapter.Request) error {
	if c.IsOpen() {
		if err := c.Disconnect(ctx, adapter.Request{Frame: frames.Frame{Command: frames.Disconnect}}); err != nil {
			return err
		}
	}
	if err := c.connect(ctx, r); err != nil {
		return err
	}
	c.endOutage()
	report := event.Connected{Connection: c.Name, Broker: c.BrokerName(), Vhost: c.vhost, Version: string(c.version)}
	if c.stomp != nil {
		report.Transport = c.stomp.Transport
	}
	report.OverAMQP = c.remote != nil
	report.OverAMQP10 = c.amqp != nil && c.AMQPVersion() == target.AMQP10
	c.hub.out.Emit(report)
	return nil
}

// unconfirmed reports whether the server is taken to send no receipts.
func (c *Conn) unconfirmed() bool { return c.stomp != nil && c.stomp.Unconfirmed() }

// Dialect returns the rules of whatever reads this connection's frames. A remote server's are known only once it is open.
func (c *Conn) Dialect() dialect.Dialect {
	if c.stomp != nil {
		return c.stomp.Dialect()
	}
	return dialect.Gateway
}

func (c *Conn) connect(ctx context.Context, r adapter.Request) error {
	typed := r.Headers
	r.Headers = slices.Clone(typed)
	if !r.Headers.Has("accept-version") {
		r.Headers.Add("accept-version", "1.0,1.1,1.2")
	}
	if !r.Headers.Has("host") {
		r.Headers.Add("host", cmp.Or(c.Target.Login.Vhost, "/"))
	}
	c.vhost = r.Headers.Get("host")
	c.user = cmp.Or(r.Headers.Get("login"), c.Target.Login.User, "guest")
	if c.Target.ByCertificate && !r.Headers.Has("login") {
		c.user = "?" // The broker does not say which user it makes of a certificate.
	}
	c.hub.sessions++
	c.listener = &listener{conn: c}
	c.Subs.beginSession()
	c.Queues.types = map[string]broker.QueueType{}
	c.transactions = transactions{conn: c, byName: map[string]*transaction{}, settling: map[int]bool{}}
	c.blocked = ""
	session := c.newTransport(typed)
	c.listener.session = session
	c.traceRequest(r)
	began := time.Now()
	if err := session.Handle(ctx, r); err != nil {
		c.listener = nil
		c.stomp = nil
		return err
	}
	c.session = session
	c.login = typed
	if c.Target.TrySockJS && !c.wasOpened {
		c.hub.note("connection %s runs over %s", c.Name, c.stomp.Transport)
	}
	c.wasOpened = true
	if c.Target.Can(target.Live) {
		c.Target.OpeningTime = time.Since(began)
		c.Target.Met(c.Dialect())
		c.hub.clock.run()
		c.offerAsProof()
	}
	return nil
}

// offerAsProof lets a management API prove by this connection that it is the broker's own.
func (c *Conn) offerAsProof() {
	var ends target.Ends
	switch {
	case c.remote != nil:
		ends.Client, ends.Server = c.remote.Ends()
	case c.Dialect().Exchanges:
		ends.Client, ends.Server = c.stomp.Ends()
	default:
		return // It is not RabbitMQ, and has no such API.
	}
	c.Target.Opened(ends)
}

// newTransport returns a STOMP client for a STOMP broker, and otherwise a session of the gateway.
func (c *Conn) newTransport(login frames.Headers) transport {
	t := c.Target
	if !t.Can(target.AMQP) {
		endpoint := t.STOMPEndpoint()
		endpoint.BindingsFrom = func(ctx context.Context, exchange string) []broker.Binding {
			outlets, _ := c.Inspect().Whole().InPassing().OutletsOf(ctx, exchange) // The queue then just stays unknown.
			return outlets.Bindings
		}
		endpoint.UnbindsByAPI = c.unbindsByAPI
		c.stomp = stompclient.New(endpoint, c.listener)
		c.stomp.Sent = func(f frames.Frame) { c.traceFrame(event.FrameOut, c.Target.Traceable(f)) }
		return c.stomp
	}
	name := c.Name
	if t.Can(target.Live) {
		name = c.hub.label + name
	}
	session := adapter.New(sharingBroker{c, login}, c.listener, name, fmt.Sprint("session-", c.hub.sessions))
	session.ConfirmAcks = true
	session.GivesUp = true
	return session
}

// Received reports whether a RECEIPT with this id has come and not been asked about before.
func (c *Conn) Received(receipt string) bool {
	if c.receipts[receipt] == 0 {
		return false
	}
	c.receipts[receipt]--
	if c.receipts[receipt] == 0 {
		delete(c.receipts, receipt)
	}
	return true
}

// Ping makes a round trip, which shows that silence on the connection is the broker's own.
func (c *Conn) Ping(ctx context.Context) error {
	if !c.IsOpen() {
		return fmt.Errorf("connection %s: %w", c.Name, broker.ErrClosed)
	}
	if c.stomp != nil {
		return c.stomp.Ping(ctx)
	}
	var err error
	if pinger, canPing := c.remote.(interface{ Ping(context.Context) error }); canPing {
		err = pinger.Ping(ctx)
	} else {
		_, err = c.amqp.Exists(ctx, broker.KindExchange, "amq.direct")
	}
	if broker.CodeOf(err) != 0 {
		return nil // a refusal is an answer too
	}
	return err
}

func blockedError(reason string) error {
	return fmt.Errorf("the broker has blocked this connection (%s), and reads nothing from it until the alarm clears; "+
		"a message just sent may still be delivered then. Meanwhile queue purge and queue delete work, and a new connection can consume", reason)
}

// Login returns the headers with which the connection opens.
func (c *Conn) Login() frames.Headers { return c.login }

// WasOpened reports whether the connection has ever been open.
func (c *Conn) WasOpened() bool { return c.wasOpened }

// neighbours returns the open connections to the same vhost, this one among them if it is open.
func (c *Conn) neighbours() []*Conn {
	var open []*Conn
	for _, other := range c.hub.conns {
		if other.IsOpen() && other.Target == c.Target && other.Vhost() == c.Vhost() {
			open = append(open, other)
		}
	}
	return open
}
