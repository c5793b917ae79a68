// Package websock makes a WebSocket a stream of bytes, as STOMP over it needs at both ends.
package websock

import (
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/coder/websocket"
)

// Subprotocols are STOMP's, the preferred first.
var Subprotocols = []string{"v12.stomp", "v11.stomp", "v10.stomp"}

// Stream reads text and binary messages alike, which websocket.NetConn does not.
type Stream struct {
	conn    *websocket.Conn
	message io.Reader
}

// New takes over conn. The frame reader limits sizes, so a message's is not limited here.
func New(conn *websocket.Conn) *Stream {
	conn.SetReadLimit(-1)
	return &Stream{conn: conn}
}

func (s *Stream) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if s.message == nil {
			if _, s.message, err = s.conn.Reader(context.Background()); websocket.CloseStatus(err) != -1 {
				return 0, io.EOF
			} else if err != nil {
				return 0, err
			}
		}
		if n, err = s.message.Read(p); errors.Is(err, io.EOF) {
			s.message, err = nil, nil
		}
	}
	return n, err
}

// Write sends p as one message: as text if it can be, since browsers drop a connection over text that is not UTF-8.
func (s *Stream) Write(p []byte) (int, error) {
	kind := websocket.MessageBinary
	if utf8.Valid(p) {
		kind = websocket.MessageText
	}
	return len(p), s.conn.Write(context.Background(), kind, p)
}

// Close drops the connection at once.
func (s *Stream) Close() error { return s.conn.CloseNow() }

// Goodbye closes with the handshake, which may take some seconds.
func (s *Stream) Goodbye() { _ = s.conn.Close(websocket.StatusNormalClosure, "") }
