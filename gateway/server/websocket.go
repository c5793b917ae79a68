package server

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"stompsh/gateway/engine"
	"stompsh/gateway/transports/websock"
)

const webSocketPath = "/ws"

func (s *Server) serveWebSockets(l net.Listener) {
	server := &http.Server{
		Handler:        http.HandlerFunc(s.upgrade),
		ReadTimeout:    s.options.LoginTimeout,
		MaxHeaderBytes: maxPreLoginFrame,
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	_ = server.Serve(l) // it ends only when the listener is closed
	_ = server.Close()
}

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != webSocketPath {
		http.Error(w, "STOMP over WebSocket is at "+webSocketPath, http.StatusNotFound)
		return
	}
	if origin := r.Header.Get("Origin"); !s.allowsOrigin(origin) {
		refusal := fmt.Errorf("pages from %q may not connect; see --allow-origin", origin)
		s.log(r.RemoteAddr, refusal)
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	if !s.addGoroutine() {
		return
	}
	defer s.running.Done()
	// The origin was checked above. The library's own check is off because it trusts the Host header,
	// which a page can match through DNS rebinding.
	options := &websocket.AcceptOptions{Subprotocols: websock.Subprotocols, InsecureSkipVerify: true}
	conn, err := websocket.Accept(w, r, options)
	if err != nil {
		return // Accept has already written the HTTP error
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	from := engine.Arrival{Protocol: "Web STOMP", Peer: r.RemoteAddr, Handshake: s.handshakeAt(local)}
	s.serveSTOMP(websock.New(conn), from)
}

// allowsOrigin reports whether a WebSocket client with this Origin header may connect. A client
// without one is not a browser, and is allowed. "null" does not count as local, because any site
// can send it from a sandboxed frame.
func (s *Server) allowsOrigin(origin string) bool {
	if origin == "" || origin == "file://" {
		return true
	}
	for _, allowed := range s.options.Origins {
		if allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) {
			return true
		}
	}
	page, err := url.Parse(origin)
	if err != nil {
		return false
	}
	return page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback()
}
