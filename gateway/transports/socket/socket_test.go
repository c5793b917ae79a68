package socket

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDialTCP(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	address := server.Listener.Addr().String()
	conn, err := Dial(t.Context(), address, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if got := conn.RemoteAddr().String(); got != address {
		t.Errorf("connected to %s, want %s", got, address)
	}
}

func TestDialTLSVerifiesCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	address := server.Listener.Addr().String()
	roots := x509.NewCertPool()

	_, err := Dial(t.Context(), address, &tls.Config{RootCAs: roots})
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); !ok {
		t.Errorf("with an untrusted certificate: %v", err)
	}

	roots.AddCert(server.Certificate())
	conn, err := Dial(t.Context(), address, &tls.Config{RootCAs: roots})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if secure, ok := conn.(*tls.Conn); !ok || !secure.ConnectionState().HandshakeComplete {
		t.Errorf("got a %T without a finished handshake", conn)
	}
}

func TestDialReportsContextCause(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	address := server.Listener.Addr().String()
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(interrupted)
	_, err := Dial(ctx, address, nil)
	if !errors.Is(err, interrupted) || !strings.HasPrefix(err.Error(), "cannot reach "+address) {
		t.Errorf("got %v", err)
	}
}
