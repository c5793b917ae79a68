// Package wire is a STOMP client, over TCP, TLS or WebSocket. It serves the same Client as the
// gateway's sessions do, but what its frames mean is up to the broker.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"

	"stompsh/gateway"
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

func (e Endpoint) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	if e.Path != "" {
		return gateway.DialWebSocket(ctx, e.Address, e.Path, e.TLS)
	}
	dial := new(net.Dialer).DialContext
	if e.TLS != nil {
		dial = (&tls.Dialer{Config: e.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", e.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", e.Address, cmp.Or(context.Cause(ctx), err))
	}
	return conn, nil
}
