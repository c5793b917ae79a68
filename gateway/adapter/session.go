// Package adapter turns one STOMP connection's frames into operations on a broker, and deliveries
// back into frames. It works the same on the embedded engine and on a live broker.
//
// It serves the shell, and may change from release to release.
package adapter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// Request is a client's frame, with options that only a client in this process can set.
type Request struct {
	frames.Frame
	// Typed gives some of the frame's headers a type other than string.
	Typed broker.Table
	// Exact, if it is set, has the properties and headers that a SEND publishes. The frame then gives only the destination and the body.
	// Its Original, if it has one, is brought into line with those.
	Exact *broker.Message
	// Limit makes a SUBSCRIBE take no more than this many messages from its queue.
	Limit int
	// Exclusive makes a SUBSCRIBE its queue's only consumer.
	Exclusive bool
	// Window leaves it to the client to acknowledge the messages of a SUBSCRIBE with ack:auto, by calling Acknowledge.
	// The broker sends at most this many that it has not acknowledged.
	Window int
	// InOrder promises that the client does so in the order of arrival, so that a STOMP server can be asked for ack:client.
	InOrder bool
	// FirstPrefetch, unless it is zero, is the prefetch that the broker is asked for until Resume sets another.
	FirstPrefetch int
	// SQL filters the stream of a SUBSCRIBE, and Modification, if it is set, is the outcome of a NACK. Both take AMQP 1.0, or the engine.
	SQL          string
	Modification *broker.Modification
}

// Client receives a Session's output. Its methods are called from within Handle or Pump, except
// where their comments say otherwise.
type Client interface {
	// Wake asks the client to call Pump. It may be called from any goroutine, and must not block.
	Wake()
	// Reply receives a CONNECTED or a RECEIPT.
	Reply(f frames.Frame)
	// Message receives a MESSAGE and the message that it was built from. f.Headers is valid only during the call.
	Message(f frames.Frame, source *broker.Message)
	// Flush finishes delivering the messages so far. Under ack:auto they are acknowledged only if it succeeds.
	Flush() error
	// Declared reports a queue that a SEND created.
	Declared(q broker.Queue)
	// Subscribed reports a new subscription, before any of its messages.
	Subscribed(s Subscription)
	// Ended reports the end of a subscription, by UNSUBSCRIBE or by the broker.
	Ended(s Subscription, how Ending)
	// Hint receives advice for the user. Nothing has failed.
	Hint(text string)
	// PublishFailed reports a SEND that failed, perhaps after Handle had returned.
	PublishFailed(err error)
	// Watcher's methods may also be called from any goroutine.
	broker.Watcher
}

// Session is one STOMP connection. Handle and Pump may run on different goroutines.
type Session struct {
	// ConfirmAcks makes every ACK and NACK wait for the broker, not only those with a receipt.
	ConfirmAcks bool
	// GivesUp makes a Confirms whose context ends the last wait for the SENDs so far. Their answers then come as hints.
	GivesUp bool
	// MaxUncommitted limits the bytes that open transactions hold. It may be changed before the first frame.
	MaxUncommitted int

	broker broker.Broker
	client Client
	// encoder is the client if that is an Encoder, and otherwise nil.
	encoder Encoder
	// appendLast is template.appendLast, bound once to save an allocation for each message.
	appendLast func([]byte) []byte
	name       string
	// id is the session header of CONNECTED.
	id string

	// The lock order is handleMu, pumpMu, mu. The broker holds its own lock when it calls the session,
	// so the session must never call the broker while it holds mu.
	handleMu         sync.Mutex // guards the fields up to pumpMu
	conn             broker.Conn
	version          frames.Version
	transactions     map[string]*transaction
	transactionBytes int
	declared         declaredQueues
	lastSend         sendCache
	batch            []*broker.Message // scratch space for SendRepeats
	lastDestination  string
	lastTarget       destination
	lastSerial       int  // the serial number of the newest subscription
	hintedWildcard   bool // the hint about ActiveMQ's wildcard is given only once

	pumpMu      sync.Mutex // guards the fields up to mu
	spareEvents []event
	builder     frameBuilder
	template    template

	mu            sync.Mutex // guards the rest, and the changing fields of subscriptions
	subscriptions map[string]*subscription
	bySerial      map[int]*subscription
	events        []event
	backlog       backlog
	// confirms is replaced only under both handleMu and mu.
	confirms atomic.Pointer[confirms]
}

// New returns a session that awaits CONNECT. name labels its connection at the broker, and id is
// its STOMP session id.
func New(b broker.Broker, client Client, name, id string) *Session {
	s := &Session{
		MaxUncommitted: 256 << 20,

		broker:        b,
		client:        client,
		name:          name,
		id:            id,
		transactions:  map[string]*transaction{},
		declared:      declaredQueues{byName: map[string]broker.Queue{}},
		subscriptions: map[string]*subscription{},
		bySerial:      map[int]*subscription{},
	}
	s.encoder, _ = client.(Encoder)
	s.appendLast = s.template.appendLast
	s.startConfirms()
	return s
}

