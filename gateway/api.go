package gateway

import (
	"crypto/tls"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/rabbit"
)

// API is a client of RabbitMQ's management API, for one vhost. It is safe for concurrent use.
// It has the methods of broker.Admin, broker.Operator and broker.Gatekeeper and, for connections that have no AMQP, those of broker.Topology.
type API = rabbit.API

// Access is what a management API shows to the user that has logged in.
type Access = rabbit.Access

// NewAPI returns a client of the management API at base, a URL without a login. It does not connect yet.
func NewAPI(base string, login broker.Login, config *tls.Config) *API {
	return rabbit.NewAPI(base, login, config)
}

// ErrAPILogin is wrapped by the error for a login that the management API does not take.
var ErrAPILogin = rabbit.ErrUnauthorized

// NoStatistics is the reason for all that is unknown because the broker gathers no statistics.
const NoStatistics = rabbit.NoStatistics
