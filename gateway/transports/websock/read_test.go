package websock

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

// recordedClient is the server's side of a connection from a client that has sent some bytes and hung up.
type recordedClient struct {
	net.Conn
	*httptest.ResponseRecorder
	sent io.Reader
}

func (c recordedClient) Read(p []byte) (int, error)  { return c.sent.Read(p) }
func (c recordedClient) Write(p []byte) (int, error) { return len(p), nil }
func (c recordedClient) Close() error                { return nil }

func (c recordedClient) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return c, bufio.NewReadWriter(bufio.NewReader(c), bufio.NewWriter(c)), nil
}

// acceptBytes returns the server's end of a WebSocket on which these bytes arrive.
func acceptBytes(t *testing.T, sent []byte) *websocket.Conn {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/ws", nil)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "websocket")
	request.Header.Set("Sec-WebSocket-Version", "13")
	request.Header.Set("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==")
	client := recordedClient{ResponseRecorder: httptest.NewRecorder(), sent: bytes.NewReader(sent)}
	conn, err := websocket.Accept(client, request, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// The first byte of a frame: its opcode, and whether it ends a message.
const (
	firstOfText      = 0x01
	lastContinuation = 0x80
	wholeText        = 0x81
	wholeBinary      = 0x82
	closeFrame       = 0x88
	pingFrame        = 0x89
)

// clientFrame returns a frame of under 126 bytes. Its mask is zero, which leaves the payload as it is.
func clientFrame(first byte, payload string) string {
	return string([]byte{first, 0x80 | byte(len(payload)), 0, 0, 0, 0}) + payload
}

func TestBadTextIsReportedOnce(t *testing.T) {
	for sent, want := range map[string]int{
		clientFrame(wholeText, "é"):                                              0,
		clientFrame(wholeBinary, "\xff"):                                         0,
		clientFrame(wholeText, "\xffa\xff"):                                      1,
		clientFrame(wholeText, "a\xc3"):                                          1,
		clientFrame(firstOfText, "\xc3") + clientFrame(lastContinuation, "\xa9"): 0,
	} {
		stream := New(acceptBytes(t, []byte(sent+clientFrame(closeFrame, ""))))
		reports := 0
		stream.onBadText = func() { reports++ }
		if _, err := io.ReadAll(stream); err != nil || reports != want {
			t.Errorf("%q was reported %d times, want %d: %v", sent, reports, want, err)
		}
	}
}

// FuzzRead checks that any bytes from a peer are read to an end, as plain WebSocket and as SockJS,
// and that a plain stream gives no more than was sent.
func FuzzRead(f *testing.F) {
	f.Add([]byte(clientFrame(wholeText, "SEND\n\né\x00") + clientFrame(wholeBinary, "\xff") + clientFrame(closeFrame, "\x03\xe8")))
	f.Add([]byte(clientFrame(firstOfText, "\xc3") + clientFrame(pingFrame, "p") + clientFrame(lastContinuation, "\xa9")))
	f.Add([]byte(clientFrame(wholeText, "o") + clientFrame(wholeText, "h") + clientFrame(wholeText, `a["x","\u0000"]`) +
		clientFrame(wholeText, `c[3000,"Go away!"]`)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		stream := New(acceptBytes(t, sent))
		stream.onBadText = func() {}
		got, _ := io.ReadAll(stream) // Most inputs end in an error.
		if len(got) > len(sent) {
			t.Errorf("read %d bytes out of %d", len(got), len(sent))
		}
		if session, err := openSockJS(t.Context(), acceptBytes(t, sent)); err == nil {
			_, _ = io.Copy(io.Discard, session)
		}
	})
}
