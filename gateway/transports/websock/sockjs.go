package websock

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/coder/websocket"
)

// maxSockJSFrame limits one SockJS frame, which must be read whole.
const maxSockJSFrame = 128 << 20

// sockJS is a stream in the framing of SockJS's WebSocket transport. The server sends "o" when it opens,
// "h" as a heart-beat, "a" before a JSON array of messages, and "c" before the reason for closing.
// The client sends JSON arrays.
type sockJS struct {
	conn   *websocket.Conn
	unread []byte
}

// openSockJS waits for the opening frame, since a server may ignore what comes before it.
func openSockJS(ctx context.Context, conn *websocket.Conn) (*sockJS, error) {
	conn.SetReadLimit(maxSockJSFrame)
	_, frame, err := conn.Read(ctx)
	if err != nil || string(frame) != "o" {
		_ = conn.CloseNow()
		return nil, errors.New("it did not open a SockJS session")
	}
	return &sockJS{conn: conn}, nil
}

func (s *sockJS) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		_, frame, err := s.conn.Read(context.Background())
		if err != nil {
			return 0, endOf(err)
		}
		if err := s.unpack(frame); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// unpack puts what a frame carries into unread.
func (s *sockJS) unpack(frame []byte) error {
	switch {
	case string(frame) == "h":
		// Spring sends SockJS heart-beats only if no STOMP ones were agreed. Each is passed on as a STOMP heart-beat.
		s.unread = []byte("\n")
		return nil
	case bytes.HasPrefix(frame, []byte("c[1000,")), bytes.HasPrefix(frame, []byte("c[3000,")): // The second is SockJS's own goodbye.
		return io.EOF
	case len(frame) > 0 && frame[0] == 'c':
		return fmt.Errorf("the SockJS session was closed: %.100s", frame[1:])
	case len(frame) == 0 || frame[0] != 'a':
		return fmt.Errorf("%.20q is no SockJS frame", frame)
	}
	var messages []string
	if err := json.Unmarshal(frame[1:], &messages); err != nil {
		return fmt.Errorf("a SockJS frame cannot be read: %w", err)
	}
	for _, message := range messages {
		s.unread = append(s.unread, message...)
	}
	return nil
}

func (s *sockJS) Write(p []byte) (int, error) {
	if !utf8.Valid(p) {
		return 0, errors.New("SockJS carries only UTF-8 text, and this frame is binary")
	}
	frame, _ := json.Marshal([]string{string(p)}) // Strings always marshal.
	if err := s.conn.Write(context.Background(), websocket.MessageText, frame); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *sockJS) Close() error { return s.conn.CloseNow() }
