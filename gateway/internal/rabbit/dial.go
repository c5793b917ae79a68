// Package rabbit reaches a live broker: over AMQP 0-9-1 with amqp091-go, and through the management API.
package rabbit

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/socket"
)

const (
	// connectTimeout covers the dial, TLS and the login. It must exceed the 3 s that RabbitMQ
	// waits before it closes the connection after a wrong password.
	connectTimeout = 4500 * time.Millisecond
	replyTimeout   = 30 * time.Second
	closeTimeout   = 2 * time.Second
	heartBeat      = 10 * time.Second
)

// Broker is a live AMQP broker. It implements broker.Broker.
type Broker struct {
	// Address is host:port, or a comma-separated list of them for the nodes of a cluster.
	Address string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Login supplies the user, password and vhost where the login given to Connect has none.
	Login broker.Login
	// ByCertificate logs in with TLS's client certificate in place of Login, if the broker offers that.
	// Login, if it has a user, is then tried only if the certificate is refused.
	ByCertificate bool
	// Heartbeat and ConnectTimeout replace the defaults, unless they are zero.
	Heartbeat, ConnectTimeout time.Duration
	// ChannelMax and FrameMax lower the broker's limits, unless they are zero.
	ChannelMax uint16
	FrameMax   int
}

// Connect tries the nodes in random order, and logs in to the first that answers. A wrong login or
// vhost is a *broker.Refusal. If no node answers, it returns the error from the last one.
func (b Broker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	if login.User == "" {
		login.User = b.Login.User
		login.Password = b.Login.Password
	} else {
		b.ByCertificate = false // Whoever names a user, as a gateway's client does, must not get the certificate's.
	}
	login.Vhost = cmp.Or(login.Vhost, b.Login.Vhost, "/")
	if watcher == nil {
		watcher = broker.NoWatcher{}
	}
	addresses := strings.Split(b.Address, ",")
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	var lastErr error
	for _, address := range addresses {
		node := b
		node.Address = address
		main, err := node.dial(ctx, login)
		if node.ByCertificate && broker.CodeOf(err) == broker.AccessRefused {
			node.ByCertificate = false
			if login.User != "" {
				main, err = node.dial(ctx, login)
			}
			if broker.CodeOf(err) == broker.AccessRefused {
				return nil, errCertificateRefused
			}
		}
		if err == nil {
			return newConn(node, login, main, watcher), nil
		}
		if broker.CodeOf(err) != 0 || ctx.Err() != nil {
			return nil, err // The other nodes would fail in the same way.
		}
		lastErr = err
	}
	return nil, lastErr
}

var errCertificateRefused = broker.Refuse(broker.AccessRefused, "Access refused for the client certificate: "+
	"the broker must offer the mechanism EXTERNAL, and have a user with the certificate's name")

func (b Broker) mechanisms(login broker.Login) []amqp.Authentication {
	if b.ByCertificate {
		return []amqp.Authentication{&amqp.ExternalAuth{}}
	}
	return []amqp.Authentication{&amqp.PlainAuth{Username: login.User, Password: login.Password}}
}

// amqpConn is one AMQP connection. It keeps the socket so that it can be closed without a handshake.
type amqpConn struct {
	*amqp.Connection
	socket *corkedSocket
	valve  *valve
	// spare holds an open channel between topology calls.
	spare chan *amqp.Channel
}

// dial connects and logs in to b.Address, which must be a single node.
func (b Broker) dial(ctx context.Context, login broker.Login) (*amqpConn, error) {
	timeout := cmp.Or(b.ConnectTimeout, connectTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	plain, err := socket.Dial(ctx, b.Address, b.TLS)
	if err != nil {
		return nil, err
	}
	valve := newValve(plain)
	corked := &corkedSocket{Conn: valve}

	// amqp.Open takes no context, so it is interrupted by closing the socket.
	stopWatching := context.AfterFunc(ctx, func() { _ = corked.Close() })
	properties := amqp.NewConnectionProperties()
	properties["product"] = "stompsh"
	properties.SetClientConnectionName(login.Name)
	conn, err := amqp.Open(corked, amqp.Config{
		SASL:       b.mechanisms(login),
		Vhost:      login.Vhost,
		Heartbeat:  cmp.Or(b.Heartbeat, heartBeat),
		ChannelMax: b.ChannelMax,
		FrameSize:  b.FrameMax,
		Locale:     "en_US",
		Properties: properties,
	})
	interrupted := !stopWatching()
	if err != nil || interrupted {
		_ = corked.Close()
		return nil, b.loginError(ctx, login, err)
	}
	return &amqpConn{Connection: conn, socket: corked, valve: valve, spare: make(chan *amqp.Channel, 1)}, nil
}

// leastFrameMax is the smallest frame_max that every RabbitMQ takes.
const leastFrameMax = 8192

// loginError explains why the AMQP handshake failed.
func (b Broker) loginError(ctx context.Context, login broker.Login, err error) error {
	refusal, refused := errors.AsType[*broker.Refusal](translateError(err))
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("cannot log in to %s: %w; is that the AMQP port?", b.Address, context.Cause(ctx))
	case errors.Is(err, amqp.ErrSASL):
		return broker.Refuse(broker.AccessRefused,
			"Access refused for user '%s': the broker takes no passwords; it may want a client certificate", login.User)
	case errors.Is(err, amqp.ErrCredentials), refused && refusal.Code == broker.AccessRefused:
		return broker.Refuse(broker.AccessRefused,
			"Access refused for user '%s': wrong user name or password", login.User)
	case errors.Is(err, amqp.ErrVhost) && b.FrameMax > 0 && b.FrameMax < leastFrameMax:
		// The broker closes the connection at the same point as for a wrong vhost.
		return fmt.Errorf("%s closed the connection, probably over frame_max=%d; write %d or more", b.Address, b.FrameMax, leastFrameMax)
	case errors.Is(err, amqp.ErrVhost):
		return broker.Refuse(broker.NotAllowed,
			"Virtual host '%s' not found, or user '%s' has no access to it%s", login.Vhost, login.User, vhostHint(login.Vhost))
	case refused && refusal.Code == broker.NotAllowed:
		return broker.Refuse(broker.NotAllowed, "Virtual host '%s' cannot be opened: %s%s", login.Vhost, refusal.Reason, vhostHint(login.Vhost))
	}
	return fmt.Errorf("%s did not answer as an AMQP 0-9-1 broker (%w); check the port, and whether it wants TLS",
		b.Address, err)
}

