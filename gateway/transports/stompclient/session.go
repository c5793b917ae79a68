package stompclient

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
)

const (
	// connectTimeout leaves room for the 3 s that RabbitMQ waits before it refuses a password.
	connectTimeout = 4500 * time.Millisecond
	replyTimeout   = 10 * time.Second
	maxFrame       = 128 << 20
)

// Session is one STOMP connection. Its methods must be called from one goroutine. It calls its Client on
// that goroutine too, except for Wake and Lost, which come from the goroutine that reads the connection.
type Session struct {
	// Transport says what a WebSocket connection runs over, once it is open.
	Transport string
	// Sent, if it is set, is called with each frame as it is written.
	Sent func(frames.Frame)

	endpoint      Endpoint
	client        adapter.Client
	stream        *stream
	reading       sync.WaitGroup
	version       frames.Version
	dialect       dialect.Dialect
	subscriptions map[string]*subscription
	// subscribing is true while a SUBSCRIBE awaits its receipt. Its messages cannot be delivered yet.
	subscribing bool
	// endedAuto is true once a subscription that the broker saw as ack:auto has ended. Messages that were
	// on their way to it may have been lost.
	endedAuto bool
	// transactions holds the receipts that each open transaction's SENDs will get at its COMMIT.
	transactions map[string][]sentFrame
	lastReceipt  int
	// overdue is the receipt whose absence made the session take the server to send none.
	overdue string
	// unconfirmed holds the SENDs that are not confirmed yet, oldest first.
	unconfirmed []sentFrame
	// confirmed counts the SENDs confirmed since the last call of Confirms.
	confirmed int
	// unanswered counts those that have been given up on since then.
	unanswered int
	hinted     map[string]bool
	// hide is nil, or what the endpoint's Hider has returned.
	hide func(string) string
	// sawBadText is set by the reader once a WebSocket text frame has not been UTF-8.
	sawBadText atomic.Bool
	// login holds the headers of the CONNECT, once that has been accepted.
	login frames.Headers
	// takesPieces is nil until it is known whether the server puts a frame together from several WebSocket messages.
	// isProbing is true of the session that finds that out.
	takesPieces *bool
	isProbing   bool
	// lastSend is when the latest SEND was written.
	lastSend time.Time
	buffer   []byte
	inbox    inbox
}

// New returns a session that connects when it is given CONNECT.
func New(e Endpoint, client adapter.Client) *Session {
	s := &Session{
		endpoint:      e,
		client:        client,
		subscriptions: map[string]*subscription{},
		transactions:  map[string][]sentFrame{},
		hinted:        map[string]bool{},
	}
	s.inbox.init(client)
	return s
}

func (s *Session) hintOnce(text string) {
	if !s.hinted[text] {
		s.hinted[text] = true
		s.client.Hint(text)
	}
}

func (s *Session) connect(ctx context.Context, f frames.Frame) error {
	f.Headers = slices.Clone(f.Headers)
	for _, h := range s.endpoint.ConnectHeaders {
		// The shell has filled in a host, which the user's own must replace.
		if !f.Headers.Has(h.Name) || h.Name == "host" && f.Headers.Get("host") == "/" {
			f.Headers.Set(h.Name, h.Value)
		}
	}
	if !f.Headers.Has("heart-beat") {
		f.Headers.Add("heart-beat", "10000,10000")
	}
	if f.Headers.Has("login") {
		return s.open(ctx, f)
	}
	if s.endpoint.ByCertificate {
		err := s.openByCertificate(ctx, f)
		if !isRefusal(err) || s.endpoint.Login.User == "" {
			return err
		}
	}
	f.Headers.Add("login", s.endpoint.Login.User)
	f.Headers.Set("passcode", s.endpoint.Login.Password)
	return s.open(ctx, f)
}

// openByCertificate sends a CONNECT without a login. Where RabbitMQ takes no user from the certificate, it would let
// that in as its default user, guest. So the frame has a passcode that is nobody's, which a certificate's user does not need.
func (s *Session) openByCertificate(ctx context.Context, f frames.Frame) error {
	if !f.Headers.Has("passcode") {
		f.Headers = append(slices.Clip(f.Headers), frames.Header{Name: "passcode", Value: rand.Text()})
	}
	err := s.open(ctx, f)
	if refusal, ok := errors.AsType[*broker.Refusal](err); ok && refusal.Cause == broker.FailedLogin {
		refusal.Reason = "Access refused for the client certificate: the broker must take logins from certificates on this port, " +
			"and have a user with the certificate's name. It said: " + refusal.Reason
	}
	return err
}

