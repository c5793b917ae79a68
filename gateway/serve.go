package gateway

import (
	"crypto/tls"
	"net"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/server"
)

// ServeOptions say where a Server listens, and whom it lets in.
type ServeOptions struct {
	// Each address is host:port, or a port alone for loopback. Port 0 takes a free one, and an empty
	// address opens no listener.
	STOMP, AMQP, WebSocket string
	// User and Password are the engine's one login. Without them it is guest/guest, and only loopback
	// addresses are allowed. In front of a live broker they are not used: each client has its own.
	User, Password string
	// TLS, if it is set, applies to every listener.
	TLS *tls.Config
	// Origins are the web pages that may connect, beside local ones, such as "https://example.com". "*" is any.
	Origins []string
	// MaxFrame limits a STOMP frame. Zero means 4 MiB.
	MaxFrame int
	// MaxConnections limits the clients of all listeners together. Zero means 10,000.
	MaxConnections int
	// LoginTimeout is how long a client may take to log in. Zero means 10 s.
	LoginTimeout time.Duration
	// Log, if it is set, is told why a client was refused or disconnected. It must not block.
	Log func(client string, cause error)
	// Wrap, if it is set, may replace each client's connection, inside any TLS, as wiretap.Wrap does.
	// scheme is stomp, amqp or ws.
	Wrap func(conn net.Conn, scheme string) net.Conn
}

// Activity is a frame or method that passed between a Server and one of its clients.
type Activity struct {
	// Client is the client's address.
	Client string
	// Inbound is true if the client sent it, and false if the server did.
	Inbound bool
	// Name is a STOMP command, or an AMQP method such as "basic.publish".
	Name   string
	Fields broker.Table
	Body   []byte
}

// Server is a set of listeners, and their clients.
type Server struct {
	core *server.Server
}

// ErrNeedsLogin is wrapped by Serve's error for an engine that would be open to the network with the default login.
var ErrNeedsLogin = server.ErrNeedsLogin

// Serve opens listeners in front of a broker, and returns once they take connections. An *Engine can
// have all three; any other broker has STOMP and WebSocket only. If one listener fails, none stays
// open. The caller must Close the server.
func Serve(b broker.Broker, options ServeOptions) (*Server, error) {
	var core *server.Server
	var err error
	if e, isEngine := b.(*Engine); isEngine {
		core, err = server.Listen(e.core, nil, server.Options(options))
	} else {
		core, err = server.Listen(nil, b, server.Options(options))
	}
	if err != nil {
		return nil, err
	}
	return &Server{core}, nil
}

// STOMPURL returns the STOMP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) STOMPURL() string { return s.core.STOMPURL() }

// AMQPURL returns the AMQP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) AMQPURL() string { return s.core.AMQPURL() }

// WebSocketURL returns the WebSocket listener's URL, with the port that it got, or "" if there is none.
func (s *Server) WebSocketURL() string { return s.core.WebSocketURL() }

// Observe sets the function that is called for each Activity; nil removes it. The function must not block.
func (s *Server) Observe(observer func(Activity)) {
	if observer == nil {
		s.core.Observe(nil)
		return
	}
	s.core.Observe(func(a server.Activity) { observer(Activity(a)) })
}

// Close stops listening, tells each client why it is being disconnected, and waits for all to be gone.
func (s *Server) Close() error { return s.core.Close() }

// Version returns the version of stompsh that is reported to AMQP clients.
func Version() string { return server.Version() }
