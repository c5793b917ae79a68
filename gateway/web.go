package gateway

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"

	"stompsh/gateway/internal/websock"
)

// WebEndpoint is a STOMP server behind a WebSocket.
type WebEndpoint struct {
	// Address is host:port, and Path the rest of the URL.
	Address, Path string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Header goes on the request to upgrade. No error repeats its values, and no redirect is followed if there are any.
	Header http.Header
	// TrySockJS looks for a SockJS server at Path, if there is no plain WebSocket there.
	TrySockJS bool
	// OnBadText, if it is set, is called from Read for each text frame that is not UTF-8. A browser would close over one.
	OnBadText func()
}

// Dial opens a stream of STOMP frames, and says in a few words what it runs over, with the subprotocol that was chosen.
func (e WebEndpoint) Dial(ctx context.Context) (stream io.ReadWriteCloser, transport string, err error) {
	return websock.Endpoint(e).Dial(ctx)
}
