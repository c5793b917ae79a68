package websock

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	neturl "net/url"
	"strings"

	"github.com/coder/websocket"
)

// Dial opens a stream to a STOMP broker's WebSocket. config is nil for one without TLS.
func Dial(ctx context.Context, address, path string, config *tls.Config) (io.ReadWriteCloser, error) {
	url := "ws://" + address + path
	if config != nil {
		url = "wss" + url[2:]
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	conn, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: Subprotocols, HTTPClient: client}) //nolint:bodyclose // Dial does
	switch {
	case err == nil:
		return New(conn), nil
	case response == nil:
		// net/http's own error would repeat the URL, and its query may hold a token.
		if failure, ok := errors.AsType[*neturl.Error](err); ok {
			err = failure.Err
		}
		return nil, fmt.Errorf("cannot reach %s: %w", address, cmp.Or(context.Cause(ctx), err))
	}
	var said []byte
	if response.Body != nil {
		said, _ = io.ReadAll(io.LimitReader(response.Body, 120)) // it is only for the message
	}
	return nil, fmt.Errorf("%s did not open a WebSocket: it answered HTTP %s %q. RabbitMQ's path is /ws; a SockJS server's is its own path and /websocket",
		address, response.Status, strings.TrimSpace(string(said)))
}