// open dials, sends a complete CONNECT frame, and starts reading.
func (s *Session) open(ctx context.Context, f frames.Frame) error {
	wanted, err := frames.ParseHeartBeat(f.Headers.Get("heart-beat"))
	if err != nil {
		return &broker.Refusal{Title: "Bad CONNECT", Reason: err.Error()}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, fmt.Errorf("no answer within %v", connectTimeout))
	defer cancel()
	conn, transport, err := s.endpoint.dial(ctx, func() { s.sawBadText.Store(true) })
	if err != nil {
		return err
	}
	s.Transport = transport
	if s.endpoint.Hider != nil {
		s.hide = s.endpoint.Hider(f)
	}
	s.stream = &stream{conn: conn}
	s.version = frames.V12
	reader := frames.NewReader(bufio.NewReaderSize(s.stream, 64<<10))
	reader.MaxSize = maxFrame
	stop := context.AfterFunc(ctx, func() { s.stream.closeWithCause(context.Cause(ctx)) })
	answer, err := s.handshake(f, reader)
	cancelled := !stop()
	if cancelled && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.stream.closeWithCause(broker.ErrClosed)
		return err
	}
	s.version, _ = frames.Negotiate(answer.Headers.Get("version"))
	reader.Version = cmp.Or(s.version, frames.V10)
	s.recognise(answer.Headers)
	s.login = f.Headers
	offered, _ := frames.ParseHeartBeat(answer.Headers.Get("heart-beat")) // a malformed header means no heart-beats
	agreed := wanted.Agree(offered)
	s.stream.startBeats(agreed)
	s.stream.expectBeats(agreed)
	s.reading.Go(func() { s.inbox.readLoop(reader) })
	s.client.Reply(answer)
	return nil
}

