// Package amqpclient reaches a live broker over AMQP 0-9-1, with amqp091-go.
//
// It serves the shell, and may change from release to release.
package amqpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/socket"
)

const (
	closeTimeout = 2 * time.Second
	heartBeat    = 10 * time.Second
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
	if watcher == nil {
		watcher = broker.NoWatcher{}
	}
	return b.TryNodes(ctx, login, func(node Broker, login broker.Login) (broker.Conn, error) {
		main, err := node.dial(ctx, login)
		if err != nil {
			return nil, err
		}
		return newConn(node, login, main, watcher), nil
	})
}

// TryNodes is Connect for any protocol on the broker's port. dial gets a single node, and the login with its defaults.
func (b Broker) TryNodes(ctx context.Context, login broker.Login, dial func(Broker, broker.Login) (broker.Conn, error)) (broker.Conn, error) {
	if login.User == "" {
		login.User = b.Login.User
		login.Password = b.Login.Password
	} else {
		b.ByCertificate = false // Whoever names a user, as a gateway's client does, must not get the certificate's.
	}
	login.Vhost = cmp.Or(login.Vhost, b.Login.Vhost, "/")
	addresses := strings.Split(b.Address, ",")
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	var lastErr error
	for _, address := range addresses {
		node := b
		node.Address = address
		conn, err := dial(node, login)
		if node.ByCertificate && broker.CodeOf(err) == broker.AccessRefused {
			node.ByCertificate = false
			if login.User != "" {
				conn, err = dial(node, login)
			}
			if broker.CodeOf(err) == broker.AccessRefused {
				return nil, errCertificateRefused
			}
		}
		if err == nil {
			return conn, nil
		}
		if broker.CodeOf(err) != 0 || ctx.Err() != nil {
			return nil, err // The other nodes would fail in the same way.
		}
		lastErr = err
	}
	return nil, lastErr
}

// ClusterNames returns the name that each node which answers gives its cluster. It does not log in.
func (b Broker) ClusterNames(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(b.ConnectTimeout, socket.ConnectTimeout))
	defer cancel()
	for address := range strings.SplitSeq(b.Address, ",") {
		plain, err := socket.Dial(ctx, address, b.TLS)
		if err != nil {
			continue
		}
		stopWatching := context.AfterFunc(ctx, func() { _ = plain.Close() })
		// With no mechanism to offer, the handshake ends after the broker's greeting.
		greeted, _ := amqp.Open(plain, amqp.Config{})
		if name, _ := greeted.Properties["cluster_name"].(string); name != "" {
			names = append(names, name)
		}
		stopWatching()
		_ = plain.Close()
	}
	return names
}

var errCertificateRefused = broker.Refuse(broker.AccessRefused, "Access refused for the client certificate: "+
	"the broker must offer the mechanism EXTERNAL, and have a user with the certificate's name")

func (b Broker) mechanisms(login broker.Login) []amqp.Authentication {
	if b.ByCertificate {
		return []amqp.Authentication{&amqp.ExternalAuth{}}
	}
	return []amqp.Authentication{&amqp.PlainAuth{Username: login.User, Password: login.Password}}
}

// dial connects and logs in to b.Address, which must be a single node.
func (b Broker) dial(ctx context.Context, login broker.Login) (*amqpConn, error) {
	timeout := cmp.Or(b.ConnectTimeout, socket.ConnectTimeout)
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
		return fmt.Errorf("%s closed the connection, probably over frame_max=%d; write %d or more",
			b.Address, b.FrameMax, leastFrameMax)
	case errors.Is(err, amqp.ErrVhost):
		return RefuseVhost(login)
	case refused && refusal.Code == broker.NotAllowed:
		return broker.Refuse(broker.NotAllowed, "Virtual host '%s' cannot be opened: %s%s",
			login.Vhost, refusal.Reason, vhostHint(login.Vhost))
	}
	return fmt.Errorf("%s did not answer as an AMQP 0-9-1 broker (%w); check the port, and whether it wants TLS",
		b.Address, err)
}

// RefuseVhost returns the refusal for a broker that hangs up when it is asked for a vhost.
func RefuseVhost(login broker.Login) error {
	return broker.Refuse(broker.NotAllowed, "Virtual host '%s' not found, or user '%s' has no access to it%s",
		login.Vhost, login.User, vhostHint(login.Vhost))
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
