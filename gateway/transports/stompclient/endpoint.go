// Package stompclient is a STOMP client, over TCP, TLS or WebSocket. It reports to an adapter.Client,
// as the gateway's own sessions do, but it leaves the meaning of each frame to the remote broker.
//
// It serves the shell, and may change from release to release.
package stompclient

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/socket"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/gateway/transports/websock"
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
	// ConnectHeaders are added to a CONNECT frame that lacks them.
	ConnectHeaders frames.Headers
	// Hider, if it is set, returns a function that takes a CONNECT's secrets out of the server's errors, which may quote them.
	Hider func(connect frames.Frame) func(text string) string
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
		conn, err := socket.Dial(ctx, e.Address, e.TLS)
		return conn, "", err
	}
	web := websock.Endpoint{
		Address:   e.Address,
		Path:      e.Path,
		TLS:       e.TLS,
		Header:    e.HTTPHeader,
		TrySockJS: e.TrySockJS,
		OnBadText: onBadText,
	}
	return web.Dial(ctx)
}
