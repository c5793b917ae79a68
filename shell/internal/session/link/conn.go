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
	Name    string
	Target  *target.Target
	Waiting inbox.Waitlist
	// Expected is the last message of this connection that an expectation matched, or nil.
	Expected *inbox.Message
	// LastQueue is the last queue that was declared by command, for which an empty name stands.
	LastQueue string

	hub *Hub
	// login holds the headers of the last typed CONNECT that succeeded.
	login     frames.Headers
	subs      map[string]*Sub
	lastSub   int
	lastID    map[string]int
	receipts  map[string]int
	wasOpened bool
	// outage is set from the loss of a session until the next one opens.
	outage *outage

	// The rest lasts as long as one session.
	session  transport
	listener *listener
	// stomp is set if the broker is a remote STOMP broker, and amqp is set otherwise.
	amqp  broker.Conn
	stomp *stompclient.Session
	// remote is nil unless the connection is to a live broker over AMQP.
	remote       broker.Remote
	version      frames.Version
	vhost, user  string
	blocked      string
	byAckID      map[string]Unsettled
	queueTypes   map[string]broker.QueueType
	transactions map[string]*transaction
	// inTransaction holds the numbers of the messages whose ACK or NACK waits in a transaction.
	inTransaction map[int]bool
	// hasSetWindow is true once the shell has set a prefetch of its own, and usersPrefetch is the last that the user has set.
	hasSetWindow  bool
	usersPrefetch string
}

// IsOpen reports whether the connection is open.
func (c *Conn) IsOpen() bool { return c.session != nil }

// Vhost returns the vhost that the connection is in, or would open in.
func (c *Conn) Vhost() string { return cmp.Or(c.login.Get("host"), c.Target.Login.Vhost, "/") }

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
			return fmt.Errorf("cannot log in to %s: %s", c.Target.Label, refusal.Reason)
		}
		return err
	}
	if again {
		c.hub.note("connection %s is open again", c.Name)
	}
	if o := c.endOutage(); o != nil {
		c.restore(ctx, o)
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
	c.byAckID = map[string]Unsettled{}
	c.queueTypes = map[string]broker.QueueType{}
	c.transactions = map[string]*transaction{}
	c.inTransaction = map[int]bool{}
	c.blocked = ""
	c.hasSetWindow = false
	c.usersPrefetch = ""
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
	return session
}

// Disconnect sends a DISCONNECT, and reports what went with the connection.
func (c *Conn) Disconnect(ctx context.Context, r adapter.Request) error {
	return c.leave(ctx, false, func() error {
		c.traceRequest(r)
		if err := c.session.Handle(ctx, r); err != nil {
			return err
		}
		return c.session.Pump(ctx) // for the receipt
	})
}

// Crash drops the connection without sending a DISCONNECT.
func (c *Conn) Crash(ctx context.Context) error {
	return c.leave(ctx, true, func() error { return nil })
}

func (c *Conn) leave(ctx context.Context, crashed bool, disconnect func() error) error {
	if err := c.hub.Pump(ctx); err != nil {
		return err
	}
	c.letGo(ctx)
	c.endOutage()
	if !c.IsOpen() {
		c.hub.note("connection %s is not open", c.Name)
		return nil
	}
	report := event.Disconnected{Connection: c.Name, Crashed: crashed, Deleted: c.ledger().OwnedBy(c.Name)}
	left := c.departures()
	c.noteOpenTransactions()
	err := disconnect()
	c.drop("")
	c.addDepartures(ctx, &report, left)
	c.hub.out.Emit(report)
	return err
}

// drop ends the session. Its subscriptions count as cancelled if there is a cause.
func (c *Conn) drop(cause string) {
	c.session.Drop()
	c.session = nil
	c.listener = nil
	c.amqp = nil
	c.stomp = nil
	c.remote = nil
	for _, s := range c.subs {
		if s.Active || cause == "" {
			s.end(cause)
		}
	}
	for _, name := range c.ledger().OwnedBy(c.Name) {
		c.ledger().Forget(broker.KindQueue, name)
	}
}

func (c *Conn) hangUp(ctx context.Context) {
	c.letGo(ctx)
	c.endOutage()
	if c.IsOpen() {
		unconfirmed := c.unconfirmed()
		err := c.session.Handle(ctx, adapter.Request{Frame: frames.Frame{Command: frames.Disconnect}})
		// The session is dropped either way. But where no step has waited for an answer, a refusal shows only now.
		if _, refused := errors.AsType[*broker.Refusal](err); refused && unconfirmed || errors.Is(err, stompclient.ErrMayBeLost) {
			c.hub.lateRefusal = err
		}
		c.drop("")
	}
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
	_, err := c.amqp.Exists(ctx, broker.KindExchange, "amq.direct")
	if broker.CodeOf(err) != 0 {
		return nil // a refusal is an answer too
	}
	return err
}

func blockedError(reason string) error {
	return fmt.Errorf("the broker has blocked this connection (%s), and reads nothing from it until the alarm clears; "+
		"a message just sent may still be delivered then. To consume meanwhile, use a new connection", reason)
}

// Login returns the headers with which the connection opens.
func (c *Conn) Login() frames.Headers { return c.login }

// WasOpened reports whether the connection has ever been open.
func (c *Conn) WasOpened() bool { return c.wasOpened }
