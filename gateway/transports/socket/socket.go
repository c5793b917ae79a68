// Package socket opens TCP and TLS connections to a broker, and opens listeners.
//
// It serves the shell, and may change from release to release.
package socket

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
)

// Dial connects to address, which is host:port. config is nil for a connection without TLS.
// If ctx ends first, the error wraps its cause.
func Dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return nil, fmt.Errorf("cannot reach %s: %w", address, err)
	}
	return conn, nil
}
