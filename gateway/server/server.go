// Package server accepts network clients over STOMP, STOMP on WebSocket, AMQP 0-9-1 and AMQP 1.0, and serves
// the management API.
//
// The broker only returns refusals. This package alone decides whether one closes a channel or a connection.
//
// It serves the shell, and may change from release to release.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
	"stompsh/gateway/server/webapi"
	"stompsh/gateway/transports/socket"
)

// Options configure a Server. Each address is host:port, or a port alone for loopback; port 0 takes
// a free one, and an empty address opens no listener.
type Options struct {
	// Each address is host:port, where localhost, or a port alone, is both 127.0.0.1 and ::1.
	// Port 0 takes a free one, and an empty address opens no listener.
	STOMP, AMQP, WebSocket string
	// User and Password are a login in place of guest, with every permission. The engine's other users can log in too.
	// With neither, only loopback addresses are allowed. In front of a live broker they are not used: each client has its own.
	User, Password string
	// TLS, if it is set, applies to every listener.
	TLS *tls.Config
	// Origins lists the web origins that may connect, such as "https://example.com". "*" allows any.
	// Local pages are always allowed.
	Origins []string
	// MaxFrame limits a STOMP frame. Zero means 4 MiB.
	MaxFrame int
	// MaxConnections limits the clients of all listeners together. Zero means 10,000.
	MaxConnections int
	// LoginTimeout is how long a client may take to log in. Zero means 10 s.
	LoginTimeout time.Duration
	// Log, if it is set, is called with the reason why a client was refused or disconnected.
	// It must not block.
	Log func(client string, cause error)
	// Wrap, if it is set, may replace each client's connection, inside any TLS. scheme is stomp, amqp or ws.
	Wrap func(conn net.Conn, scheme string) net.Conn
	// HTTP is the address of the management API.
	HTTP string
	// Pages, if it is set, answers the requests to that address which are not for the API. They need the same login.
	Pages func(http.ResponseWriter, *http.Request, Visitor)
	// Enrol, if it is set, is given each login, and whether the engine has accepted it. Its error refuses the login.
	// Otherwise one that was not accepted is tried again, since Enrol may have made the user.
	// A user who then has just one vhost gets that in place of "/".
	Enrol func(user, password string, accepted bool) error
	// UserOf must be set with Enrol. It returns the user that a login's name means, which may be spelt in another way.
	UserOf func(typed string) string
}

// Activity is a STOMP frame, or an AMQP method or performative, that a client sent or was sent.
type Activity struct {
	Client string
	// Inbound is true if the client sent it, and false if the server did.
	Inbound bool
	Name    string
	Fields  broker.Table
	Body    []byte
}

// Server is a set of listeners, and their clients.
type Server struct {
	options Options
	// Exactly one of engine and live is set.
	engine *engine.Engine
	live   broker.Broker
	urls   struct{ stomp, amqp, webSocket, http string }
	ports  []webapi.Listener
	// exposed is true if any listener has an address other than loopback.
	exposed   bool
	listeners []io.Closer

	// ctx ends when the server closes.
	ctx      context.Context //nolint:containedctx // it is the server's own lifetime
	cancel   context.CancelCauseFunc
	closeMu  sync.Mutex // keeps addGoroutine from adding to running once Close has begun
	running  sync.WaitGroup
	clients  atomic.Int64
	lastID   atomic.Uint64 // numbers STOMP sessions and generated consumer tags
	observer atomic.Pointer[func(Activity)]
}

var errShutDown = broker.Refuse(broker.ConnectionForced, "the broker is shutting down")

// Listen opens the listeners in front of an engine or a live broker. If one listener fails to open, none stays open.
func Listen(b broker.Broker, options Options) (*Server, error) {
	e, _ := b.(*engine.Engine)
	options.MaxFrame = cmp.Or(options.MaxFrame, frames.DefaultMaxSize)
	options.MaxConnections = cmp.Or(options.MaxConnections, 10_000)
	options.LoginTimeout = cmp.Or(options.LoginTimeout, 10*time.Second)
	if e == nil && (options.AMQP != "" || options.HTTP != "") {
		return nil, errors.New(
			"before a live broker there are STOMP listeners only; AMQP and API clients can go to the broker itself")
	}
	s := &Server{options: options, engine: e, live: b}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())

	// No client is served until every listener is open, because a later one may set s.exposed or fail.
	var acceptLoops []func()
	for _, p := range s.protocols() {
		if p.address == "" {
			continue
		}
		l, err := s.listen(p.address)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		scheme, name := p.scheme, p.name
		addresses := socket.Addresses(l)
		if options.TLS != nil {
			l = tls.NewListener(l, options.TLS)
			scheme, name = p.tlsScheme, p.tlsName
		}
		for _, address := range addresses {
			local := s.handshakeAt(address)
			listed := webapi.Listener{Node: engine.NodeName, Protocol: name, Address: local.Host, Port: local.Port}
			s.ports = append(s.ports, listed)
		}
		if options.Wrap != nil && p.scheme != "http" {
			l = wrappingListener{l, p.scheme, options.Wrap}
		}
		*p.url = scheme + "://" + l.Addr().String() + p.path
		acceptLoops = append(acceptLoops, func() { p.serve(l) })
	}
	for _, loop := range acceptLoops {
		s.running.Go(loop)
	}
	return s, nil
}

