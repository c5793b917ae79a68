package gateway

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/server"
	"stompsh/gateway/internal/socket"
)

// ServeOptions say where a Server listens, and whom it lets in.
type ServeOptions struct {
	// Each address is host:port, where localhost, or a port alone, is both 127.0.0.1 and ::1.
	// Port 0 takes a free one, and an empty address opens no listener.
	STOMP, AMQP, WebSocket string
	// User and Password are a login in place of guest, with every permission. The engine's other users can log in too.
	// With neither, only loopback addresses are allowed. In front of a live broker they are not used: each client has its own.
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
	// HTTP is the address of an engine's management API.
	HTTP string
	// Pages, if it is set, answers the requests to that address which are not for the API. They need the same login.
	Pages func(http.ResponseWriter, *http.Request, Visitor)
	// Enrol, if it is set, is given each login, and whether the engine has accepted it. Its error refuses the login.
	// Otherwise one that was not accepted is tried again, since Enrol may have made the user.
	// A user who then has just one vhost gets that in place of "/".
	Enrol func(user, password string, accepted bool) error
}

// Visitor is someone who has logged in to the HTTP listener.
type Visitor struct {
	Name string
	Tags broker.Tags
	// Vhosts are those in which they have a permission.
	Vhosts []string
}

func (o ServeOptions) internal() server.Options {
	options := server.Options{
		STOMP:          o.STOMP,
		AMQP:           o.AMQP,
		WebSocket:      o.WebSocket,
		HTTP:           o.HTTP,
		User:           o.User,
		Password:       o.Password,
		TLS:            o.TLS,
		Origins:        o.Origins,
		MaxFrame:       o.MaxFrame,
		MaxConnections: o.MaxConnections,
		LoginTimeout:   o.LoginTimeout,
		Log:            o.Log,
		Wrap:           o.Wrap,
		Enrol:          o.Enrol,
	}
	if o.Pages != nil {
		options.Pages = func(w http.ResponseWriter, r *http.Request, who server.Visitor) { o.Pages(w, r, Visitor(who)) }
	}
	return options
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
// have them all; any other broker has STOMP and WebSocket only. If one listener fails, none stays
// open. The caller must Close the server.
func Serve(b broker.Broker, options ServeOptions) (*Server, error) {
	var core *server.Server
	var err error
	if e, isEngine := b.(*Engine); isEngine {
		core, err = server.Listen(e.core, nil, options.internal())
	} else {
		core, err = server.Listen(nil, b, options.internal())
	}
	if err != nil {
		return nil, err
	}
	return &Server{core}, nil
}

// ErrNotLoopback is ListenOnLoopback's error for any other address.
var ErrNotLoopback = errors.New("it is not a port, or an address on loopback")

// ListenOnLoopback opens a plain listener that only this machine can reach. address is as in ServeOptions.
func ListenOnLoopback(address string) (net.Listener, error) {
	at, err := socket.ParseListenAddress(address)
	if err != nil || !at.IsLoopback() {
		return nil, ErrNotLoopback
	}
	return at.Listen()
}

// STOMPURL returns the STOMP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) STOMPURL() string { return s.core.STOMPURL() }

// AMQPURL returns the AMQP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) AMQPURL() string { return s.core.AMQPURL() }

// WebSocketURL returns the WebSocket listener's URL, with the port that it got, or "" if there is none.
func (s *Server) WebSocketURL() string { return s.core.WebSocketURL() }

// HTTPURL returns the management API's URL, with the port that it got, or "" if there is none.
func (s *Server) HTTPURL() string { return s.core.HTTPURL() }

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
