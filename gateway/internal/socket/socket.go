// Package socket opens TCP and TLS connections to a broker, and reads the addresses of listeners.
package socket

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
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

// ListenAddress reads host:port, or a port alone for loopback.
func ListenAddress(address string) (*net.TCPAddr, error) {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	return net.ResolveTCPAddr("tcp", address)
}
