// Package stompclient is a STOMP client, over TCP, TLS or WebSocket. It reports to a gateway.Client,
// as the gateway's own sessions do, but it leaves the meaning of each frame to the remote broker.
package stompclient

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"slices"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/dialect"
	"stompsh/shell/internal/secret"
)

// Endpoint is a STOMP broker.
type Endpoint struct {
	// Address is host:port.
	Address string
	// Path is the URL path of a WebSocket endpoint. It is empty for plain TCP.
	Path string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// HTTPHeader goes on a WebSocket's upgrade. TrySockJS looks for SockJS if there is no plain WebSocket at Path.
	HTTPHeader http.Header
	TrySockJS  bool
	// ConnectHeaders are added to a CONNECT frame that lacks them. Their values are never shown.
	ConnectHeaders frames.Headers
	// Dialect, unless it is zero, takes the place of the one that the server is recognised as.
	Dialect dialect.Dialect
	// NoReceipts says in advance that the server sends none.
	NoReceipts bool
	// Login is used when a CONNECT frame has no login header.
	Login broker.Login
	// ByCertificate first tries a CONNECT without a login, so that the server takes the user from the client certificate.
	// If that is refused, Login is tried only if it has a user.
	ByCertificate bool
	// BindingsFrom, if it is set, is used to find the queue behind each subscription. It returns none where they cannot be seen.
	BindingsFrom func(ctx context.Context, exchange string) []broker.Binding
	// UnbindsByAPI, if it is set, reports whether a private queue is to be left open to the management API, which cannot
	// unbind one that is exclusive.
	UnbindsByAPI func(ctx context.Context) bool
}

// dial returns the stream and, for a WebSocket, what it runs over.
// onBadText is called, from the goroutine that reads, for a WebSocket text frame that is not UTF-8.
func (e Endpoint) dial(ctx context.Context, onBadText func()) (io.ReadWriteCloser, string, error) {
	if e.Path == "" {
		conn, err := gateway.Dial(ctx, e.Address, "", e.TLS)
		return conn, "", err
	}
	web := gateway.WebEndpoint{
		Address:   e.Address,
		Path:      e.Path,
		TLS:       e.TLS,
		Header:    e.HTTPHeader,
		TrySockJS: e.TrySockJS,
		OnBadText: onBadText,
	}
	return web.Dial(ctx)
}

// masked returns a frame as it may be traced.
func (e Endpoint) masked(f frames.Frame) frames.Frame {
	if f.Command != frames.Connect && f.Command != frames.Stomp {
		return f
	}
	f.Headers = slices.Clone(f.Headers)
	for i, h := range f.Headers {
		if e.ConnectHeaders.Has(h.Name) || secret.IsName(h.Name) {
			f.Headers[i].Value = secret.Mask
		}
	}
	return f
}

// secretsWith returns the endpoint's tokens, and those of a CONNECT frame that was typed or pasted.
func (e Endpoint) secretsWith(connect frames.Frame) []string {
	var values []string
	for _, h := range connect.Headers {
		if secret.IsName(h.Name) {
			values = append(values, h.Value)
		}
	}
	for _, h := range e.ConnectHeaders {
		values = append(values, h.Value)
	}
	for _, each := range e.HTTPHeader {
		values = append(values, each...)
	}
	return values
}
