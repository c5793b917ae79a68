// Package wire is a STOMP client, over TCP, TLS or WebSocket. It serves the same Client as the
// gateway's sessions do, but what its frames mean is up to the broker.
package wire

import (
	"crypto/tls"

	"stompsh/gateway/broker"
)

// Endpoint is a STOMP broker.
type Endpoint struct {
	// Address is host:port.
	Address string
	// Path is that of a WebSocket, and empty for plain TCP.
	Path string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Login fills what a CONNECT leaves out.
	Login broker.Login
	// Inspector, if there is one, is used to find the queue behind each subscription.
	Inspector broker.Inspector
}
