// Package socket reaches a broker over TCP or TLS.
package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
)

// Dial connects to address, which is host:port. config is nil for a connection without TLS.
func Dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", address, cmp.Or(context.Cause(ctx), err))
	}
	return conn, nil
}