// vhostHint spots a URL whose path goes on after the vhost, as Symfony's do with the name of an exchange.
func vhostHint(vhost string) string {
	last := strings.LastIndex(vhost, "/")
	switch {
	case last <= 0:
		return ""
	case last == len(vhost)-1:
		return "; the whole path of the URL is the vhost, so drop its last slash"
	}
	return fmt.Sprintf("; the whole path of the URL is the vhost, so drop its last segment, %s", vhost[last:])
}

// close runs the closing handshake, for at most closeTimeout. A connection that is already closed is no error.
func (c *amqpConn) close() error {
	// CloseDeadline alone is not enough: every frame that arrives extends the read deadline.
	timeout := time.AfterFunc(closeTimeout, func() { _ = c.socket.Close() })
	defer timeout.Stop()
	c.valve.awaitAnswer()
	defer c.valve.gotAnswer()
	err := c.Close()
	if errors.Is(err, amqp.ErrClosed) {
		return nil
	}
	return translateError(err)
}

// withChannel runs call on a channel that nothing else uses, since a refusal closes the channel.
// If call succeeds, the channel is kept for the next one. If it fails, the channel is closed.
func (c *amqpConn) withChannel(call func(*amqp.Channel) error) error {
	ch, err := c.takeChannel()
	if err != nil {
		return err
	}
	if err := call(ch); err != nil {
		_ = ch.Close() // The broker has usually closed it already.
		return err
	}
	select {
	case c.spare <- ch:
		return nil
	default:
		return ch.Close()
	}
}

// takeChannel returns the spare channel, or opens a new one if there is none.
func (c *amqpConn) takeChannel() (*amqp.Channel, error) {
	select {
	case ch := <-c.spare:
		return ch, nil
	default:
		return c.Channel()
	}
}

// await makes one of amqp091-go's blocking calls interruptible, and translates its error. After a
// cancellation or a timeout, the call keeps running until it is answered or its connection ends.
func await[T any](ctx context.Context, on *amqpConn, call func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		on.valve.awaitAnswer()
		defer on.valve.gotAnswer()
		value, err := call()
		done <- answer{value, err}
	}()
	timeout := time.NewTimer(replyTimeout)
	defer timeout.Stop()
	var none T
	select {
	case a := <-done:
		return a.value, translateError(a.err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-timeout.C:
		return none, fmt.Errorf("the broker did not answer within %v", replyTimeout)
	}
}

// awaitErr is await for a call that returns only an error.
func awaitErr(ctx context.Context, on *amqpConn, call func() error) error {
	_, err := await(ctx, on, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// translateError turns a broker's reply into a *broker.Refusal, and a network error or any other
// *amqp.Error into one that wraps broker.ErrClosed. It returns all other errors, and nil, unchanged.
func translateError(err error) error {
	if _, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
		return fmt.Errorf("%w: %w", broker.ErrClosed, err)
	}
	e, ok := errors.AsType[*amqp.Error](err)
	if !ok {
		return err
	}
	code := broker.Code(e.Code)
	// RabbitMQ starts the reason with the code's name, as in "NOT_FOUND - no queue".
	reason := strings.TrimPrefix(e.Reason, strings.ToUpper(code.String())+" - ")
	switch {
	case errors.Is(err, amqp.ErrClosed):
		return broker.ErrClosed
	case !e.Server || code == broker.ConnectionForced:
		return fmt.Errorf("%w: %s", broker.ErrClosed, reason)
	}
	return broker.ReadRefusal(code, "", reason)
}
