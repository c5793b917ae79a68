// Package wire is a STOMP client, over TCP, TLS or WebSocket. It serves the same Client as the
// gateway's sessions do, but what its frames mean is up to the broker.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	neturl "net/url"
	"strings"

	"github.com/coder/websocket"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/websock"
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
		return e.dialWebSocket(ctx)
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

func (e Endpoint) dialWebSocket(ctx context.Context) (io.ReadWriteCloser, error) {
	url := "ws://" + e.Address + e.Path
	if e.TLS != nil {
		url = "wss" + url[2:]
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: e.TLS, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	conn, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: websock.Subprotocols, HTTPClient: client}) //nolint:bodyclose // Dial does
	switch {
	case err == nil:
		return websock.New(conn), nil
	case response == nil:
		// net/http's own error would repeat the URL, and its query may hold a token.
		if failure, ok := errors.AsType[*neturl.Error](err); ok {
			err = failure.Err
		}
		return nil, fmt.Errorf("cannot reach %s: %w", e.Address, cmp.Or(context.Cause(ctx), err))
	}
	var said []byte
	if response.Body != nil {
		said, _ = io.ReadAll(io.LimitReader(response.Body, 120)) // it is only for the message
	}
	return nil, fmt.Errorf("%s did not open a WebSocket: it answered HTTP %s %q. RabbitMQ's path is /ws; a SockJS server's is its own path and /websocket",
		e.Address, response.Status, strings.TrimSpace(string(said)))
}
