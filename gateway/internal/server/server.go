// Package server lets outside clients in: over STOMP, STOMP on WebSocket, and AMQP 0-9-1.
//
// It is the one place where a refusal becomes a closed channel or connection.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
)

// Options configure a Server. Each address is host:port, or a port alone for loopback; port 0 takes
// a free one, and an empty address opens no listener.
type Options struct {
	STOMP, AMQP, WebSocket string
	// User and Password are the engine's one login. Without them it is guest/guest, and only
	// loopback addresses are allowed. Before a live broker they are not used: each client has its own.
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
	// Log, if it is set, hears why a client was turned away or cut off. It must not block.
	Log func(client string, cause error)
}

// Activity is a frame or method of an outside client's.
type Activity struct {
	Client string
	// Inbound is true of what the client sent, and false of what it was sent.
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
	urls   struct{ stomp, amqp, webSocket string }
	// exposed is true if a listener is beyond loopback.
	exposed   bool
	listeners []io.Closer

	// ctx ends when the server closes.
	ctx      context.Context //nolint:containedctx // it is the server's own lifetime
	shutDown context.CancelCauseFunc
	starting sync.Mutex // orders running.Add with Close
	running  sync.WaitGroup
	clients  atomic.Int64
	sessions atomic.Uint64
	observer atomic.Pointer[func(Activity)]
}

var errShutDown = broker.Refuse(broker.ConnectionForced, "the broker is shutting down")

// Listen opens the listeners, in front of an engine or else a live broker. If one fails, none stays open.
func Listen(e *engine.Engine, live broker.Broker, options Options) (_ *Server, err error) {
	options.MaxFrame = cmp.Or(options.MaxFrame, frames.DefaultMaxSize)
	options.MaxConnections = cmp.Or(options.MaxConnections, 10_000)
	options.LoginTimeout = cmp.Or(options.LoginTimeout, 10*time.Second)
	if e == nil && options.AMQP != "" {
		return nil, errors.New("before a live broker there are STOMP listeners only; AMQP clients can go to the broker itself")
	}
	s := &Server{options: options, engine: e, live: live}
	s.ctx, s.shutDown = context.WithCancelCause(context.Background())
	var starts []func()
	for _, kind := range []struct {
		address, scheme, secure, path string
		url                           *string
		serve                         func(net.Listener)
	}{
		{options.STOMP, "stomp", "stomp+ssl", "", &s.urls.stomp, func(l net.Listener) { s.accept(l, s.serveSTOMPOverTCP) }},
		{options.AMQP, "amqp", "amqps", "", &s.urls.amqp, func(l net.Listener) { s.accept(l, s.serveAMQP) }},
		{options.WebSocket, "ws", "wss", webSocketPath, &s.urls.webSocket, s.serveHTTP},
	} {
		if kind.address == "" {
			continue
		}
		l, err := s.listen(kind.address)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if options.TLS != nil {
			l, kind.scheme = tls.NewListener(l, options.TLS), kind.secure
		}
		*kind.url, starts = kind.scheme+"://"+l.Addr().String()+kind.path, append(starts, func() { kind.serve(l) })
	}
	for _, start := range starts {
		s.running.Go(start)
	}
	return s, nil
}

// ErrNeedsLogin is for an engine that would be open to the network with the default login.
var ErrNeedsLogin = errors.New("an address beyond loopback needs a login of its own")

func (s *Server) listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		if s.exposed = true; s.engine != nil && (s.options.User == "" || s.options.Password == "") {
			return nil, fmt.Errorf("%s: %w", address, ErrNeedsLogin)
		}
	}
	l, err := net.ListenTCP("tcp", resolved)
	if err == nil {
		s.listeners = append(s.listeners, l)
	}
	return l, err
}

// STOMPURL returns the STOMP listener's URL, with the port that it got, or "" if there is none.
func (s *Server) STOMPURL() string { return s.urls.stomp }

// AMQPURL is STOMPURL for the AMQP listener.
func (s *Server) AMQPURL() string { return s.urls.amqp }

// WebSocketURL is STOMPURL for the WebSocket listener.
func (s *Server) WebSocketURL() string { return s.urls.webSocket }

// Observe sets the function that hears clients' frames and methods; nil hears none. It must not block.
func (s *Server) Observe(observer func(Activity)) {
	if observer == nil {
		s.observer.Store(nil)
	} else {
		s.observer.Store(&observer)
	}
}

// Close stops listening, tells each client why it is being cut off, and waits for all to be gone.
func (s *Server) Close() error {
	s.starting.Lock()
	s.shutDown(errShutDown)
	s.starting.Unlock()
	for _, l := range s.listeners {
		_ = l.Close() // the HTTP server may have done so
	}
	s.running.Wait()
	return nil
}

// join counts a new goroutine as running, unless the server is closing.
func (s *Server) join() bool {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.ctx.Err() == nil {
		s.running.Add(1)
	}
	return s.ctx.Err() == nil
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

// admit counts a client until leave is called, and refuses one too many.
func (s *Server) admit() (leave func(), err error) {
	if n := s.clients.Add(1); n > int64(s.options.MaxConnections) {
		err = broker.Refuse(broker.NotAllowed, "the limit of %d connections has been reached", s.options.MaxConnections)
	}
	return func() { s.clients.Add(-1) }, err
}

func (s *Server) log(client string, cause error) {
	if s.options.Log != nil && !errors.Is(cause, errShutDown) {
		s.options.Log(client, cause)
	}
}
