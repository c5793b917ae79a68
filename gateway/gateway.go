// Package gateway is the public API to stompsh's brokers. It starts the embedded engine, connects to a
// live broker, and runs STOMP sessions over either.
package gateway

import (
	"context"
	"crypto/tls"
	"io"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
	"stompsh/gateway/internal/rabbit"
	"stompsh/gateway/internal/socket"
	"stompsh/gateway/internal/websock"
)

// Live returns the AMQP 0-9-1 broker at address, which is host:port. It does not connect yet.
// config is nil for a connection without TLS, and login supplies what a CONNECT leaves out.
func Live(address string, login broker.Login, config *tls.Config) broker.Broker {
	return LiveBroker{Address: address, TLS: config, Login: login}
}

// LiveBroker is Live with more settings. It implements broker.Broker.
type LiveBroker struct {
	// Address is host:port, or a comma-separated list of them for the nodes of a cluster.
	Address string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Login supplies what a CONNECT leaves out.
	Login broker.Login
	// ByCertificate logs in with TLS's client certificate in place of Login, if the broker offers that.
	// Login, if it has a user, is then tried only if the certificate is refused.
	ByCertificate bool
	// Heartbeat and ConnectTimeout replace the defaults of 10 s and 4.5 s, unless they are zero.
	Heartbeat, ConnectTimeout time.Duration
	// ChannelMax and FrameMax lower the broker's limits, unless they are zero.
	ChannelMax uint16
	FrameMax   int
}

// Connect logs in to the first node that answers. A wrong login or vhost is a *broker.Refusal.
func (b LiveBroker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	return rabbit.Broker(b).Connect(ctx, login, watcher)
}

// ClusterNames returns the name that each node which answers gives its cluster. It does not log in.
func (b LiveBroker) ClusterNames(ctx context.Context) []string {
	return rabbit.Broker(b).ClusterNames(ctx)
}

// Dial connects to the STOMP broker at address, which is host:port, and returns a stream for use with
// package frames. path is the URL path of a WebSocket, or empty for plain TCP. config is nil for a
// connection without TLS.
func Dial(ctx context.Context, address, path string, config *tls.Config) (io.ReadWriteCloser, error) {
	if path != "" {
		return websock.Dial(ctx, address, path, config)
	}
	return socket.Dial(ctx, address, config)
}

// Rulebook works out what a release of a broker makes of one vhost's policies.
type Rulebook = engine.Rulebook

// NewRulebook compiles the policies' patterns.
func NewRulebook(release broker.Release, policies []broker.Policy) *Rulebook {
	return engine.NewRulebook(release, policies)
}

// QueueArguments returns the names of the queue arguments that RabbitMQ or LavinMQ knows.
func QueueArguments() []string { return engine.QueueArguments() }

// Router tells where messages would go in one vhost, with the code that the engine delivers them by.
type Router = engine.Router

// Layout is what decides the routes of a vhost on another broker, or in a file.
type Layout = engine.Layout

// NewRouter returns the router of a layout.
func NewRouter(layout Layout) Router { return engine.NewRouter(layout) }

// KeysOf returns the routing key of a message, and those in its CC and BCC headers.
func KeysOf(m *broker.Message) []string { return engine.KeysOf(m) }

// MatchTopic reports whether a topic exchange would route a key by a binding with this pattern.
func MatchTopic(pattern, key string) bool { return engine.MatchTopic(pattern, key) }

// ParseDefinitions reads RabbitMQ's definitions JSON: that of a whole broker, or of one vhost, which
// then has no name. Users are not read. If the text has mistakes, the error locates the first.
func ParseDefinitions(text []byte) ([]*broker.Definitions, error) { return definitions.Parse(text) }

// FormatDefinitions writes what ParseDefinitions reads, and RabbitMQ imports. It leaves out the Parameters,
// which may hold passwords.
func FormatDefinitions(all []*broker.Definitions) ([]byte, error) { return definitions.Format(all) }

// CheckPublishAs returns the refusal that a user would get for publishing to an exchange with a key, or nil.
func CheckPublishAs(accounts broker.Accounts, user, vhost string, to broker.Exchange, key string) error {
	return engine.CheckPublishAs(accounts, user, vhost, to, key)
}
