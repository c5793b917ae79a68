package stompclient

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/gateway/transports/stompclient/dialect"
)

// This file sends a long frame over a WebSocket as several messages. Spring closes the connection over a message of
// more than 16 KiB of text or 8 KiB of bytes, and puts pieces together.
// ActiveMQ reads each message as a whole frame. A Spring application that relays to ActiveMQ looks just like it,
// so the server is tried, once there is a long frame to send.

// maxPiece is the most that one message carries, as it is written in SockJS's JSON.
const maxPiece = 8 << 10

// probeTimeout is how long a server has to show that it puts pieces together.
const probeTimeout = 2 * time.Second

// piecesOf cuts an encoded frame for this session's server.
func (s *Session) piecesOf(frame []byte) [][]byte {
	if s.isProbing {
		return [][]byte{frame[:2], frame[2:]}
	}
	if s.login == nil {
		return [][]byte{frame}
	}
	pieces := cut(frame, s.overSockJS())
	if len(pieces) > 1 && s.takesPieces == nil {
		s.takesPieces = new(s.overSockJS() || s.dialect.Name == dialect.Spring.Name || s.probePieces())
	}
	if len(pieces) > 1 && !*s.takesPieces {
		return [][]byte{frame}
	}
	return pieces
}

func (s *Session) overSockJS() bool { return strings.HasPrefix(s.Transport, "SockJS") }

// probePieces reports whether the server accepts a second connection, whose CONNECT comes in pieces.
func (s *Session) probePieces() bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	probe := Probe{New(s.endpoint, deaf{})}
	probe.session.isProbing = true
	// ActiveMQ lets only one connection have a client-id.
	login := slices.DeleteFunc(slices.Clone(s.login), func(h frames.Header) bool { return h.Name == "client-id" })
	if err := probe.session.open(ctx, frames.Frame{Command: frames.Connect, Headers: login}); err != nil {
		return false
	}
	probe.Close(ctx)
	return true
}

// cut splits a frame between characters, so that the pieces of a text are text.
func cut(frame []byte, asJSON bool) (pieces [][]byte) {
	const longestEscape = len(`\u0000`)
	if len(frame) <= maxPiece/longestEscape {
		return [][]byte{frame}
	}
	start, size := 0, len(`[""]`)
	for at := 0; at < len(frame); {
		r, width := utf8.DecodeRune(frame[at:])
		written := width
		if asJSON && (r < ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029", r)) {
			written = longestEscape
		}
		if size+written > maxPiece {
			pieces = append(pieces, frame[start:at])
			start, size = at, len(`[""]`)
		}
		size += written
		at += width
	}
	return append(pieces, frame[start:])
}