// refuse returns one of STOMP's own errors, under the title that RabbitMQ gives it.
func refuse(title, format string, args ...any) error {
	return broker.ReadRefusal(0, title, fmt.Sprintf(format, args...))
}

// Handle carries out a frame. If it returns a *broker.Refusal, the session is unchanged.
// It may return before a SEND is confirmed; Confirms waits for that.
func (s *Session) Handle(ctx context.Context, r Request) error {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	switch {
	case r.Command == frames.Connect || r.Command == frames.Stomp:
		return s.connect(ctx, r.Headers)
	case s.conn == nil:
		return refuse("Illegal command", "You must log in using CONNECT first")
	case r.Command == frames.Send:
		return s.send(ctx, &r) // its receipt waits for the confirm
	}
	if err := s.dispatch(ctx, r); err != nil {
		return err
	}
	// subscribe queues its own receipt, which must come before the subscription's first message.
	if id, ok := r.Headers.Lookup("receipt"); ok && r.Command != frames.Subscribe {
		s.enqueue(s.receiptEvent(id))
	}
	return nil
}

func (s *Session) receiptEvent(id string) event {
	return event{notify: func() {
		s.client.Reply(frames.Frame{Command: frames.Receipt, Headers: frames.Headers{{Name: "receipt-id", Value: id}}})
	}}
}

func (s *Session) dispatch(ctx context.Context, r Request) error {
	if r.Command == frames.Ack || r.Command == frames.Nack {
		return s.acknowledge(ctx, r)
	}
	// The remaining commands use other AMQP channels, and must not overtake earlier SENDs.
	if err := s.awaitConfirms(ctx); err != nil {
		return err
	}
	switch r.Command {
	case frames.Subscribe:
		return s.subscribe(ctx, r)
	case frames.Unsubscribe:
		return s.unsubscribe(ctx, r)
	case frames.Begin, frames.Commit, frames.Abort:
		return s.handleTransaction(ctx, r.Frame)
	case frames.Disconnect:
		return s.end(func(conn broker.Conn) error { return conn.Close(ctx) })
	}
	return refuse("Bad command", "Could not interpret command %.40q", r.Command)
}

func (s *Session) connect(ctx context.Context, h frames.Headers) error {
	if s.conn != nil {
		return refuse(TitleSecondConnect, "this connection has already logged in")
	}
	version, ok := frames.Negotiate(h.Get("accept-version"))
	if !ok {
		return refuse("Version mismatch", "Supported versions are 1.0,1.1,1.2")
	}
	wanted, err := frames.ParseHeartBeat(h.Get("heart-beat"))
	if err != nil {
		return refuse("Bad CONNECT", "%v", err)
	}
	login := broker.Login{User: h.Get("login"), Password: h.Get("passcode"), Vhost: h.Get("host"), Name: s.name}
	conn, err := s.broker.Connect(ctx, login, s.client)
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
		return &broker.Refusal{
			Code:   refusal.Code,
			Title:  "Bad CONNECT",
			Reason: refusal.Reason,
			Cause:  broker.FailedLogin,
		}
	}
	if err != nil {
		return err
	}
	s.conn = conn
	s.version = version
	s.pumpMu.Lock()
	defer s.pumpMu.Unlock()
	s.client.Reply(frames.Frame{Command: frames.Connected, Headers: frames.Headers{
		{Name: "server", Value: "stompsh"},
		{Name: "session", Value: s.id},
		{Name: "heart-beat", Value: negotiateHeartBeat(wanted).String()},
		{Name: "version", Value: string(version)},
	}})
	return nil
}

// negotiateHeartBeat answers a client's heart-beat header as RabbitMQ does. It accepts the client's
// intervals, rounded down to whole seconds but to no less than one.
func negotiateHeartBeat(wanted frames.HeartBeat) frames.HeartBeat {
	round := func(d time.Duration) time.Duration {
		if d == 0 {
			return 0
		}
		return max(time.Second, d.Truncate(time.Second))
	}
	return frames.HeartBeat{Send: round(wanted.Receive), Receive: round(wanted.Send)}
}

// Titles of the STOMP errors after which a listener closes the connection.
const (
	TitleSecondConnect = "Second CONNECT"
	TitleDuplicate     = "Duplicated subscription identifier"
)

// end ends the session, and calls closeConn on its connection to the broker. Messages that have not
// reached the client go back to their queues.
func (s *Session) end(closeConn func(broker.Conn) error) error {
	if s.conn == nil {
		return nil
	}
	// A pump in progress must first acknowledge what it has delivered.
	s.pumpMu.Lock()
	s.mu.Lock()
	for _, sub := range s.subscriptions {
		s.removeLocked(sub)
	}
	s.backlog.wakeWaiters()
	s.mu.Unlock()
	s.pumpMu.Unlock()
	conn := s.conn
	s.conn = nil
	clear(s.transactions)
	s.transactionBytes = 0
	s.declared.forgetAll()
	return closeConn(conn)
}

// Drop ends the session without a closing handshake, as a crash would.
func (s *Session) Drop() {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	_ = s.end(func(conn broker.Conn) error { // cannot fail
		conn.Drop()
		return nil
	})
}
