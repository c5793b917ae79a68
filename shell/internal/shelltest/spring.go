package shelltest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"stompsh/frames"

	"github.com/coder/websocket"
)

// SpringStandIn keeps the rules of Spring's simple broker that matter here: it does not name itself, and
// sends no RECEIPT but for DISCONNECT. It wants a token on the upgrade, and another on CONNECT.
func SpringStandIn(t *testing.T) string {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret-http" {
			http.Error(w, "bad token "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		send := func(command frames.Command, body []byte, pairs ...string) {
			f := frames.Frame{Command: command, Body: body}
			for i := 0; i < len(pairs); i += 2 {
				f.Headers.Add(pairs[i], pairs[i+1])
			}
			text, _ := frames.Append(nil, f, frames.V12)
			array, _ := json.Marshal([]string{string(text)})
			_ = conn.Write(r.Context(), websocket.MessageText, append([]byte("a"), array...))
		}
		_ = conn.Write(r.Context(), websocket.MessageText, []byte("o"))
		subscriptions := map[string]string{}
		for {
			var texts []string
			if _, array, err := conn.Read(r.Context()); err != nil || json.Unmarshal(array, &texts) != nil {
				return
			}
			f, _ := frames.NewReader(bufio.NewReader(bytes.NewReader([]byte(texts[0])))).Read()
			switch h := f.Headers; {
			case f.Command == frames.Connect && h.Get("token") != "s3cret-stomp":
				send(frames.Error, nil, "message", "bad token "+h.Get("token"))
			case f.Command == frames.Connect:
				send(frames.Connected, nil, "version", "1.2", "heart-beat", "0,0")
			case f.Command == frames.Subscribe:
				subscriptions[h.Get("destination")] = h.Get("id")
			case f.Command == frames.Send && h.Get("destination") == "/denied":
				send(frames.Error, nil, "message", "access denied")
				return
			case f.Command == frames.Send:
				_ = conn.Write(r.Context(), websocket.MessageText, []byte("h"))
				send(frames.Message, f.Body, "destination", h.Get("destination"), "subscription", subscriptions[h.Get("destination")], "message-id", "1")
			case f.Command == frames.Disconnect:
				send(frames.Receipt, nil, "receipt-id", h.Get("receipt"))
			}
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/chat/{server}/{session}/websocket", serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/chat"
}
