// Package websock presents a WebSocket as a stream of bytes, for both the STOMP client and the server.
//
// It serves the shell, and may change from release to release.
package websock

import (
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/coder/websocket"
)

// Subprotocols are the WebSocket subprotocols for STOMP, in order of preference.
var Subprotocols = []string{"v12.stomp", "v11.stomp", "v10.stomp"}

// Stream is an io.ReadWriteCloser on a WebSocket. Unlike websocket.NetConn, it reads both text and
// binary messages.
type Stream struct {
	conn    *websocket.Conn
	message io.Reader // the message being read, or nil between messages
	// onBadText may be nil. checking is true while it is set and the message is text that has been valid so far.
	onBadText func()
	checking  bool
	text      textCheck
}

// New takes over conn. It lifts the limit on message size, because the STOMP frame reader has its own.
func New(conn *websocket.Conn) *Stream {
	conn.SetReadLimit(-1)
	return &Stream{conn: conn}
}

// Read reads from one message after another. It returns io.EOF once the peer has closed without an error.
func (s *Stream) Read(p []byte) (int, error) {
	for {
		if s.message == nil {
			kind, message, err := s.conn.Reader(context.Background())
			if err != nil {
				return 0, endOf(err)
			}
			s.message = message
			s.checking = s.onBadText != nil && kind == websocket.MessageText
			s.text = textCheck{}
		}
		n, err := s.message.Read(p)
		ended := errors.Is(err, io.EOF)
		if s.checking {
			s.checkText(p[:n], ended)
		}
		if ended {
			// The end of a message is not the end of the stream.
			s.message = nil
			err = nil
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// checkText calls onBadText, once for a message, if this piece shows that it is not UTF-8.
func (s *Stream) checkText(piece []byte, isLast bool) {
	valid := s.text.add(piece)
	if !valid || isLast && s.text.endsInsideCharacter() {
		s.checking = false
		s.onBadText()
	}
}

// Write sends p as one message. It is a text message if p is valid UTF-8, and otherwise a binary one,
// because browsers drop the connection when a text message is not UTF-8.
func (s *Stream) Write(p []byte) (int, error) {
	kind := websocket.MessageBinary
	if utf8.Valid(p) {
		kind = websocket.MessageText
	}
	if err := s.conn.Write(context.Background(), kind, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close drops the connection at once.
func (s *Stream) Close() error { return s.conn.CloseNow() }

// CloseGracefully closes the connection with the closing handshake, which may take some seconds.
func (s *Stream) CloseGracefully() { _ = s.conn.Close(websocket.StatusNormalClosure, "") }