type wrappingListener struct {
	net.Listener
	scheme string
	wrap   func(net.Conn, string) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(conn, l.scheme), nil
}

// protocol describes one of the server's listeners.
type protocol struct {
	address                 string
	scheme, tlsScheme, path string
	// name and tlsName are what the management API calls it.
	name, tlsName string
	// url is where the listener's URL is stored once its port is known.
	url   *string
	serve func(net.Listener)
}

func (s *Server) protocols() []protocol {
	return []protocol{
		{
			address: s.options.STOMP, scheme: "stomp", tlsScheme: "stomp+ssl", url: &s.urls.stomp,
			name: "stomp", tlsName: "stomp/ssl",
			serve: func(l net.Listener) { s.accept(l, s.serveSTOMPOverTCP) },
		},
		{
			address: s.options.AMQP, scheme: "amqp", tlsScheme: "amqps", url: &s.urls.amqp,
			name: "amqp", tlsName: "amqp/ssl",
			serve: func(l net.Listener) { s.accept(l, s.serveAMQP) },
		},
		{
			address: s.options.WebSocket, scheme: "ws", tlsScheme: "wss", path: webSocketPath, url: &s.urls.webSocket,
			name: "http/web-stomp", tlsName: "https/web-stomp",
			serve: s.serveWebSockets,
		},
		{
			address: s.options.HTTP, scheme: "http", tlsScheme: "https", url: &s.urls.http,
			name: "http", tlsName: "https",
			serve: s.serveAPI,
		},
	}
}

// ErrNeedsLogin is wrapped by Listen's error if the engine would be open to the network with the default login.
var ErrNeedsLogin = errors.New("an address beyond loopback needs a login of its own")

func (s *Server) listen(address string) (net.Listener, error) {
	resolved, err := socket.ParseListenAddress(address)
	if err != nil {
		return nil, err
	}
	if !resolved.IsLoopback() {
		s.exposed = true
		if s.engine != nil && !s.hasOwnLogin() {
			return nil, fmt.Errorf("%s: %w", address, ErrNeedsLogin)
		}
	}
	l, err := resolved.Listen()
	if err != nil {
		return nil, err
	}
	s.listeners = append(s.listeners, l)
	return l, nil
}

// handshakeAt returns what the management API shows of the server's end of a connection.
func (s *Server) handshakeAt(local net.Addr) mgmt.Handshake {
	h := mgmt.Handshake{TLS: s.options.TLS != nil}
	if address, isTCP := local.(*net.TCPAddr); isTCP {
		h.Host = address.IP.String()
		h.Port = address.Port
	}
	return h
}

// hasOwnLogin reports whether there is a way in for a client on another machine, and none with an empty password.
func (s *Server) hasOwnLogin() bool {
	if s.options.User != "" {
		return s.options.Password != ""
	}
	return s.options.Enrol != nil || s.engine.HasOwnUsers()
}

// HTTPURL returns the management API's URL, or "" if there is none.
func (s *Server) HTTPURL() string { return s.urls.http }

// STOMPURL returns the STOMP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) STOMPURL() string { return s.urls.stomp }

// AMQPURL returns the AMQP listener's URL, or "" if there is none.
func (s *Server) AMQPURL() string { return s.urls.amqp }

// WebSocketURL returns the WebSocket listener's URL, or "" if there is none.
func (s *Server) WebSocketURL() string { return s.urls.webSocket }

// Observe sets a function to be called with clients' frames and methods, or removes it if observer is nil.
// The function must not block.
func (s *Server) Observe(observer func(Activity)) {
	if observer == nil {
		s.observer.Store(nil)
	} else {
		s.observer.Store(&observer)
	}
}

// Close stops listening, tells each client why it is being disconnected, and waits for every connection to end.
func (s *Server) Close() error {
	s.closeMu.Lock()
	s.cancel(errShutDown)
	s.closeMu.Unlock()
	for _, l := range s.listeners {
		_ = l.Close() // the HTTP server may have closed it already
	}
	s.running.Wait()
	return nil
}

// addGoroutine makes Close wait for a goroutine that the server did not start, which must then call
// running.Done. It returns false if the server is already closing.
func (s *Server) addGoroutine() bool {
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

func (s *Server) accept(l net.Listener, serve func(net.Conn)) {
	for s.ctx.Err() == nil {
		conn, err := l.Accept()
		if err == nil {
			s.running.Go(func() { serve(conn) })
		} else if !errors.Is(err, net.ErrClosed) {
			s.log(l.Addr().String(), err)
			time.Sleep(100 * time.Millisecond) // most likely out of file descriptors
		}
	}
}

// addClient counts a new client, and returns a refusal if that exceeds MaxConnections.
// The caller must call removeClient in either case.
func (s *Server) addClient() error {
	if n := s.clients.Add(1); n > int64(s.options.MaxConnections) {
		return broker.Refuse(broker.NotAllowed,
			"the limit of %d connections has been reached", s.options.MaxConnections)
	}
	return nil
}

func (s *Server) removeClient() { s.clients.Add(-1) }

func (s *Server) log(client string, cause error) {
	if s.options.Log != nil && !errors.Is(cause, errShutDown) {
		s.options.Log(client, cause)
	}
}
