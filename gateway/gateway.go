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

// Dial connects to the STOMP broker at address, which is host:port, and returns a stream for use with
// package frames. path is the URL path of a WebSocket, or empty for plain TCP. config is nil for a
// connection without TLS.
func Dial(ctx context.Context, address, path string, config *tls.Config) (io.ReadWriteCloser, error) {
	if path != "" {
		return websock.Dial(ctx, address, path, config)
	}
	return socket.Dial(ctx, address, config)
}

// ApplyPolicies sets each queue's Settings and Limits to those that RabbitMQ would put in force, and
// returns the alternate exchange of each exchange that has one. A policy whose pattern cannot be
// compiled is skipped, and named in unread.
func ApplyPolicies(
	policies []broker.Policy, queues []broker.QueueInfo, exchanges []broker.Exchange,
) (alternates map[string]string, unread []string) {
	return ApplyPoliciesAs(broker.Release{}, policies, queues, exchanges)
}

// ApplyPoliciesAs is ApplyPolicies by the rules of a given release.
func ApplyPoliciesAs(
	release broker.Release, policies []broker.Policy, queues []broker.QueueInfo, exchanges []broker.Exchange,
) (alternates map[string]string, unread []string) {
	return engine.ApplyPolicies(release, policies, queues, exchanges)
}

// MatchPolicies returns the policies that fit each queue and exchange, the highest priority first.
// Of those, the first policy and the first operator policy apply.
func MatchPolicies(
	release broker.Release, policies []broker.Policy, queues []broker.QueueInfo, exchanges []broker.Exchange,
) map[broker.Resource][]broker.Policy {
	return engine.MatchPolicies(release, policies, queues, exchanges)
}

// QueueArguments returns the names of the queue arguments that RabbitMQ or LavinMQ knows.
func QueueArguments() []string { return engine.QueueArguments() }

// Snapshot copies the exchanges and bindings that these messages could pass through.
// Explain can then route many messages with the copy, without asking a live broker again.
func Snapshot(ctx context.Context, from broker.Inspector, messages ...*broker.Message) (broker.Inspector, error) {
	return engine.Snapshot(ctx, from, messages...)
}

// Explain tells where a message would go, and publishes nothing. from is an Engine's vhost, or a
// live broker's API. misses limits how many unmatched bindings are listed for each exchange.
func Explain(ctx context.Context, from broker.Inspector, m *broker.Message, misses int) (broker.Route, error) {
	return engine.Explain(ctx, from, m, misses)
}

// MatchTopic reports whether a topic exchange would route a key by a binding with this pattern.
func MatchTopic(pattern, key string) bool { return engine.MatchTopic(pattern, key) }

// ParseDefinitions reads RabbitMQ's definitions JSON: that of a whole broker, or of one vhost, which
// then has no name. Users are not read. If the text has mistakes, the error locates the first.
func ParseDefinitions(text []byte) ([]*broker.Definitions, error) { return definitions.Parse(text) }

// FormatDefinitions writes what ParseDefinitions reads, and RabbitMQ imports. It leaves out the Parameters,
// which may hold passwords.
func FormatDefinitions(all []*broker.Definitions) ([]byte, error) { return definitions.Format(all) }

// ParseAccounts reads the users and permissions that ParseDefinitions passes over.
func ParseAccounts(text []byte) (broker.Accounts, error) { return definitions.ParseAccounts(text) }

// ParseGlobalParameters reads the runtime parameters that belong to no vhost.
func ParseGlobalParameters(text []byte) ([]broker.Parameter, error) {
	return definitions.ParseGlobalParameters(text)
}

// CheckPublishAs returns the refusal that a user would get for publishing to an exchange with a key, or nil.
func CheckPublishAs(accounts broker.Accounts, user, vhost string, to broker.Exchange, key string) error {
	return engine.CheckPublishAs(accounts, user, vhost, to, key)
}
