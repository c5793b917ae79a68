package websock

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"
)

// Endpoint is a STOMP server behind a WebSocket.
type Endpoint struct {
	// Address is host:port, and Path the rest of the URL.
	Address, Path string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Header goes on the request to upgrade. No error repeats its values.
	Header http.Header
	// TrySockJS looks for a SockJS server at Path, if there is no plain WebSocket there.
	TrySockJS bool
	// OnBadText, if it is set, is called from Read for each text frame that is not UTF-8.
	OnBadText func()
}

// Dial opens a stream, and says in a few words what it runs over.
func (e Endpoint) Dial(ctx context.Context) (_ io.ReadWriteCloser, transport string, _ error) {
	conn, status, err := e.upgrade(ctx, e.Path)
	if err == nil {
		stream := New(conn)
		stream.onBadText = e.OnBadText
		return stream, "WebSocket, " + subprotocolOf(conn), nil
	}
	if !e.TrySockJS || status == 0 || status == http.StatusUnauthorized {
		return nil, "", err
	}
	// SockJS puts a server's number and a session's id after the path. The client chooses both.
	base, query, hasQuery := strings.Cut(e.Path, "?")
	path := strings.TrimSuffix(base, "/") + "/000/" + strings.ToLower(rand.Text()[:8]) + "/websocket"
	if hasQuery {
		path += "?" + query
	}
	conn, status, sockErr := e.upgrade(ctx, path)
	if isLoginProblem(status) {
		return nil, "", sockErr
	}
	if sockErr != nil {
		return nil, "", fmt.Errorf("%w. No SockJS server answered there either", err)
	}
	stream, err := openSockJS(ctx, conn)
	if err != nil {
		return nil, "", fmt.Errorf("%s opened a WebSocket, but %w", e.Address, err)
	}
	return stream, "SockJS over WebSocket, " + subprotocolOf(conn), nil
}

func subprotocolOf(conn *websocket.Conn) string {
	return "subprotocol " + cmp.Or(conn.Subprotocol(), "none")
}

func isLoginProblem(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// upgrade returns the HTTP status too, if it fails with one.
func (e Endpoint) upgrade(ctx context.Context, path string) (*websocket.Conn, int, error) {
	scheme := "ws://"
	if e.TLS != nil {
		scheme = "wss://"
	}
	transport := &http.Transport{TLSClientConfig: e.TLS, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	client := &http.Client{Transport: transport}
	if len(e.Header) > 0 {
		// The headers hold secrets that are meant for this address alone.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	options := &websocket.DialOptions{Subprotocols: Subprotocols, HTTPClient: client, HTTPHeader: e.Header, Host: e.Header.Get("Host")}
	conn, response, err := websocket.Dial(ctx, scheme+e.Address+path, options) //nolint:bodyclose // Dial closes it
	if err == nil {
		return conn, 0, nil
	}
	if response != nil {
		return nil, response.StatusCode, e.upgradeError(response)
	}
	// net/http's own error would repeat the URL, whose query may hold a token.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	return nil, 0, fmt.Errorf("cannot reach %s: %w", e.Address, err)
}

// upgradeError describes an HTTP response that did not open a WebSocket.
func (e Endpoint) upgradeError(response *http.Response) error {
	if isLoginProblem(response.StatusCode) {
		return fmt.Errorf("%s refused the login before any STOMP frame: it answered HTTP %s. "+
			"Send what the browser does with --http-header, such as Authorization, Cookie or Origin; if you did, it may have expired",
			e.Address, response.Status)
	}
	// A server may quote the request, so its text is shown only if that had no headers of the user's, and no query.
	excerpt := ""
	if response.Body != nil && len(e.Header) == 0 && !strings.Contains(e.Path, "?") {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 120)) // A partial excerpt will do.
		excerpt = fmt.Sprintf(" %q", strings.TrimSpace(string(text)))
	}
	hint := "RabbitMQ's path is /ws"
	if !e.TrySockJS {
		hint += "; a SockJS server's is its own path and /websocket, or give its http:// URL"
	}
	return fmt.Errorf("%s did not open a WebSocket: it answered HTTP %s%s. %s", e.Address, response.Status, excerpt, hint)
}
