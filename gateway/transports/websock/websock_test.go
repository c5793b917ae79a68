package websock

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// connect returns a stream from Dial, and the server's end of its WebSocket.
func connect(t *testing.T) (io.ReadWriteCloser, *websocket.Conn) {
	t.Helper()
	accepted := make(chan *websocket.Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: Subprotocols})
		if err == nil {
			accepted <- conn
		}
	}))
	t.Cleanup(server.Close)
	stream, err := dial(t.Context(), server.Listener.Addr().String(), "/ws", nil)
	if err != nil {
		t.Fatal(err)
	}
	remote := <-accepted
	t.Cleanup(func() {
		_ = stream.Close()
		_ = remote.CloseNow()
	})
	return stream, remote
}

func TestReadJoinsMessagesUntilClose(t *testing.T) {
	stream, remote := connect(t)
	large := strings.Repeat("x", 100_000) // beyond the library's default read limit
	go func() {
		// A failed write shows as missing text below.
		_ = remote.Write(t.Context(), websocket.MessageText, []byte("text,"))
		_ = remote.Write(t.Context(), websocket.MessageText, nil)
		_ = remote.Write(t.Context(), websocket.MessageBinary, []byte(large))
		_ = remote.Close(websocket.StatusGoingAway, "")
	}()
	got, err := io.ReadAll(stream)
	if err != nil || string(got) != "text,"+large {
		t.Errorf("read %d bytes starting %.10q, %v", len(got), got, err)
	}
}

func TestWriteUsesTextOnlyForUTF8(t *testing.T) {
	stream, remote := connect(t)
	if got := remote.Subprotocol(); got != "v12.stomp" {
		t.Errorf("negotiated %q", got)
	}
	kinds := map[string]websocket.MessageType{"héllo": websocket.MessageText, "\xff\x00": websocket.MessageBinary}
	for data, want := range kinds {
		if _, err := io.WriteString(stream, data); err != nil {
			t.Fatal(err)
		}
		kind, got, err := remote.Read(t.Context())
		if err != nil || kind != want || string(got) != data {
			t.Errorf("%q arrived as %v %q, %v", data, kind, got, err)
		}
	}
}

func TestDialErrors(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	address := server.Listener.Addr().String()

	_, err := dial(t.Context(), address, "/wrong", nil)
	if err == nil || !strings.Contains(err.Error(), `it answered HTTP 404 Not Found "404 page not found"`) {
		t.Errorf("with a wrong path: %v", err)
	}

	// This server has no TLS, so the handshake fails. The error must not repeat the query.
	_, err = dial(t.Context(), address, "/ws?token=secret", &tls.Config{})
	if err == nil || !strings.HasPrefix(err.Error(), "cannot reach") || strings.Contains(err.Error(), "secret") {
		t.Errorf("with a failed handshake: %v", err)
	}

	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(interrupted)
	if _, err := dial(ctx, address, "/ws", nil); !errors.Is(err, interrupted) {
		t.Errorf("with a cancelled context: %v", err)
	}
}

func TestAnErrorPageThatQuotesTheQueryIsNotShown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot GET "+r.RequestURI, http.StatusNotFound)
	}))
	defer server.Close()
	_, err := dial(t.Context(), server.Listener.Addr().String(), "/ws?token=secret", nil)
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func dial(ctx context.Context, address, path string, config *tls.Config) (io.ReadWriteCloser, error) {
	stream, _, err := Endpoint{Address: address, Path: path, TLS: config}.Dial(ctx)
	return stream, err
}