// handshake writes the CONNECT frame and returns the broker's CONNECTED.
func (s *Session) handshake(f frames.Frame, reader *frames.Reader) (frames.Frame, error) {
	if err := s.write(f); err != nil {
		return f, err
	}
	answer, err := reader.Read()
	backslashHint := ""
	if strings.Contains(f.Headers.Get("login")+f.Headers.Get("passcode"), `\`) {
		backslashHint = ". The login holds a backslash: STOMP has no escapes in CONNECT, " +
			"but RabbitMQ reads them there, so for RabbitMQ write it twice"
	}
	switch {
	case err != nil:
		return answer, fmt.Errorf("%s did not answer as a STOMP broker (%w); check the port, and whether it wants TLS%s",
			s.endpoint.Address, err, backslashHint)
	case answer.Command != frames.Connected:
		refusal := RefusalOf(answer)
		refusal.Title = s.withoutSecrets(refusal.Title)
		refusal.Reason = s.withoutSecrets(refusal.Reason) + backslashHint
		return answer, refusal
	}
	return answer, nil
}

// RefusalOf converts an ERROR frame. For an AMQP error, RabbitMQ puts the reply code's name in the message header.
func RefusalOf(f frames.Frame) *broker.Refusal {
	title := f.Headers.Get("message")
	reason, _, _ := strings.Cut(strings.TrimSpace(string(f.Body)), "\n\t") // ActiveMQ goes on with a stack trace.
	reason = strings.ReplaceAll(reason, "\n", " ")
	code := broker.CodeNamed(title)
	switch {
	case code != 0:
		return broker.ReadRefusal(code, "", strings.TrimPrefix(reason, strings.ToUpper(title)+" - "))
	case title == "Bad CONNECT" && strings.HasPrefix(reason, "Access refused"):
		return broker.ReadRefusal(broker.AccessRefused, title, reason)
	case title == "Bad CONNECT" && strings.HasPrefix(reason, "Virtual host"):
		return broker.ReadRefusal(broker.NotAllowed, title, reason)
	case strings.Contains(reason, title):
		return broker.ReadRefusal(0, "", reason)
	}
	return broker.ReadRefusal(0, title, reason)
}

// write sends frames without a pause between them. It fails only if one cannot be encoded, or carried.
// A broken connection shows when a receipt is awaited.
func (s *Session) write(all ...frames.Frame) error {
	s.buffer = s.buffer[:0]
	// A WebSocket message must not hold two frames, since ActiveMQ would read only the first.
	var messages [][]byte
	for _, f := range all {
		start := len(s.buffer)
		var err error
		s.buffer, err = frames.Append(s.buffer, f, s.version)
		if err != nil {
			return err
		}
		if s.overSockJS() && !utf8.Valid(s.buffer[start:]) {
			return errors.New("SockJS carries only UTF-8 text, and this frame is binary")
		}
		if s.endpoint.Path != "" {
			messages = append(messages, s.piecesOf(s.buffer[start:])...)
		}
		if s.Sent != nil {
			s.Sent(f)
		}
	}
	if messages == nil {
		messages = [][]byte{s.buffer}
	}
	// A broker that closed the connection may have sent an ERROR first, so the reader is given time to read it.
	if err := s.stream.write(messages...); err != nil {
		time.AfterFunc(100*time.Millisecond, func() { s.stream.closeWithCause(err) })
	}
	return nil
}

// Handle sends a frame and, unless it is a SEND, waits for its receipt. An ERROR is a *broker.Refusal,
// after which the broker may have closed the connection: see Ping.
func (s *Session) Handle(ctx context.Context, r adapter.Request) error {
	switch {
	case len(r.Typed) > 0:
		return fmt.Errorf("STOMP carries only text, so %s cannot have a type; "+
			"write %[1]s:VALUE, or use an amqp:// broker", r.Typed[0].Name)
	case r.Exclusive:
		return errors.New("STOMP has no exclusive consumers; use an amqp:// broker")
	case r.Command == frames.Connect || r.Command == frames.Stomp:
		return s.connect(ctx, r.Frame)
	}
	r.Headers = slices.Clone(r.Headers)
	defer context.AfterFunc(ctx, s.inbox.wakeWaiters)()
	switch r.Command {
	case frames.Send:
		return s.send(ctx, r.Frame)
	case frames.Subscribe:
		return s.subscribe(ctx, r)
	case frames.Unsubscribe:
		return s.unsubscribe(ctx, r.Frame)
	case frames.Begin, frames.Commit, frames.Abort:
		return s.handleTransaction(ctx, r.Frame)
	case frames.Disconnect:
		return s.disconnect(ctx, r.Frame)
	}
	return s.writeAndAwait(ctx, r.Frame)
}

// writeWithReceipt writes a frame and returns the id of the receipt to wait for. It adds a receipt header
// unless the frame has one. The id is empty if the server sends no receipts.
func (s *Session) writeWithReceipt(f frames.Frame) (string, error) {
	// DISCONNECT still asks for one. Spring answers that, which shows that it has read all before it.
	if s.Unconfirmed() && f.Command != frames.Disconnect {
		return "", s.write(f)
	}
	id, hasReceipt := f.Headers.Lookup("receipt")
	if !hasReceipt {
		id = s.newReceipt()
		f.Headers = append(slices.Clip(f.Headers), frames.Header{Name: "receipt", Value: id})
	}
	s.inbox.expectReceipt(id)
	if err := s.write(f); err != nil {
		s.inbox.cancelReceipt(id)
		return "", err
	}
	return id, nil
}

// receiptPrefix starts the receipt headers that a session adds.
const receiptPrefix = "stompsh-"

// IsOwnReceipt reports whether a header is a receipt that a session has added. Some brokers deliver it with the message.
func IsOwnReceipt(h frames.Header) bool {
	return h.Name == "receipt" && strings.HasPrefix(h.Value, receiptPrefix)
}

func (s *Session) newReceipt() string {
	s.lastReceipt++
	return fmt.Sprint(receiptPrefix, s.lastReceipt)
}

func (s *Session) writeAndAwait(ctx context.Context, f frames.Frame) error {
	id, err := s.writeWithReceipt(f)
	if err != nil {
		return err
	}
	if err := s.await(ctx, id); err != nil {
		s.inbox.cancelReceipt(id) // a refused frame gets no receipt
		return err
	}
	return nil
}

// Ping checks that the connection is still open, by beginning and aborting an empty transaction.
func (s *Session) Ping(ctx context.Context) error {
	if s.Unconfirmed() {
		return s.checkUnconfirmed() // Nothing would answer.
	}
	defer context.AfterFunc(ctx, s.inbox.wakeWaiters)()
	sent := s.Sent
	s.Sent = nil
	defer func() { s.Sent = sent }()
	name := frames.Headers{{Name: "transaction", Value: receiptPrefix + "ping"}}
	if err := s.write(frames.Frame{Command: frames.Begin, Headers: name}); err != nil {
		return err
	}
	id, err := s.writeWithReceipt(frames.Frame{Command: frames.Abort, Headers: name})
	if err != nil {
		return err
	}
	// Frames that were pipelined before the ping may each be refused with an ERROR of their own.
	for {
		if err := s.await(ctx, id); !isRefusal(err) {
			return err
		}
	}
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*broker.Refusal](err)
	return refused
}

// Drop closes the connection without sending DISCONNECT, and waits for the reader to stop.
func (s *Session) Drop() {
	s.inbox.markClosing()
	s.stream.closeWithCause(broker.ErrClosed)
	s.reading.Wait()
}

// withoutSecrets returns a text of the server's as it may be shown.
func (s *Session) withoutSecrets(text string) string {
	if s.hide == nil {
		return text
	}
	return s.hide(text)
}
