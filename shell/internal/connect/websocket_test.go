package connect_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/shell/internal/shelltest"

	"github.com/coder/websocket"
)

// webSocketRules are how a server without receipts takes WebSocket messages.
type webSocketRules struct {
	// limit is the size of the largest message, and joins is true if a frame may come in several.
	limit  int
	joins  bool
	sockJS bool
	// hangsUp ends the connection at DISCONNECT, with no receipt.
	hangsUp bool
}

// serve starts a server that sends each message back, and returns its URL. A SEND to /fatal ends the connection.
func (rules webSocketRules) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rules.sockJS && !strings.HasSuffix(r.URL.Path, "/websocket") {
			http.NotFound(w, r)
		} else if conn, err := websocket.Accept(w, r, nil); err == nil {
			rules.converse(r, conn)
			_ = conn.CloseNow()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/ws"
}

func (rules webSocketRules) converse(r *http.Request, conn *websocket.Conn) {
	send := func(command frames.Command, body []byte, headers ...frames.Header) {
		text, _ := frames.Append(nil, frames.Frame{Command: command, Headers: headers, Body: body}, frames.V12)
		if rules.sockJS {
			array, _ := json.Marshal([]string{string(text)})
			text = append([]byte("a"), array...)
		}
		_ = conn.Write(r.Context(), websocket.MessageBinary, text)
	}
	if rules.sockJS {
		_ = conn.Write(r.Context(), websocket.MessageText, []byte("o"))
	}
	conn.SetReadLimit(int64(rules.limit))
	var pending []byte
	for {
		kind, piece, err := conn.Read(r.Context())
		var texts []string
		if err != nil || kind == websocket.MessageText && !utf8.Valid(piece) {
			return
		}
		if rules.sockJS && json.Unmarshal(piece, &texts) == nil {
			piece = []byte(texts[0])
		}
		pending = append(pending, piece...)
		f, err := frames.NewReader(bufio.NewReader(bytes.NewReader(pending))).Read()
		if err != nil && rules.joins {
			continue
		}
		pending = nil
		switch {
		case err != nil, f.Headers.Get("destination") == "/fatal", f.Command == frames.Disconnect && rules.hangsUp:
			return
		case f.Command == frames.Connect:
			send(frames.Connected, nil, frames.Header{Name: "version", Value: "1.2"})
		case f.Command == frames.Send:
			send(frames.Message, f.Body, append(f.Headers, frames.Header{Name: "subscription", Value: "s"})...)
		case f.Command == frames.Disconnect:
			send(frames.Receipt, nil, frames.Header{Name: "receipt-id", Value: f.Headers.Get("receipt")})
		}
	}
}

// echoLongFrame sends a body whose characters a careless cut would split, and which grows in SockJS's JSON.
var echoLongFrame = "set body '" + strings.Repeat(`żółw<"€">`, 2500) + "'\nsubscribe /topic/long --id s\nsend /topic/long ${body}\nexpect message --body ${body}"

func TestALongFrameArrives(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]webSocketRules{
		"in pieces":             {limit: 8 << 10, joins: true},
		"in pieces over SockJS": {limit: 8 << 10, joins: true, sockJS: true},
		"whole":                 {limit: 64 << 10},
	} {
		t.Run(name, func(t *testing.T) { shelltest.Run(echoLongFrame, "-b", rules.serve(t), "--no-receipts").Want(t, 0) })
	}
}

func TestAnEndThatMayLoseAFrameFailsTheRun(t *testing.T) {
	t.Parallel()
	url := webSocketRules{limit: 1000, joins: true}.serve(t)
	for _, flags := range [][]string{{"--no-receipts"}, {"--dialect", "spring"}} {
		flags = append(flags, "-b", url)
		shelltest.Run("send /topic/a "+strings.Repeat("x", 2000), flags...).Want(t, 3)
		shelltest.Run("send /topic/a "+strings.Repeat("x", 2000)+"\ndisconnect", flags...).Want(t, 3)
	}
	sockJS := webSocketRules{limit: 1000, sockJS: true}.serve(t)
	shelltest.Run(`send /topic/a $'\xff'`, "-b", sockJS, "--dialect", "spring").Want(t, 3, "only UTF-8")
	shelltest.Run("send /fatal x", "-b", url, "--dialect", "spring").Want(t, 3)
	shelltest.Run("send /topic/a x", "-b", webSocketRules{limit: 1000, hangsUp: true}.serve(t), "--no-receipts").Want(t, 0)
}

func TestOnlyABinaryBodyIsGivenALength(t *testing.T) {
	t.Parallel()
	flags := []string{"-b", webSocketRules{limit: 1000}.serve(t), "--no-receipts"}
	const echo = "subscribe /topic/a --id s\nsend /topic/a "
	shelltest.Run(echo+`$'\xff\xd8'`+"\nexpect message -H content-length:2", flags...).Want(t, 0)
	shelltest.Run(echo+"żółw\nexpect message\nshow", flags...).Want(t, 0).Lacks(t, "content-length")
}
