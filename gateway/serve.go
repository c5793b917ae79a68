package gateway

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/server"
)

// The types of a server.
type (
	// ServeOptions say where a Server listens, and whom it lets in.
	ServeOptions = server.Options
	// Server is a set of listeners, and their clients.
	Server = server.Server
	// Activity is a frame or method of one of a Server's clients.
	Activity = server.Activity
)

// ErrNeedsLogin is wrapped by Serve's error for an engine that would be open to the network with the default login.
var ErrNeedsLogin = server.ErrNeedsLogin

// Serve opens listeners in front of a broker, and returns once they take connections. An *Engine can
// have all three; any other broker has STOMP and WebSocket only. The caller must Close the server.
func Serve(b broker.Broker, options ServeOptions) (*Server, error) {
	if e, isEngine := b.(*Engine); isEngine {
		return server.Listen(e.core, nil, options)
	}
	return server.Listen(nil, b, options)
}

// Version is stompsh's version, as AMQP clients are told it.
func Version() string { return server.Version() }
