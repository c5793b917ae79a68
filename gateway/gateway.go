// Package gateway is the front door to stompsh's brokers. It starts the embedded engine, reaches a
// live broker, and runs STOMP sessions over either.
package gateway

import (
	"context"
	"crypto/tls"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
	"stompsh/gateway/internal/rabbit"
)

// Live returns the AMQP 0-9-1 broker at address, which is host:port. It does not connect yet.
// config is nil for a connection without TLS, and login fills what a CONNECT leaves out.
func Live(address string, login broker.Login, config *tls.Config) broker.Broker {
	return rabbit.Broker{Address: address, TLS: config, Login: login}
}

// API is a client of RabbitMQ's management API, for one vhost.
type API = rabbit.API

// NewAPI returns a client of the management API at base, a URL without a login. It does not connect yet.
func NewAPI(base string, login broker.Login, config *tls.Config) *API {
	return rabbit.NewAPI(base, login, config)
}

// Settings returns what is in force on a live RabbitMQ's queue, given its vhost's policies. It also
// returns the names of the policies that it left out, because it cannot read their patterns.
func Settings(q broker.QueueInfo, policies []broker.Policy) (settings []broker.Setting, unread []string) {
	return engine.Settings(q, policies)
}

// ApplyPolicies gives each queue its Settings, and returns the alternate of each exchange that has one.
func ApplyPolicies(policies []broker.Policy, queues []broker.QueueInfo, exchanges []broker.Exchange) (alternates map[string]string) {
	return engine.ApplyPolicies(policies, queues, exchanges)
}

// Explain tells where a message would go, and publishes nothing. from is an Engine's vhost, or a
// live broker's API. It lists at most misses of each exchange's unmatched bindings.
func Explain(ctx context.Context, from broker.Inspector, m *broker.Message, misses int) (broker.Route, error) {
	return engine.Explain(ctx, from, m, misses)
}

// ParseDefinitions reads RabbitMQ's definitions JSON: that of a whole broker, or of one vhost, which
// then has no name. Only the topology is read.
func ParseDefinitions(text []byte) ([]*broker.Definitions, error) { return definitions.Parse(text) }

// FormatDefinitions writes what ParseDefinitions reads, and RabbitMQ imports.
func FormatDefinitions(all []*broker.Definitions) ([]byte, error) { return definitions.Format(all) }
