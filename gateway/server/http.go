package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/server/webapi"
	"stompsh/gateway/transports/socket"
)

// requestTimeout limits a call of the management API, from its first byte to the last of its answer.
const requestTimeout = 30 * time.Second

// Visitor is someone who has logged in to the HTTP listener.
type Visitor struct {
	Name string
	Tags broker.Tags
	// Vhosts are those in which they have a permission.
	Vhosts []string
}

func (s *Server) serveAPI(l net.Listener) {
	api := webapi.New(s.engine, webapi.Server{
		Version:           Version(),
		Listeners:         s.ports,
		CertificateExpiry: firstExpiry(s.options.TLS),
		Full:              func() bool { return s.clients.Load() >= int64(s.options.MaxConnections) },
	})
	onLoopback := socket.IsLoopback(l.Addr().String())
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := socket.CheckRequest(w, r, onLoopback, webapi.Prefix); err != nil {
				s.log(r.RemoteAddr, err)
				return
			}
			s.answerHTTP(w, r, api)
		}),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ConnState:         s.countHTTPClient,
		ReadHeaderTimeout: s.options.LoginTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		MaxHeaderBytes:    maxPreLoginFrame,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(l) // It ends only when the listener is closed.
	_ = server.Close()
}

// firstExpiry returns when the first of the certificates expires, or zero if there is none.
func firstExpiry(config *tls.Config) (first time.Time) {
	if config == nil {
		return first
	}
	for _, chain := range config.Certificates {
		for _, der := range chain.Certificate {
			if c, err := x509.ParseCertificate(der); err == nil && (first.IsZero() || c.NotAfter.Before(first)) {
				first = c.NotAfter
			}
		}
	}
	return first
}

func (s *Server) countHTTPClient(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if s.addClient() != nil {
			_ = conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		s.removeClient()
	default:
	}
}

func (s *Server) answerHTTP(w http.ResponseWriter, r *http.Request, api *webapi.API) {
	if !s.addGoroutine() {
		return
	}
	defer s.running.Done()
	who, err := s.authenticateHTTP(r)
	switch {
	case err != nil:
		w.Header().Set("WWW-Authenticate", `Basic realm="stompsh", charset="UTF-8"`)
		webapi.Fail(w, webapi.ErrWrongLogin)
	case strings.HasPrefix(r.URL.Path, webapi.Prefix):
		ctx, cancel := context.WithTimeoutCause(r.Context(), requestTimeout-time.Second, errTooSlow)
		defer cancel()
		api.Serve(w, r.WithContext(ctx), who)
	case s.options.Pages != nil && who.Tags.Grant(broker.Management):
		s.options.Pages(w, r, Visitor{who.Name, who.Tags, s.engine.VhostsOf(who)})
	case s.options.Pages != nil:
		http.Error(w, "this user lacks the tag management", http.StatusForbidden)
	default:
		http.Error(w, "the management API is at "+webapi.Prefix, http.StatusNotFound)
	}
}

var errTooSlow = errors.New("the request could not be carried out in time; an alarm may be blocking it")

func (s *Server) authenticateHTTP(r *http.Request) (engine.Identity, error) {
	user, password, _ := r.BasicAuth()
	if user == "" {
		return engine.Identity{}, webapi.ErrWrongLogin // Unlike over STOMP, no login does not mean guest.
	}
	return s.authenticate(broker.Login{User: user, Password: password}, r.RemoteAddr)
}
