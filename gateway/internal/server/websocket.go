package server

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"stompsh/gateway/internal/websock"
)

const webSocketPath = "/ws"

func (s *Server) serveHTTP(l net.Listener) {
	server := &http.Server{
		Handler: http.HandlerFunc(s.upgrade), ReadTimeout: s.options.LoginTimeout, MaxHeaderBytes: preLoginFrame, ErrorLog: log.New(io.Discard, "", 0),
	}
	_ = server.Serve(l) // it ends only when the listener is closed
	_ = server.Close()
}

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != webSocketPath {
		http.Error(w, "STOMP over WebSocket is at "+webSocketPath, http.StatusNotFound)
		return
	}
	if origin := r.Header.Get("Origin"); !s.allows(origin) {
		refusal := fmt.Errorf("pages from %q may not connect; see --allow-origin", origin)
		s.log(r.RemoteAddr, refusal)
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	if !s.join() {
		return
	}
	defer s.running.Done()
	// The library's own check would trust the Host header, which a page can make its own by DNS.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: websock.Subprotocols, InsecureSkipVerify: true})
	if err == nil { // otherwise Accept has answered
		s.serveSTOMP(websock.New(conn), r.RemoteAddr, true)
	}
}

// allows takes a client without an Origin, which is no browser. It does not take "null", which any
// site can send from a sandboxed frame.
func (s *Server) allows(origin string) bool {
	if origin == "" || origin == "file://" || slices.ContainsFunc(s.options.Origins, func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	}) {
		return true
	}
	page, err := url.Parse(origin)
	return err == nil && (page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback())
}
